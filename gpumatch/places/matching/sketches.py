"""The few numbers of a record that tell cheaply whether a pair in a block deserves a closer look."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import offsets_of, spread, starts_run, to_numpy
from gpumatch.compute.device import CPU
from gpumatch.places.tables import whole
from gpumatch_kernels.places.pairs import MOST_PER_RECORD, SKETCH, pair_up
from gpumatch_kernels.primitives import Array

SKETCHED = [name for name in SKETCH.names or () if name != "index"]
FEW = MOST_PER_RECORD + 1
"""In a block of this size every pair is met, so its order does not matter."""
BLOCK_BITS = 40
"""How many bits a block's number has."""
CROWD_ORDER = ["first_code", "house", "postcode_code", "lat", "signature_low", "record"]


def sketches_of(records: pa.Table, indexes: Array) -> pa.Table:
    """Return a table of one column, `sketch`."""
    sketches = np.empty(len(records), SKETCH)
    sketches["index"] = indexes
    for name in SKETCHED:
        sketches[name] = to_numpy(records[name])
    buffers = [None, pa.py_buffer(sketches.view(np.uint8))]
    return pa.table({"sketch": pa.Array.from_buffers(pa.binary(SKETCH.itemsize), len(records), buffers)})


def plausible_pairs(
    table: pa.Table, rows: Array, blocks: Array, field: str, is_telling: bool, distinct_sources: bool
) -> Array:
    """Pair up the rows of sketches that share a block. Return one field of the left ones, and of the right."""
    packed = whole(table["sketch"])
    sketches = np.frombuffer(packed.buffers()[1] or b"", SKETCH, len(packed), packed.offset * SKETCH.itemsize)
    rows, sizes = _by_block(sketches, rows, blocks)
    ends, count = np.empty(2 * MOST_PER_RECORD * len(rows), np.int32), np.zeros(1, np.int64)
    views = (sketches.view(kind) for kind in (np.uint64, np.int32, np.float32))
    arguments = (offsets_of(sizes), rows, (sizes <= FEW) & is_telling, distinct_sources, *views, ends, count)
    CPU.launch(pair_up, len(sizes), *arguments, grain=len(sizes))
    sides: Array = sketches[field][ends[: 2 * count[0]]].reshape(-1, 2).T
    return sides


def _by_block(sketches: Array, rows: Array, blocks: Array) -> tuple[Array, Array]:
    """Return the rows that are not alone, block by block, and the blocks' sizes. In a large one, like rows adjoin."""
    # Sorting numbers is several times as quick as finding their order, so each carries its entry in its low bits.
    entry_bits = max(64 - BLOCK_BITS, len(rows).bit_length())
    packed = blocks.view(np.uint64) << np.uint64(entry_bits) | np.arange(len(rows), dtype=np.uint64)
    packed.sort()
    starts = starts_run(packed >> np.uint64(entry_bits))
    has_company = ~(starts & np.roll(starts, -1))
    rows = rows[packed.compress(has_company).view(np.int64) & (1 << entry_bits) - 1]
    sizes = np.diff(np.flatnonzero(starts.compress(has_company)), append=len(rows))
    crowded, crowds = np.flatnonzero(np.repeat(sizes > FEW, sizes)), sizes.compress(sizes > FEW)
    members = sketches.take(rows[crowded])
    crowd = pa.table({"crowd": spread(crowds)[0], **{name: members[name] for name in CROWD_ORDER}})
    rows[crowded] = rows[crowded][pc.sort_indices(crowd, [(name, "ascending") for name in crowd.column_names])]
    return rows, sizes
