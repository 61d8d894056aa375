"""Comparing snapshots with the ledger, and shelving the records that are new or changed."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.engine.arrays import starts_run, to_numpy
from gpumatch.engine.lookup import StringIndex
from gpumatch.engine.text import Text
from gpumatch.engine.threads import in_threads
from gpumatch.errors import InputError
from gpumatch.places.digests import row_digests
from gpumatch.places.ledger import Ledger
from gpumatch.places.shelf import BLOCK_ROWS, Shelf, packed
from gpumatch.places.sources import MATCHED_FIELDS, Feed, Reader, record_keys
from gpumatch.places.tables import among, assign, positions_in, rows_among, whole, widened
from gpumatch_kernels.primitives import Array

ARRIVALS = ("record", "source", "id", "position", "digest", "matched_digest", "version")


@dataclass(frozen=True)
class Intake:
    ledger: Ledger
    """The same tables as before, with the next version and any new sources and fields."""
    arrivals: pa.Table
    """The records that were shelved."""
    deleted: Array

    def counts(self) -> dict[str, int]:
        old = rows_among(self.ledger.records.select(["record", "digest"]), "record", self.arrivals["record"])
        digests = to_numpy(self.arrivals["digest"])[positions_in(old["record"], self.arrivals["record"])]
        changed = int((digests != to_numpy(old["digest"])).sum())
        return {"added": len(self.arrivals) - len(old), "changed": changed, "deleted": len(self.deleted)}


def take_snapshots(
    ledger: Ledger, shelf: Shelf, reader: Reader, feeds: Sequence[Feed], max_shrink: float, *, reshelve: bool = False
) -> Intake:
    """A source's records that its snapshot lacks are deleted. `reshelve` moves unchanged records to new blocks too."""
    old = ledger.records
    known = _Known(old)
    intake = take_records(ledger, shelf, (rows for feed in feeds for rows in reader.read(feed)), known, reshelve)
    sources = [*intake.ledger.sources, *sorted(reader.sources - set(intake.ledger.sources))]
    ledger = replace(intake.ledger, sources=sources)
    _refuse_repeats(ledger, intake.arrivals, np.concatenate([np.empty(0, np.int64), *known.met]))

    is_present = np.array([source in reader.sources for source in sources], bool)
    old_sources = to_numpy(old["source"])
    before, after = np.bincount(old_sources, minlength=len(sources)), known.counts(sources)
    for source in np.flatnonzero(is_present & (after < before * (1 - max_shrink)) & (after < before - 1)):
        raise InputError(
            f"source {sources[source]!r} shrank from {before[source]:,} to {after[source]:,} records, so its file "
            "may be cut off. Nothing was changed. If the file is right, pass --allow-shrink"
        )
    deleted = to_numpy(old["record"].filter(is_present[old_sources] & ~known.was_met))
    return Intake(ledger, intake.arrivals, deleted)


def take_records(
    ledger: Ledger, shelf: Shelf, tables: Iterable[pa.Table], known: "_Known | None" = None, reshelve: bool = False
) -> Intake:
    """Shelve tables that a `Reader` gave, without the rows that are known as they are."""
    version, sources, fields = ledger.version + 1, StringIndex(pa.array(ledger.sources, pa.string())), ledger.fields

    def with_fields_noted() -> Iterator[pa.Table]:
        nonlocal fields
        for rows in tables:
            fields = widened(fields, rows.drop_columns(["source", "id"]).schema)
            yield rows

    def sift(rows: pa.Table) -> list[tuple[pa.Table, pa.Buffer]]:
        cells, records = rows.drop_columns(["source", "id"]), _described(rows)
        if known:
            is_changed = known.meet(records) | reshelve
            if not is_changed.all():
                cells, records = cells.filter(is_changed), records.filter(is_changed)
        starts = range(0, len(records), BLOCK_ROWS)
        return [(records.slice(at, BLOCK_ROWS), packed(cells.slice(at, BLOCK_ROWS))) for at in starts]

    arrivals = [ledger.records.select(ARRIVALS).slice(0, 0)]
    for blocks in in_threads(sift, with_fields_noted()):
        for records, block in blocks:
            positions = shelf.put(block) * BLOCK_ROWS + np.arange(len(records))
            numbers, versions = sources.add(whole(records["source"])), np.full(len(records), version)
            records = assign(records, source=numbers, position=positions, version=versions)
            arrivals.append(records.select(ARRIVALS).cast(arrivals[0].schema))
    ledger = replace(ledger, version=version, sources=sources.keys().to_pylist(), fields=fields)
    return Intake(ledger, pa.concat_tables(arrivals).combine_chunks(), np.empty(0, np.int64))


def with_every_record(intake: Intake) -> Intake:
    """As if all had just arrived, so that they are normalized and matched again."""
    ledger, old = intake.ledger, intake.ledger.records.select(ARRIVALS)
    others = old.filter(~among(old["record"], intake.arrivals["record"], intake.deleted))
    arrivals = pa.concat_tables([others, intake.arrivals]).sort_by("position")
    return Intake(replace(ledger, normalized=ledger.normalized.slice(0, 0)), arrivals, intake.deleted)


def _described(rows: pa.Table) -> pa.Table:
    matched = row_digests(rows, [name for name in rows.column_names if name in MATCHED_FIELDS])
    others = row_digests(rows, [name for name in rows.column_names if name not in (*MATCHED_FIELDS, "source", "id")])
    keys = record_keys(rows["source"], rows["id"])
    return assign(rows.select(["source", "id"]), record=keys, digest=matched + others, matched_digest=matched)


class _Known:
    """The ledger's records, ticked off by any thread as the snapshots are read."""

    def __init__(self, records: pa.Table) -> None:
        self._index = StringIndex(_as_strings(to_numpy(records["record"])))
        self._digests = np.append(to_numpy(records["digest"]), np.uint64(0))
        self._was_met = np.zeros(len(self._digests), bool)
        self._tallies: list[pa.StructArray] = []
        self.met: list[Array] = []

    @property
    def was_met(self) -> Array:
        return self._was_met[:-1]

    def meet(self, records: pa.Table) -> Array:
        """Marks the records that are new or changed."""
        keys = to_numpy(records["record"])
        found = self._index.find(_as_strings(keys))
        self._was_met[found] = True
        self.met.append(keys)
        self._tallies.append(pc.value_counts(records["source"]))
        is_changed: Array = (found < 0) | (self._digests[found] != to_numpy(records["digest"]))
        return is_changed

    def counts(self, sources: Sequence[str]) -> Array:
        counts, index = np.zeros(len(sources), np.int64), StringIndex(pa.array(sources, pa.string()))
        for tally in self._tallies:
            counts[index.find(tally.field("values"))] += to_numpy(tally.field("counts"))
        return counts


def _as_strings(numbers: Array) -> pa.Array:
    """Eight bytes each, for a StringIndex."""
    return Text(np.arange(len(numbers) + 1) * 8, numbers.view(np.uint8)).to_arrow()


def _refuse_repeats(ledger: Ledger, arrivals: pa.Table, met: Array) -> None:
    met.sort()
    repeated = np.unique(met[~starts_run(met)])
    if len(repeated):
        named = pa.concat_tables([arrivals, ledger.records.select(ARRIVALS)])
        first = rows_among(named, "record", repeated).slice(0, 1).to_pylist()[0]
        others = f", and {len(repeated) - 1:,} other ids are repeated too" if len(repeated) > 1 else ""
        raise InputError(f"source {ledger.sources[first['source']]!r} has the id {first['id']!r} twice{others}")
