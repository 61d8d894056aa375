"""The few records that each record is compared with.

Records that share a key form a block. A block is sorted, and each record meets only the next few, so that a chain's
phone or a crowded mall costs linear time. Within a block, names are joined by the overlap of their signatures.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.engine.arrays import starts_run
from gpumatch.engine.partitions import Parts, Runner, by_number, concatenate, split
from gpumatch.places.matching.seats import lower_ends, pair_numbers, seats_of
from gpumatch.places.matching.sketches import METRES_PER_DEGREE, Columns, Pairs, is_among
from gpumatch.places.matching.wording import NO_HOUSE
from gpumatch_kernels.primitives import Array

WINDOW = 12
MOST_PER_RECORD = 6
"""Of the plausible records that follow it in one block."""
FEW = MOST_PER_RECORD + 1
ALIKE, FAINTLY_ALIKE = 0.4, 0.15
"""Overlaps of names."""
NEAR, FAR = 400, 3000
"""In metres."""
SKETCH = ["record", "source", "signature_low", "signature_high", "house", "first_code", "street_code", "postcode_code"]
CROWD_ORDER = ["block", "first_code", "house", "postcode_code", "lat", "signature_low", "record"]
FILTER_SLOTS = 32
"""For each chosen record."""
CHOSEN_PER_PARTITION = 25_000

Code = Callable[[Columns], Array]
"""A number for each record, or 0 where it has none."""


def _field(name: str) -> Code:
    return lambda columns: columns[f"{name}_code"]


def _house(columns: Columns) -> Array:
    return columns["house"] - NO_HOUSE


def _cell(metres: int, shift: float, columns: Columns) -> Array:
    """A square of the map. Records either side of its edge meet in a grid with another shift."""
    cells = METRES_PER_DEGREE / metres
    row = np.floor(columns["lat"] * cells + shift)
    squeeze = np.cos(np.radians(np.rint(row / cells), dtype=np.float32))  # by whole degrees, so that columns line up
    cell = row * (1 << 24) + np.floor(columns["lon"] * squeeze * cells + shift) + (1 << 50)
    numbers: Array = np.nan_to_num(cell, copy=False).astype(np.int64)
    return numbers


def _unplaced(columns: Columns) -> Array:
    """The records with neither coordinates nor a postcode are an area of their own."""
    is_unplaced: Array = np.isnan(columns["lat"]) & (columns["postcode_code"] == 0)
    return is_unplaced


def _everywhere(columns: Columns) -> Array:
    return np.ones(len(columns.table), np.int64)


@dataclass(frozen=True)
class Key:
    area: Code
    within: tuple[Code, ...] = (_everywhere,)
    """A record is in one block of its area for each of these."""
    is_telling: bool = False
    """Whether few records sharing it is reason enough to forgive them a different name, or a different address."""

    def of(self, columns: Columns) -> Iterator[tuple[Array, Array]]:
        """Rows, and the blocks that they are in."""
        areas = self.area(columns)
        for code in self.within:
            codes = code(columns)
            rows = np.flatnonzero((areas != 0) & (codes != 0))
            yield rows, _mix(_mix(areas[rows]) + codes[rows])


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


def propose(runner: Runner, records: Parts[pa.Table], distinct_sources: bool) -> Parts[pa.Table]:
    """Each `pair` of seats once, in the partition of its lower seat. Keys take turns, to bound the memory."""
    width, numbers = len(records), Parts[int](range(len(records)))
    found = None
    for key in KEYS:
        entries = runner.exchange(width, _enter, records, numbers, width, key, width)
        pairs = runner.map(_pair_seats, entries, key, distinct_sources)
        found = runner.map(_unite, found, runner.shuffle(pairs, lower_ends, width))
    assert found is not None
    return found


def pairs_with(runner: Runner, records: Parts[pa.Table], chosen: Array, distinct_sources: bool = False) -> Array:
    """The pairs that `propose` would give these records: a row of left records and one of right."""
    theirs = Columns(runner.gather(runner.map(_among, records, chosen)))
    width, numbers = len(chosen) // CHOSEN_PER_PARTITION + 1, Parts[int](range(len(records)))
    found = []
    for key in KEYS:
        wanted = np.zeros(FILTER_SLOTS << len(chosen).bit_length(), bool)
        for _, blocks in key.of(theirs):
            wanted[blocks >> 16 & len(wanted) - 1] = True
        entries = runner.exchange(width, _enter, records, numbers, len(records), key, width, wanted)
        found += runner.fetch(runner.map(_pair_records, entries, key, distinct_sources, chosen))
    pairs = concatenate(found).group_by(["left", "right"], use_threads=False).aggregate([])
    return np.array([ends.to_numpy() for ends in pairs.columns])


def _mix(numbers: Array) -> Array:
    mixed = numbers.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    hashes: Array = ((mixed ^ mixed >> np.uint64(29)) >> np.uint64(1)).view(np.int64)
    return hashes


def _among(records: pa.Table, chosen: Array) -> pa.Table:
    return records.take(np.flatnonzero(is_among(records["record"], chosen)))


def _enter(
    records: pa.Table, partition: int, partitions: int, key: Key, width: int, wanted: Array | None = None
) -> list[pa.Table]:
    """A sketch of each record for each block that it is in, dealt by block into `width` pieces.

    `wanted` marks blocks by some bits of their numbers.
    """
    columns = Columns(records)
    rows, blocks = map(np.concatenate, zip(*key.of(columns), strict=True))
    if wanted is not None:
        kept = np.flatnonzero(wanted[blocks >> 16 & len(wanted) - 1])
        rows, blocks = rows[kept], blocks[kept]

    def sketched(piece: pa.Table) -> pa.Table:
        rows = piece["row"].to_numpy()
        return pa.table(
            {
                "block": piece["block"],
                "seat": seats_of(rows, partition, partitions),
                **{name: columns[name].take(rows) for name in SKETCH},
                **{name: columns[name].take(rows).astype(np.float32) for name in ("lat", "lon")},
            }
        )

    return [*map(sketched, split(pa.table({"row": rows, "block": blocks}), by_number("block"), width))]


def _pair_seats(entries: pa.Table, key: Key, distinct_sources: bool) -> pa.Table:
    return pa.table({"pair": pair_numbers(*_pair_up(entries, key, distinct_sources).both("seat"))})


def _pair_records(entries: pa.Table, key: Key, distinct_sources: bool, chosen: Array) -> pa.Table:
    pairs = _pair_up(entries, key, distinct_sources)
    is_chosen = is_among(pairs.columns["record"], chosen)
    left, right = pairs.where(is_chosen[pairs.left] | is_chosen[pairs.right]).both("record")
    return pa.table({"left": np.minimum(left, right), "right": np.maximum(left, right)})


def _pair_up(entries: pa.Table, key: Key, distinct_sources: bool) -> Pairs:
    order, is_crowded = _sort_blocks(Columns(entries))
    columns = Columns(entries.take(order))
    blocks, is_lenient = np.append(columns["block"], -1), ~is_crowded & key.is_telling
    rows, taken = np.arange(len(order)), np.zeros(len(order), np.int8)
    found = []
    for step in range(1, WINDOW + 1):
        rows = rows[(blocks[rows] == blocks[rows + step]) & (taken[rows] < MOST_PER_RECORD)]
        pairs = Pairs(columns, rows, rows + step)
        is_alike = pairs.overlap >= ALIKE
        is_worth_a_look = is_alike | (is_lenient[rows] & (pairs.overlap >= FAINTLY_ALIKE))
        is_worth_a_look &= np.not_equal(*pairs.both("source" if distinct_sources else "seat"))
        pairs, is_alike = pairs.where(is_worth_a_look), is_alike[is_worth_a_look]
        pairs = pairs.where(~_are_apart(pairs) | (is_lenient[pairs.left] & is_alike))
        taken[pairs.left] += 1
        found.append((pairs.left, pairs.right))
        if not len(rows):
            break
    return Pairs(columns, *map(np.concatenate, zip(*found, strict=True)))


def _sort_blocks(columns: Columns) -> tuple[Array, Array]:
    """The entries that have company, block by block, and which are in a crowd. There, like records are adjacent."""
    order = np.argsort(columns["block"])
    sizes = np.diff(np.flatnonzero(starts_run(columns["block"][order])), append=len(order))
    order, sizes = order[np.repeat(sizes > 1, sizes)], sizes[sizes > 1]
    is_crowded = np.repeat(sizes > FEW, sizes)
    crowd = pa.table({name: columns[name][order[is_crowded]] for name in CROWD_ORDER})
    within = pc.sort_indices(crowd, [(name, "ascending") for name in CROWD_ORDER])
    order[is_crowded] = order[is_crowded][within]
    return order, is_crowded


def _are_apart(pairs: Pairs) -> Array:
    houses, streets = pairs.agreement("house", NO_HOUSE), pairs.agreement("street_code")
    postcodes = pairs.agreement("postcode_code")
    differ = (houses < 0).astype(np.int8) + (streets < 0) + (postcodes < 0)
    are_apart: Array = ((differ > 1) & ~(pairs.metres < NEAR)) | ((pairs.metres > FAR) & ((houses <= 0) | (differ > 0)))
    return are_apart


def _unite(so_far: pa.Table | None, more: pa.Table) -> pa.Table:
    pairs = np.sort((more if so_far is None else pa.concat_tables([so_far, more]))["pair"].to_numpy())
    return pa.table({"pair": pairs[starts_run(pairs)]})
