"""Matching the records in scope, and giving their clusters lasting ids."""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.arrow import columns_of, with_columns
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.compute.threads import in_threads
from gpumatch.places.config import PlaceSettings
from gpumatch.places.digests import cell_digests
from gpumatch.places.identity import DIGITS, NO_PLACE, assign_places, named_after
from gpumatch.places.intake import Intake
from gpumatch.places.ledger import RECORDS, SIDES, Ledger, entries, removals
from gpumatch.places.lineage import Lineage
from gpumatch.places.matching import COMPARED, link, normalize
from gpumatch.places.matching.columns import RecordPairs
from gpumatch.places.record_store import RecordStore, fetch
from gpumatch.places.rulings import PlaceRulings
from gpumatch.places.scope import Scope, scope_of
from gpumatch.places.sources import MATCHED_FIELDS
from gpumatch.places.tables import among, positions_in, rows_among, rows_not_among, whole
from gpumatch_kernels.primitives import Array

ROWS_PER_TASK = 100_000
WORTH_SENDING = 300_000
"""Fewer records than this are matched sooner here than they are sent to a cluster's workers."""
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


def _runner_for(runner: Runner, records: int) -> Runner:
    """Return the runner, or for few records one that works in this process and adds its times to the runner's."""
    if records >= WORTH_SENDING or runner.partitions:
        return runner
    return Runner(show_progress=runner.show_progress, seconds=runner.seconds)


def normalize_records(runner: Runner, records: pa.Table, fields: pa.Schema, store: RecordStore) -> pa.Table:
    """Normalize ledger entries that are in the store's order, a few batches at a time to bound the memory."""
    runner = _runner_for(runner, len(records))
    schema = pa.schema([field for field in fields if field.name in MATCHED_FIELDS])
    batch_rows = len(records) // runner.width_for(len(records), ROWS_PER_TASK) + 1
    batches = fetch(store, records, schema, batch_rows)
    raw = (with_columns(cells, record=batch["record"], source=batch["source"]) for batch, cells in batches)
    parts: list[pa.Table] = []
    with runner.stage("normalize"):
        while some := list(islice(raw, 4 * runner.threads)):
            parts += runner.fetch(runner.map(_normalized, Parts(some)))
        columns = columns_of(pa.concat_tables(parts or [_normalized(records.select(["record", "source"]))]))
        # Each column's pieces are freed as they are joined, so that the records are never held twice.
        del parts
        names = list(columns)
        return pa.table([*in_threads(whole, map(columns.pop, names))], names)


def _normalized(records: pa.Table) -> pa.Table:
    """Return the normalized records, with each phone as the digest that the ledger keeps."""
    normalized = normalize(records)
    return with_columns(normalized, phone=cell_digests(normalized["phone"].cast(pa.string())))


def relink(
    runner: Runner,
    intake: Intake,
    lineage: Lineage,
    normalized: pa.Table,
    settings: PlaceSettings,
    rulings: PlaceRulings,
    recent: PlaceRulings,
) -> Relinked:
    """Match what the intake and the `recent` rulings, which the ledger does not obey yet, could change."""
    point = {name: pa.array(to_numpy(normalized[name]), from_pandas=True) for name in ("lat", "lon")}
    cleaned = columns_of(normalized.select(["phone", "bad_phone", "bad_coordinates"]))
    intake = replace(intake, arrivals=with_columns(intake.arrivals, **point, **cleaned))
    with runner.stage("neighbours"):
        scope = scope_of(intake, lineage, normalized.select(COMPARED), settings.distinct_sources, rulings, recent)
    linked = link(
        _runner_for(runner, len(scope.normalized)),
        scope.normalized,
        model=settings.model,
        distinct_sources=settings.distinct_sources,
        accepted=rulings.records(True).tolist(),
        rejected=rulings.records(False).tolist(),
        corpus=scope.corpus,
    )
    with runner.stage("identify"):
        found = linked.clusters
        records, previous = to_numpy(scope.records["record"]), to_numpy(scope.records["place"])
        taken = _taken_ids(intake.ledger, scope)
        succession = assign_places(records, to_numpy(found["cluster"]), previous, taken)
        places = succession.places

        is_altered = (places != previous) | (to_numpy(found["score"]) != to_numpy(scope.records["score"]))
        is_altered[scope.unchanged :] = True
        written = entries(RECORDS, scope.records, place=places, score=found["score"])
        changes = [written if is_altered.all() else written.filter(is_altered), scope.edited]
        left = np.append(previous[is_altered & (previous != NO_PLACE)], lineage.places_left(intake.arrivals))
        closed = np.unique(left[~among(left, previous)])
        return Relinked(
            records=pa.concat_tables([*changes, removals(RECORDS, intake.deleted)]),
            scope=records,
            doubts=_with_same_place(linked.review, records, places),
            altered=np.concatenate([places[is_altered], left, to_numpy(scope.edited["place"])]),
            retired=pa.table(
                {
                    "place": np.append(succession.merged, closed),
                    "successor": np.append(succession.successors, np.full(len(closed), NO_PLACE)),
                }
            ),
        )


def _taken_ids(ledger: Ledger, scope: Scope) -> pa.ChunkedArray:
    """Return the ids that no new place may have: all that were ever given, but for those whose business is back.

    An id is made of a record's key, which its source may since have given to another business.
    """
    places, records = ledger.places.select(["place", "slug", "successor"]), to_numpy(scope.records["record"])
    retired = rows_among(places.filter(places["successor"].is_valid()), "place", named_after(records))
    if not len(retired):
        return places["place"]
    own = scope.normalized.take(positions_in(retired["place"], named_after(records)))
    names = pc.utf8_slice_codeunits(retired["slug"], 0, -DIGITS)
    slugs = normalize(pa.table({"record": own["record"], "source": own["source"], "name": names})).select(COMPARED)
    is_back = RecordPairs.between(own, slugs).overlap >= SAME_NAME
    return rows_not_among(places.select(["place"]), "place", retired["place"].filter(is_back))["place"]


def _with_same_place(doubts: pa.Table, records: Array, places: Array) -> pa.Table:
    ends = rows_among(pa.table({"record": records, "place": places}), "record", doubts["left"], doubts["right"])
    left, right = (to_numpy(ends["place"])[positions_in(doubts[side], ends["record"])] for side in SIDES)
    return with_columns(doubts, same_place=left == right)
