"""The few records that each record is compared with.

Records that share a key form a block. A block is sorted, and each record meets only the next few, so that a chain's
phone or a crowded mall costs linear time. Within a block, names are joined by the overlap of their signatures.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import offsets_of, starts_run, to_numpy
from gpumatch.compute.partitions import Parts, Runner, by_number, concatenate, split
from gpumatch.compute.threads import in_threads
from gpumatch.places.matching.columns import RecordColumns
from gpumatch.places.matching.indexes import indexes_of, lower_ends, pair_numbers
from gpumatch.places.matching.sketches import BLOCK_BITS, SKETCHED, plausible_pairs, sketches_of
from gpumatch.places.tables import among, rows_among
from gpumatch_kernels.places.addresses import NO_HOUSE
from gpumatch_kernels.places.pairs import METRES_PER_DEGREE
from gpumatch_kernels.primitives import Array

FILTER_SLOTS = 32
"""For each chosen record."""
CHOSEN_PER_PARTITION = 25_000

Code = Callable[[RecordColumns], Array]
"""A number for each record, or 0 where it has none."""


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


def _everywhere(columns: RecordColumns) -> Array:
    return np.ones(len(columns.table), np.int64)


@dataclass(frozen=True)
class Key:
    area: Code
    within: tuple[Code, ...] = (_everywhere,)
    """A record is in one block of its area for each of these."""
    is_telling: bool = False
    """Whether few records sharing it is reason enough to forgive them a different name, or a different address."""

    def of(self, columns: RecordColumns) -> tuple[Array, Array]:
        """Return rows, and the blocks that they are in."""
        areas, rows, blocks = self.area(columns), [], []
        for code in self.within:
            codes = code(columns)
            rows.append(np.flatnonzero((areas != 0) & (codes != 0)))
            blocks.append(_blocks(areas[rows[-1]], codes[rows[-1]]))
        return np.concatenate(rows), np.concatenate(blocks)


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
    """Return each `pair` of indexes once, in the partition of its lower index. Keys take turns, to bound the memory.

    Every worker holds the sketches of all records, which is cheaper than sending each to a dozen blocks.
    """
    width = len(records)
    starts = Parts[int](offsets_of(np.array(runner.fetch(runner.map(len, records))))[:-1].tolist())
    (sketches,) = runner.exchange(1, _sketch_partition, records, Parts(range(width)), width).each(width)
    if width == 1:
        return runner.map(_propose_within, records, sketches, distinct_sources)
    found = None
    for key in KEYS:
        entries = runner.exchange(width, _enter, records, starts, key, width)
        pairs = runner.exchange(width, _pair_indexes, entries, sketches, key, distinct_sources, width)
        found = runner.map(_unite, found, pairs)
    assert found is not None
    return found


def pairs_with(runner: Runner, records: Parts[pa.Table], chosen: Array, distinct_sources: bool = False) -> Array:
    """Return the pairs that `propose` would give these records: a row of left records and one of right."""
    theirs = RecordColumns(runner.gather(runner.map(rows_among, records, "record", chosen)))
    width, found = len(chosen) // CHOSEN_PER_PARTITION + 1, []
    for key in KEYS:
        wanted = np.zeros(FILTER_SLOTS << len(chosen).bit_length(), bool)
        wanted[key.of(theirs)[1] >> 8 & len(wanted) - 1] = True
        entries = runner.exchange(width, _enter_wanted, records, wanted, key, width)
        found += runner.fetch(runner.map(_pair_records, entries, key, distinct_sources, chosen))
    pairs = concatenate(found).group_by(["left", "right"], use_threads=False).aggregate([])
    return np.array([ends.to_numpy() for ends in pairs.columns])


def _blocks(areas: Array, codes: Array) -> Array:
    """Return the number of the block of each code within its area."""
    mixed = (areas.astype(np.uint64) * np.uint64(0xD6E8FEB86659FD93) + codes.astype(np.uint64)) * np.uint64(
        0x9E3779B97F4A7C15
    )
    blocks: Array = (mixed >> np.uint64(64 - BLOCK_BITS)).view(np.int64)
    return blocks


def _sketch_partition(records: pa.Table, partition: int, partitions: int) -> list[pa.Table]:
    return [sketches_of(records, indexes_of(np.arange(len(records)), partition, partitions))]


def _enter(records: pa.Table, start: int, key: Key, width: int) -> list[pa.Table]:
    """Return each `block` with each `row` of the sketches that is in it, dealt by block into `width` pieces."""
    rows, blocks = key.of(RecordColumns(records))
    return split(pa.table({"row": (start + rows).astype(np.int32), "block": blocks}), by_number("block"), width)


def _enter_wanted(records: pa.Table, wanted: Array, key: Key, width: int) -> list[pa.Table]:
    """Deal the sketches of the few blocks that `wanted` marks, by some bits of their numbers."""
    rows, blocks = key.of(RecordColumns(records))
    kept = np.flatnonzero(wanted[blocks >> 8 & len(wanted) - 1])
    sketches = sketches_of(records.select(SKETCHED).take(rows[kept]), rows[kept])
    return split(sketches.append_column("block", [blocks[kept]]), by_number("block"), width)


def _pair_indexes(
    entries: pa.Table, sketches: pa.Table, key: Key, distinct_sources: bool, width: int
) -> list[pa.Table]:
    rows, blocks = to_numpy(entries["row"]), to_numpy(entries["block"])
    indexes = plausible_pairs(sketches, rows, blocks, "index", key.is_telling, distinct_sources)
    return split(pa.table({"pair": pair_numbers(*indexes)}), lower_ends, width)


def _propose_within(records: pa.Table, sketches: pa.Table, distinct_sources: bool) -> pa.Table:
    """Return the pairs of the only partition. It needs no shuffles, so threads can take a key each."""

    def pairs_by(key: Key) -> pa.Table:
        return _pair_indexes(_enter(records, 0, key, 1)[0], sketches, key, distinct_sources, 1)[0]

    return _unite(None, pa.concat_tables(in_threads(pairs_by, KEYS)))


def _pair_records(entries: pa.Table, key: Key, distinct_sources: bool, chosen: Array) -> pa.Table:
    rows, blocks = np.arange(len(entries), dtype=np.int32), to_numpy(entries["block"])
    ends = plausible_pairs(entries, rows, blocks, "record", key.is_telling, distinct_sources)
    left, right = ends[:, among(ends.ravel(), chosen).reshape(2, -1).any(axis=0)]
    return pa.table({"left": np.minimum(left, right), "right": np.maximum(left, right)})


def _unite(so_far: pa.Table | None, more: pa.Table) -> pa.Table:
    pairs = np.sort((more if so_far is None else pa.concat_tables([so_far, more]))["pair"].to_numpy())
    return pa.table({"pair": pairs[starts_run(pairs)]})
