"""The few records that each record is compared with.

Records that share a key, such as a phone or a square of the map, form a block. A block is sorted, and each record meets
at most the next 12, so that a chain's phone or a crowded mall costs linear time. A pair that meets is a candidate if
its sketches, which are a few numbers about each record, show similar names and no clear difference of address.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import offsets_of, spread, starts_run, to_numpy
from gpumatch.compute.device import CPU
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.places.matching.columns import RecordColumns, ends_of, pair_numbers
from gpumatch.places.tables import among
from gpumatch_kernels.places.houses import NO_HOUSE
from gpumatch_kernels.places.pairs import METRES_PER_DEGREE, MOST_PER_RECORD, SKETCH, pair_up
from gpumatch_kernels.primitives import Array

SKETCHED = SKETCH.names or ()
KEYED = (*SKETCHED, "second_code", "name_code", "phone_code", "domain_code")
"""The columns that keys and sketches are made of."""
ROWS_AT_ONCE = 1 << 16
"""Working on so few at a time keeps the intermediate arrays in the processor's cache."""
SMALL_BLOCK = MOST_PER_RECORD + 1
"""In a block of this size every pair meets, so its order does not matter."""
ORDER_IN_BLOCK = ("first_code", "house", "postcode_code", "lat", "signature_low", "record")
FILTER_SLOTS = 32
"""The filter that finds the blocks of some chosen records has this many slots for each."""

Code = Callable[[RecordColumns], Array]
"""Gives a number for each record, or 0 where it has none."""


def _field(name: str) -> Code:
    return lambda columns: columns[f"{name}_code"]


def _house(columns: RecordColumns) -> Array:
    return columns["house"] - NO_HOUSE


def _cell(metres: int, shift: float, columns: RecordColumns) -> Array:
    """Return each record's square of the map. Records either side of its edge meet in a grid with another shift."""
    cells = METRES_PER_DEGREE / metres
    row = np.floor(columns["lat"] * cells + shift)
    squeeze = np.cos(np.radians(np.rint(row / cells), dtype=np.float32))  # by whole degrees, so that columns line up
    cell = row * (1 << 24) + np.floor(columns["lon"] * squeeze * cells + shift) + (1 << 50)
    numbers: Array = np.nan_to_num(cell, copy=False).astype(np.int64)
    return numbers


def _unplaced(columns: RecordColumns) -> Array:
    """Mark the records with neither coordinates nor a postcode, which are an area of their own."""
    is_unplaced: Array = np.isnan(columns["lat"]) & (columns["postcode_code"] == 0)
    return is_unplaced


@dataclass(frozen=True)
class Key:
    area: Code
    within: tuple[Code, ...] = ()
    """A record is in one block of its area for each of these. With none, the area is the block."""
    is_telling: bool = False
    """Whether few records sharing it is reason enough to forgive them a different name, or a different address."""

    def blocks_of(self, records: pa.Table) -> Iterator[tuple[Array, Array]]:
        """Yield some rows at a time, with a 64-bit hash of the block that each is in."""
        for start in range(0, max(len(records), 1), ROWS_AT_ONCE):
            columns = RecordColumns(records.slice(start, ROWS_AT_ONCE))
            areas = self.area(columns)
            for code in self.within or (self.area,):
                codes = code(columns)
                rows = np.flatnonzero((areas != 0) & (codes != 0))
                mixed = areas[rows].astype(np.uint64) * np.uint64(0xD6E8FEB86659FD93) + codes[rows].astype(np.uint64)
                yield start + rows, mixed * np.uint64(0x9E3779B97F4A7C15)


FIRST_WORD, WORDS = (_field("first"),), (_field("first"), _field("second"))
KEYS = (
    Key(_field("phone"), is_telling=True),
    Key(_field("domain"), is_telling=True),
    Key(_house, (_field("street"),), is_telling=True),
    Key(_field("name")),
    Key(_house, FIRST_WORD),
    Key(_field("street"), FIRST_WORD),
    Key(_field("postcode"), WORDS),
    Key(_unplaced, WORDS),
    Key(partial(_cell, 1500, 0), WORDS),
    Key(partial(_cell, 1500, 0.5), FIRST_WORD),
    Key(partial(_cell, 120, 0)),
    Key(partial(_cell, 120, 0.5)),
)


def propose(runner: Runner, records: pa.Table, distinct_sources: bool, chosen: Array | None = None) -> Array:
    """Return the candidate pairs of rows, as sorted `pair_numbers`. Given `chosen` rows, only theirs are returned."""
    records = records.select(KEYED)
    theirs = None if chosen is None else records.take(chosen)
    by_key = runner.map(_pairs_by, Parts(KEYS), records, _sketches_of(records), distinct_sources, theirs)
    pairs = np.concatenate(runner.fetch(by_key))
    pairs.sort()
    pairs = pairs[starts_run(pairs)]
    return pairs if chosen is None else pairs[among(ends_of(pairs).ravel(), chosen).reshape(2, -1).any(axis=0)]


def _sketches_of(records: pa.Table) -> Array:
    sketches = np.empty(len(records), SKETCH)
    for start in range(0, len(records), ROWS_AT_ONCE):
        some = slice(start, start + ROWS_AT_ONCE)
        for name in SKETCHED:
            sketches[name][some] = to_numpy(records[name][some])
    return sketches


def _pairs_by(key: Key, records: pa.Table, sketches: Array, distinct_sources: bool, chosen: pa.Table | None) -> Array:
    """Return the candidates within one key's blocks, or within at least those blocks that hold a chosen record."""
    members = key.blocks_of(records)
    if chosen is not None:
        members = _in_blocks_of(chosen, key, members)
    # Sorting numbers is several times as quick as finding their order, so each hash carries its row in its low bits.
    row_mask = np.uint64((1 << len(records).bit_length()) - 1)
    entries = np.concatenate([blocks & ~row_mask | rows.view(np.uint64) for rows, blocks in members])
    entries.sort()
    block_starts = np.searchsorted(entries, entries[ROWS_AT_ONCE::ROWS_AT_ONCE] & ~row_mask)
    pairs = [
        _pairs_in(sketches, (some & row_mask).view(np.int64), some & ~row_mask, key.is_telling, distinct_sources)
        for some in np.split(entries, block_starts)
    ]
    return np.concatenate(pairs)


def _in_blocks_of(chosen: pa.Table, key: Key, members: Iterator[tuple[Array, Array]]) -> Iterator[tuple[Array, Array]]:
    """Yield the members of the chosen records' blocks, and of a few others whose hashes start with the same bits."""
    is_wanted = np.zeros(FILTER_SLOTS << len(chosen).bit_length(), bool)
    other_bits = np.uint64(65 - len(is_wanted).bit_length())
    for _, blocks in key.blocks_of(chosen):
        is_wanted[blocks >> other_bits] = True
    for rows, blocks in members:
        kept = np.flatnonzero(is_wanted[(blocks >> other_bits).view(np.int64)])
        yield rows[kept], blocks[kept]


def _pairs_in(sketches: Array, rows: Array, blocks: Array, is_telling: bool, distinct_sources: bool) -> Array:
    """Return the candidates among rows that are sorted by block."""
    is_first = starts_run(blocks)
    has_company = ~(is_first & np.roll(is_first, -1))
    rows = rows.compress(has_company).astype(np.int32)
    sizes = np.diff(np.flatnonzero(is_first.compress(has_company)), append=len(rows))
    is_small = sizes <= SMALL_BLOCK
    if not is_small.all():
        crowded = np.flatnonzero(np.repeat(~is_small, sizes))
        members = sketches.take(rows[crowded])
        crowds = pa.table({"block": spread(sizes[~is_small])[0], **{name: members[name] for name in ORDER_IN_BLOCK}})
        rows[crowded] = rows[crowded][pc.sort_indices(crowds, [(name, "ascending") for name in crowds.column_names])]

    ends, count = np.empty(2 * MOST_PER_RECORD * len(rows), np.int32), np.zeros(1, np.int64)
    views = (sketches.view(kind) for kind in (np.uint64, np.int32, np.float32))
    arguments = (offsets_of(sizes), rows, is_small & is_telling, distinct_sources, *views, ends, count)
    CPU.launch(pair_up, len(sizes), *arguments, grain=len(sizes))
    return pair_numbers(*ends[: 2 * count[0]].reshape(-1, 2).T)
