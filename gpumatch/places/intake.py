"""Comparing a run's input with the ledger, and storing the records that are new or changed."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import starts_run, to_numpy
from gpumatch.compute.arrow import with_columns
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.threads import in_threads
from gpumatch.errors import InputError
from gpumatch.files.columns import find_column
from gpumatch.places.digests import row_digests
from gpumatch.places.feeds import Feed
from gpumatch.places.ledger import Ledger
from gpumatch.places.record_ids import record_keys
from gpumatch.places.record_store import BLOCK_ROWS, Block, RecordStore
from gpumatch.places.sources import MATCHED_FIELDS, SourceReader
from gpumatch.places.tables import as_keys, as_text, positions_in, rows_among, rows_not_among, whole, widened
from gpumatch_kernels.primitives import Array

ARRIVALS = ("record", "source", "id", "position", "digest", "matched_digest", "version")
DELETED = "deleted"


@dataclass(frozen=True)
class Intake:
    ledger: Ledger
    """The same tables as before, with the next version and any new sources and fields."""
    arrivals: pa.Table
    """The records that were stored."""
    deleted: Array
    is_snapshot: bool = False
    """Whether records were deleted for being absent, and not because a row said so."""
    max_shrink: float = 1
    """The share of its records that a source may lose."""
    matches_all: bool = False
    """Whether every record is among the arrivals, to be matched afresh."""
    sources_without_ids: Collection[str] = ()

    def counts(self) -> dict[str, int]:
        old = rows_among(self.ledger.records.select(["record", "digest"]), "record", self.arrivals["record"])
        digests = to_numpy(self.arrivals["digest"])[positions_in(old["record"], self.arrivals["record"])]
        changed = int((digests != to_numpy(old["digest"])).sum())
        return {"added": len(self.arrivals) - len(old), "changed": changed, "deleted": len(self.deleted)}


def take_snapshots(
    ledger: Ledger, store: RecordStore, reader: SourceReader, feeds: Sequence[Feed], *, stores_all: bool = False
) -> Intake:
    """Take in whole sources, and delete the records that they lack. `stores_all` stores unchanged records anew too."""
    known = _KnownRecords(ledger.records, stores_all)
    intake = with_findings(_store(ledger, store, reader.read(feeds), known.mark_new_or_changed), reader)
    _refuse_repeats(intake, np.concatenate([np.empty(0, np.int64), *known.keys_read]))

    sources, old_sources = intake.ledger.sources, to_numpy(ledger.records["source"])
    has_input = np.array([source in reader.sources for source in sources], bool)
    has_records = np.bincount(old_sources, minlength=len(sources)) > 0
    _warn_of_renaming(sources[len(ledger.sources) :], list(compress(sources, has_records & ~has_input)))
    deleted = ledger.records["record"].filter(has_input[old_sources] & ~known.was_read[:-1])
    return replace(intake, deleted=to_numpy(deleted), is_snapshot=True)


def take_changes(ledger: Ledger, store: RecordStore, tables: Iterable[pa.Table]) -> Intake:
    """Take in rows that each add or replace a record, or delete it if their column `deleted` is true."""
    flagged = [np.empty(0, np.int64)]

    def not_deleted(rows: pa.Table) -> pa.Table:
        if (column := find_column(rows.column_names, [DELETED])) is None:
            return rows
        is_deleted = _is_true(as_text(rows, column))
        flagged.append(record_keys(rows["source"], rows["id"])[is_deleted])
        return rows.drop_columns(column).filter(~is_deleted)

    intake = _store(ledger, store, map(not_deleted, tables), lambda records: np.ones(len(records), bool))
    deleted = np.unique(np.concatenate(flagged))
    _refuse_repeats(intake, np.append(to_numpy(intake.arrivals["record"]), deleted))
    return replace(intake, deleted=to_numpy(rows_among(ledger.records.select(["record"]), "record", deleted)["record"]))


def with_findings(intake: Intake, reader: SourceReader) -> Intake:
    """Return the intake with what its reader has learnt about the sources."""
    orders = {**intake.ledger.date_orders, **reader.date_layouts.orders()}
    reader.date_layouts.warn(orders)
    ledger = replace(intake.ledger, date_orders=orders)
    return replace(intake, ledger=ledger, sources_without_ids=reader.sources_without_ids)


def with_every_record(intake: Intake) -> Intake:
    """Return the intake as if all records had just arrived, so that they are normalized and matched again."""
    old = intake.ledger.records.select(ARRIVALS)
    others = rows_not_among(old, "record", intake.arrivals["record"], intake.deleted)
    return replace(intake, arrivals=pa.concat_tables([others, intake.arrivals]).sort_by("position"), matches_all=True)


def _store(
    ledger: Ledger, store: RecordStore, tables: Iterable[pa.Table], choose: Callable[[pa.Table], Array]
) -> Intake:
    """Store the rows of a `SourceReader`'s tables that `choose` marks, by their keys and digests."""
    version, sources, fields = ledger.version + 1, StringIndex(pa.array(ledger.sources, pa.string())), ledger.fields

    def with_fields_noted() -> Iterator[pa.Table]:
        nonlocal fields
        for rows in tables:
            fields = widened(fields, rows.drop_columns(["source", "id"]).schema)
            yield rows

    def pack_chosen(rows: pa.Table) -> list[tuple[pa.Table, Block]]:
        cells, records = rows.drop_columns(["source", "id"]), _keys_and_digests(rows)
        if len(chosen := np.flatnonzero(choose(records))) < len(records):
            cells, records = cells.take(chosen), records.take(chosen)
        starts = range(0, len(records), BLOCK_ROWS)
        return [(records.slice(at, BLOCK_ROWS), store.pack(cells.slice(at, BLOCK_ROWS))) for at in starts]

    arrivals = [ledger.records.select(ARRIVALS).slice(0, 0)]
    for blocks in in_threads(pack_chosen, with_fields_noted()):
        for records, block in blocks:
            positions = store.put(block) * BLOCK_ROWS + np.arange(len(records))
            numbers, versions = sources.add(whole(records["source"])), np.full(len(records), version)
            records = with_columns(records, source=numbers, position=positions, version=versions)
            arrivals.append(records.select(ARRIVALS).cast(arrivals[0].schema))
    ledger = replace(ledger, version=version, sources=sources.keys().to_pylist(), fields=fields)
    return Intake(ledger, pa.concat_tables(arrivals).combine_chunks(), np.empty(0, np.int64))


def _keys_and_digests(rows: pa.Table) -> pa.Table:
    matched = row_digests(rows, [name for name in rows.column_names if name in MATCHED_FIELDS])
    others = row_digests(rows, [name for name in rows.column_names if name not in (*MATCHED_FIELDS, "source", "id")])
    keys = record_keys(rows["source"], rows["id"])
    return with_columns(rows.select(["source", "id"]), record=keys, digest=matched + others, matched_digest=matched)


class _KnownRecords:
    """The ledger's records, marked by any thread as the snapshots are read. A spare last entry stands for the new."""

    def __init__(self, records: pa.Table, marks_all: bool) -> None:
        self._index = StringIndex(as_keys(to_numpy(records["record"])))
        self._digests = np.append(to_numpy(records["digest"]), np.uint64(0))
        self._marks_all = marks_all
        self.was_read = np.zeros(len(self._digests), bool)
        self.keys_read: list[Array] = []

    def mark_new_or_changed(self, records: pa.Table) -> Array:
        keys = to_numpy(records["record"])
        found = self._index.find(as_keys(keys))
        self.was_read[found] = True
        self.keys_read.append(keys)
        is_changed: Array = (found < 0) | (self._digests[found] != to_numpy(records["digest"]))
        return is_changed | self._marks_all


def _warn_of_renaming(new: Sequence[str], absent: Sequence[str]) -> None:
    """Warn if a source seems renamed. A file with the day's date in its name would add all its records again."""
    if new and absent:
        logging.getLogger("gpumatch").warning(
            f"The source {new[0]!r} is new, and {absent[0]!r} has no input and keeps its records. "
            "If they are one source, name its files under [sources.NAME] in the config"
        )


def _is_true(texts: pa.Array) -> Array:
    try:
        return to_numpy(pc.if_else(pc.equal(texts, ""), None, texts).cast(pa.bool_()).fill_null(False))
    except pa.ArrowInvalid as error:
        raise InputError(f"the column {DELETED!r} must be true, false, 1, 0 or empty: {error}") from None


def _refuse_repeats(intake: Intake, keys: Array) -> None:
    keys.sort()
    repeated = np.unique(keys[~starts_run(keys)])
    if len(repeated):
        named = pa.concat_tables([intake.arrivals, intake.ledger.records.select(ARRIVALS)])
        first = rows_among(named, "record", repeated).slice(0, 1).to_pylist()[0]
        others = f", and {len(repeated) - 1:,} other ids are repeated too" if len(repeated) > 1 else ""
        raise InputError(f"source {intake.ledger.sources[first['source']]!r} has the id {first['id']!r} twice{others}")
