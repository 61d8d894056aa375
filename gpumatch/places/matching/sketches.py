"""The few numbers of a record that tell cheaply whether a pair in a block deserves a closer look."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import offsets_of, spread, starts_run, to_numpy
from gpumatch.compute.device import CPU
from gpumatch.places.tables import whole
from gpumatch_kernels.places.pairs import MOST_PER_RECORD, SKETCH, pair_up
from gpumatch_kernels.primitives import Array

SKETCHED = [name for name in SKETCH.names or () if name != "position"]
FEW = MOST_PER_RECORD + 1
"""In a block of this size every pair is met, so its order does not matter."""
CROWD_ORDER = ["first_code", "house", "postcode_code", "lat", "signature_low", "record"]


def sketches_of(records: pa.Table, positions: Array) -> pa.Table:
    """One column, `sketch`."""
    sketches = np.empty(len(records), SKETCH)
    sketches["position"] = positions
    for name in SKETCHED:
        sketches[name] = to_numpy(records[name])
    buffers = [None, pa.py_buffer(sketches.view(np.uint8))]
    return pa.table({"sketch": pa.Array.from_buffers(pa.binary(SKETCH.itemsize), len(records), buffers)})


def plausible_pairs(
    table: pa.Table, rows: Array, blocks: Array, field: str, is_telling: bool, distinct_sources: bool
) -> Array:
    """Among rows of sketches that share a block. The result is one field of the left ones, and of the right."""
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
    """The rows that have company, block by block, and the blocks' sizes. In a crowd, like records are adjacent."""
    order = np.argsort(blocks)
    sizes = np.diff(np.flatnonzero(starts_run(np.sort(blocks))), append=len(order))
    rows, sizes = rows[order.compress(np.repeat(sizes > 1, sizes))], sizes.compress(sizes > 1)
    crowded, crowds = np.flatnonzero(np.repeat(sizes > FEW, sizes)), sizes.compress(sizes > FEW)
    members = sketches.take(rows[crowded])
    crowd = pa.table({"crowd": spread(crowds)[0], **{name: members[name] for name in CROWD_ORDER}})
    rows[crowded] = rows[crowded][pc.sort_indices(crowd, [(name, "ascending") for name in crowd.column_names])]
    return rows, sizes
