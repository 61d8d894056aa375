"""Matching the records in scope, and giving their clusters lasting ids."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.arrow import with_columns
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.compute.threads import thread_count
from gpumatch.places.config import PlaceSettings
from gpumatch.places.digests import cell_digests
from gpumatch.places.identity import NO_PLACE, assign_places
from gpumatch.places.intake import Intake
from gpumatch.places.ledger import RECORDS, SIDES, entries, normalized_schema, removals
from gpumatch.places.matching import COMPARED, link, normalize
from gpumatch.places.record_store import RecordStore, fetch
from gpumatch.places.rulings import PlaceRulings
from gpumatch.places.scope import partition_size, scope_of
from gpumatch.places.sources import MATCHED_FIELDS
from gpumatch.places.tables import among, positions_in, rows_among
from gpumatch_kernels.primitives import Array


@dataclass(frozen=True)
class Relinked:
    records: pa.Table
    """Changes to the ledger's records."""
    scope: Array
    """The records that were matched."""
    doubts: pa.Table
    """Among those: `left`, `right`, `probability` and `same_place`."""
    altered: Array
    """The places that gained, lost or hold a changed record."""
    retired: pa.Table
    """`place` and `successor`, for those that are no more."""


def normalize_arrivals(runner: Runner, intake: Intake, store: RecordStore) -> Parts[pa.Table]:
    """Row for row with them. A few partitions go at a time, so that the raw fields are never all in memory."""
    schema = pa.schema([field for field in intake.ledger.fields if field.name in MATCHED_FIELDS])
    runs = fetch(store, intake.arrivals, schema, partition_size(runner, len(intake.arrivals)), is_narrow=True)
    raw = (with_columns(cells, record=run["record"], source=run["source"]) for run, cells in runs)
    handles: list[Any] = []
    with runner.stage("normalize"):
        while wave := list(islice(raw, max(2 * thread_count(), runner.partitions or 0))):
            handles += runner.map(normalize, Parts(wave)).handles
    return Parts(handles or [normalize(intake.arrivals.select(["record", "source"]))])


def normalized_changes(runner: Runner, intake: Intake, normalized: Parts[pa.Table]) -> pa.Table:
    schema = normalized_schema()
    return pa.concat_tables(
        [*(entries(schema, part) for part in runner.stream(normalized)), removals(schema, intake.deleted)]
    )


def relink(
    runner: Runner,
    intake: Intake,
    normalized: Parts[pa.Table],
    settings: PlaceSettings,
    rulings: PlaceRulings,
    recent: PlaceRulings,
) -> Relinked:
    """`recent` are the rulings that the ledger does not obey yet."""
    cleaned = pa.concat_tables(runner.fetch(runner.map(_cleaned_fields, normalized)))
    arrivals = with_columns(intake.arrivals, **dict(zip(cleaned.column_names, cleaned.columns, strict=True)))
    compared = runner.map(pa.Table.select, normalized, COMPARED)
    scope = scope_of(runner, intake, arrivals, compared, settings.distinct_sources, rulings, recent)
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
        succession = assign_places(records, to_numpy(found["cluster"]), previous, intake.ledger.open_places())
        places = succession.places

        is_altered = (places != previous) | (np.arange(len(records)) >= scope.unchanged)
        is_written = is_altered | (to_numpy(found["score"]) != to_numpy(scope.records["score"]))
        written = entries(RECORDS, scope.records, place=places, score=found["score"])
        changes = [written if is_written.all() else written.filter(is_written), scope.edited]
        left = previous[is_altered & (previous != NO_PLACE)]
        closed = np.unique(scope.bereft[~among(scope.bereft, previous)])
        return Relinked(
            records=pa.concat_tables([*changes, removals(RECORDS, intake.deleted)]),
            scope=records,
            doubts=_placed(runner.gather(linked.review), records, places),
            altered=np.concatenate([places[is_altered], left, to_numpy(scope.edited["place"]), scope.bereft]),
            retired=pa.table(
                {
                    "place": np.append(succession.merged, closed),
                    "successor": np.append(succession.successors, np.full(len(closed), NO_PLACE)),
                }
            ),
        )


def _cleaned_fields(normalized: pa.Table) -> pa.Table:
    point = {name: pa.array(to_numpy(normalized[name]), from_pandas=True) for name in ("lat", "lon")}
    return with_columns(
        normalized.select(["bad_phone", "bad_coordinates"]), **point, phone=cell_digests(normalized["phone"])
    )


def _placed(doubts: pa.Table, records: Array, places: Array) -> pa.Table:
    ends = rows_among(pa.table({"record": records, "place": places}), "record", doubts["left"], doubts["right"])
    left, right = (to_numpy(ends["place"])[positions_in(doubts[side], ends["record"])] for side in SIDES)
    return with_columns(doubts, same_place=left == right)
