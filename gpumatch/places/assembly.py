"""Bringing each place's records together for the merger, through the disk when they are many."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.arrow import with_columns
from gpumatch.compute.partitions import split
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.threads import in_threads
from gpumatch.places.ledger import Ledger
from gpumatch.places.merger import MERGED_FROM, Merger
from gpumatch.places.record_store import Block, RecordStore, fetch, unpacked
from gpumatch.places.tables import among, as_keys
from gpumatch_kernels.primitives import Array

CELLS_AT_ONCE = 24_000_000
MOST_ROWS_AT_ONCE = 200_000

Batch = tuple[pa.Table, pa.Table]
"""A batch holds some ledger entries and their cells."""


def rows_at_once(ledger: Ledger) -> int:
    return min(CELLS_AT_ONCE // len(ledger.fields), MOST_ROWS_AT_ONCE)


def batches_of(ledger: Ledger, store: RecordStore, records: pa.Table, merger: Merger) -> Iterator[Batch]:
    """Fetch the records of whole places. A record that is alone and has no ruling is marked, as it needs no merging."""
    places = to_numpy(records["place"])
    ruled = np.array([place for rulings in merger.rulings.values() for place, _, _ in rulings], np.int64)
    marked = with_columns(
        records.select([*MERGED_FROM, "position", "is_in_doubt"]), is_alone=_are_alone(places) & ~among(places, ruled)
    )
    return fetch(store, marked, ledger.fields, rows_at_once(ledger))


def merged_places(merger: Merger, batches: Iterable[Batch], buckets: int, scratch: RecordStore) -> Iterator[pa.Table]:
    """Yield the merged places. Those of one record come first. The others wait in `scratch`, bucketed by place."""
    entries = len(MERGED_FROM)

    def deal(batch: Batch) -> tuple[pa.Table, list[Block]]:
        records, cells = batch
        # A field may have the name of a column of the ledger, so the two are told apart by position.
        rows = pa.table(records.select(MERGED_FROM).columns + cells.columns, [*MERGED_FROM, *cells.column_names])
        targets = np.where(to_numpy(records["is_alone"]), buckets, to_numpy(records["place"]) % buckets)
        *together, alone = split(rows, lambda _: targets, buckets + 1)
        return merger.pass_through(*apart(alone)), [scratch.pack(piece) for piece in together]

    def apart(rows: pa.Table) -> Batch:
        return rows.select(range(entries)), rows.select(range(entries, rows.num_columns))

    def merge(pieces: list[Block]) -> pa.Table:
        return merger.merge(*apart(pa.concat_tables(map(unpacked, pieces)).combine_chunks()))

    waiting = []
    for alone, pieces in in_threads(deal, batches):
        waiting.append([scratch.put(piece) for piece in pieces])
        yield alone
    yield from in_threads(merge, ([*map(scratch.get, numbers)] for numbers in zip(*waiting, strict=True)))


def _are_alone(places: Array) -> Array:
    firsts = StringIndex(as_keys(places)).find(as_keys(places))
    is_alone: Array = np.bincount(firsts, minlength=len(places))[firsts] == 1
    return is_alone
