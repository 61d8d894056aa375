"""Matching the records in scope, and giving their clusters lasting ids."""

from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.arrow import with_columns
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.compute.threads import thread_count
from gpumatch.places.config import PlaceSettings
from gpumatch.places.digests import cell_digests
from gpumatch.places.identity import DIGITS, NO_PLACE, assign_places, named_after
from gpumatch.places.intake import Intake
from gpumatch.places.ledger import RECORDS, SIDES, Ledger, entries, normalized_schema, removals
from gpumatch.places.lineage import Lineage
from gpumatch.places.matching import COMPARED, link, normalize
from gpumatch.places.matching.columns import RecordColumns, RecordPairs
from gpumatch.places.record_store import RecordStore, fetch
from gpumatch.places.rulings import PlaceRulings
from gpumatch.places.scope import Scope, partition_size, scope_of
from gpumatch.places.sources import MATCHED_FIELDS
from gpumatch.places.tables import among, positions_in, rows_among, rows_not_among
from gpumatch_kernels.primitives import Array

SAME_NAME = 0.6
"""The least overlap of a record's name and a retired place's slug at which the record may reopen that place."""


@dataclass(frozen=True)
class Relinked:
    records: pa.Table
    """Changes to the ledger's records."""
    scope: Array
    """The records that were matched."""
    doubts: pa.Table
    """The doubtful pairs among those: `left`, `right`, `probability` and `same_place`."""
    altered: Array
    """The places that gained, lost or hold a changed record."""
    retired: pa.Table
    """`place` and `successor`, for the places that are no more."""


def normalize_records(runner: Runner, records: pa.Table, fields: pa.Schema, store: RecordStore) -> Parts[pa.Table]:
    """Normalize ledger entries that are in the store's order, a few partitions at a time to bound the memory."""
    schema = pa.schema([field for field in fields if field.name in MATCHED_FIELDS])
    batches = fetch(store, records, schema, partition_size(runner, len(records)), is_narrow=True)
    raw = (with_columns(cells, record=batch["record"], source=batch["source"]) for batch, cells in batches)
    handles: list[Any] = []
    with runner.stage("normalize"):
        while some := list(islice(raw, max(2 * thread_count(), runner.partitions or 0))):
            handles += runner.map(normalize, Parts(some)).handles
    return Parts(handles or [normalize(records.select(["record", "source"]))])


def normalized_entries(runner: Runner, normalized: Parts[pa.Table]) -> pa.Table:
    return pa.concat_tables([entries(normalized_schema(), part) for part in runner.stream(normalized)])


def relink(
    runner: Runner,
    intake: Intake,
    lineage: Lineage,
    normalized: Parts[pa.Table],
    settings: PlaceSettings,
    rulings: PlaceRulings,
    recent: PlaceRulings,
) -> Relinked:
    """Match what the intake and the `recent` rulings, which the ledger does not obey yet, could change."""
    cleaned = pa.concat_tables(runner.fetch(runner.map(_cleaned_fields, normalized)))
    arrivals = with_columns(intake.arrivals, **dict(zip(cleaned.column_names, cleaned.columns, strict=True)))
    compared = runner.map(pa.Table.select, normalized, COMPARED)
    intake = replace(intake, arrivals=arrivals)
    scope = scope_of(runner, intake, lineage, compared, settings.distinct_sources, rulings, recent)
    linked = link(
        runner,
        scope.normalized,
        model=settings.model,
        distinct_sources=settings.distinct_sources,
        accepted=rulings.records(True).tolist(),
        rejected=rulings.records(False).tolist(),
        corpus=scope.corpus,
    )
    with runner.stage("identify"):
        found = pa.concat_tables(runner.fetch(linked.clusters))
        records, previous = to_numpy(scope.records["record"]), to_numpy(scope.records["place"])
        taken = _taken_ids(runner, intake.ledger, scope)
        succession = assign_places(records, to_numpy(found["cluster"]), previous, taken)
        places = succession.places

        is_altered = (places != previous) | (to_numpy(found["score"]) != to_numpy(scope.records["score"]))
        is_altered[scope.unchanged :] = True
        written = entries(RECORDS, scope.records, place=places, score=found["score"])
        changes = [written if is_altered.all() else written.filter(is_altered), scope.edited]
        left = np.append(previous[is_altered & (previous != NO_PLACE)], lineage.places_left(arrivals))
        closed = np.unique(left[~among(left, previous)])
        return Relinked(
            records=pa.concat_tables([*changes, removals(RECORDS, intake.deleted)]),
            scope=records,
            doubts=_with_same_place(runner.gather(linked.review), records, places),
            altered=np.concatenate([places[is_altered], left, to_numpy(scope.edited["place"])]),
            retired=pa.table(
                {
                    "place": np.append(succession.merged, closed),
                    "successor": np.append(succession.successors, np.full(len(closed), NO_PLACE)),
                }
            ),
        )


def _taken_ids(runner: Runner, ledger: Ledger, scope: Scope) -> pa.ChunkedArray:
    """Return the ids that no new place may have: all that were ever given, but for those whose business is back.

    An id is made of a record's key, which its source may since have given to another business.
    """
    places, records = ledger.places.select(["place", "slug", "successor"]), to_numpy(scope.records["record"])
    retired = rows_among(places.filter(places["successor"].is_valid()), "place", named_after(records))
    if not len(retired):
        return places["place"]
    founders = records[positions_in(retired["place"], named_after(records))]
    own = runner.gather(runner.map(rows_among, scope.normalized, "record", founders))
    own = own.take(positions_in(founders, own["record"]))
    names = pc.utf8_slice_codeunits(retired["slug"], 0, -DIGITS)
    slugs = normalize(pa.table({"record": own["record"], "source": own["source"], "name": names})).select(COMPARED)
    rows = np.arange(len(own))
    overlaps = RecordPairs(RecordColumns(pa.concat_tables([own, slugs])), rows, rows + len(own)).overlap
    return rows_not_among(places.select(["place"]), "place", retired["place"].filter(overlaps >= SAME_NAME))["place"]


def _cleaned_fields(normalized: pa.Table) -> pa.Table:
    point = {name: pa.array(to_numpy(normalized[name]), from_pandas=True) for name in ("lat", "lon")}
    flags = normalized.select(["bad_phone", "bad_coordinates"])
    return with_columns(flags, **point, phone=cell_digests(normalized["phone"].cast(pa.string())))


def _with_same_place(doubts: pa.Table, records: Array, places: Array) -> pa.Table:
    ends = rows_among(pa.table({"record": records, "place": places}), "record", doubts["left"], doubts["right"])
    left, right = (to_numpy(ends["place"])[positions_in(doubts[side], ends["record"])] for side in SIDES)
    return with_columns(doubts, same_place=left == right)
