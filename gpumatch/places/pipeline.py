"""From records to places. A first run, a daily run and one posted update all go this way.

sources -> intake (what changed) -> lineage -> scope -> relinking (the matcher, ids) -> assembly -> merger
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.arrow import with_columns
from gpumatch.compute.partitions import Runner
from gpumatch.places.assembly import Batch, batches_of, merged_places, rows_at_once
from gpumatch.places.config import Config, PlaceSettings
from gpumatch.places.doubts import describe, revise, shown
from gpumatch.places.identity import followed, slugs_of, spelled
from gpumatch.places.intake import Intake
from gpumatch.places.ledger import DELETIONS, LISTED_FIELDS, PLACES, SIDES, Ledger, entries, normalized_schema, removals
from gpumatch.places.lineage import moved_rulings, refuse_losses, trace
from gpumatch.places.merger import ORIGIN, Merger, ValueRulings
from gpumatch.places.record_store import RecordStore
from gpumatch.places.relinking import Relinked, normalize_records, relink
from gpumatch.places.rulings import PlaceRulings
from gpumatch.places.sources import LEADING_FIELDS
from gpumatch.places.tables import among, as_text, conformed, occur_in, positions_in, rows_among
from gpumatch_kernels.primitives import Array

Keep = Callable[[str, pa.Table], object]
"""A keeper is told the changes to one of the ledger's tables. It may be told of a table more than once."""


@dataclass(frozen=True)
class Outcome:
    ledger: Ledger
    """Its records and doubts have been brought up to date."""
    merged: pa.Table
    """The records of the places that were merged."""
    retired: Array
    """The places that are no more, of those that were stale or had records before."""
    recent: PlaceRulings
    """The rulings that this run was the first to obey."""


@dataclass(frozen=True)
class Pipeline:
    runner: Runner
    settings: PlaceSettings
    rulings: PlaceRulings
    store: RecordStore
    scratch: RecordStore
    write: Callable[[pa.Table], object] | None = None
    """This is given the merged places, a table at a time."""
    keep: Keep | None = None

    def run(self, intake: Intake, recent: PlaceRulings, stale: Array | None) -> Outcome:
        """Match and merge. `recent` are the rulings that the ledger does not obey yet."""
        return self.merge(intake, *self.match(intake, recent), stale)

    def match(self, intake: Intake, recent: PlaceRulings) -> tuple[Relinked, PlaceRulings]:
        """Return the records' new places, and `recent` with the rulings that followed their records to new ids."""
        runner, ledger = self.runner, intake.ledger
        normalized = normalize_records(runner, intake.arrivals, ledger.fields, self.store)
        lineage = trace(intake, normalized, self.settings.model)
        refuse_losses(intake, lineage)
        moved = moved_rulings(self.rulings, intake, lineage, normalized)
        relinked = relink(runner, intake, lineage, normalized, self.settings, self.rulings | moved, recent | moved)
        if self.keep:
            with runner.stage("remember"):
                self.keep("normalized", entries(normalized_schema(), normalized))
                is_ruled = among(intake.deleted, (self.rulings | moved).records(True, False).ravel())
                self.keep("normalized", removals(normalized_schema(), intake.deleted[~is_ruled]))
                self.keep(DELETIONS, deletions_of(intake))
        return relinked, recent | moved

    def merge(self, intake: Intake, relinked: Relinked, recent: PlaceRulings, stale: Array | None) -> Outcome:
        """Merge the places that changed and those that are `stale`, or all of them if that is None."""
        ledger = intake.ledger.amended({"records": relinked.records})
        settled, raised = revise(ledger.doubts, relinked, intake)
        ends = np.concatenate([to_numpy(raised[side]) for side in SIDES])
        retired = pa.concat_tables([ledger.retired_places(), relinked.retired])
        retired = retired.filter(~occur_in(retired["place"], relinked.records["place"]))  # a split reopens some

        with self.runner.stage("merge"):
            records = with_columns(ledger.records, is_in_doubt=among(ledger.records["record"], ends))
            if stale is not None:
                in_doubt, ruled = records["place"].filter(records["is_in_doubt"]), followed(recent.places(), retired)
                records = rows_among(records, "place", relinked.altered, stale, in_doubt, ruled)
            described = self._write(ledger, records, merger_for(ledger, self.settings.config, self.rulings, retired))
        doubts = pa.concat_tables([settled, describe(raised, described)])
        if self.keep:
            with self.runner.stage("remember"):
                self.keep("records", relinked.records)
                self.keep("places", _retired_listings(ledger, relinked.retired))
                self.keep("doubts", doubts)
        newly_retired = rows_among(retired, "place", relinked.retired["place"], () if stale is None else stale)
        return Outcome(ledger.amended({"doubts": doubts}), records, to_numpy(newly_retired["place"]), recent)

    def _write(self, ledger: Ledger, records: pa.Table, merger: Merger) -> list[pa.Table]:
        """Write and keep the records' places. Return what a reviewer sees of the records that are in doubt."""
        described, advance = [], self.runner.advance_by(1 / max(len(records), 1))

        def noting(batches: Iterable[Batch]) -> Iterator[Batch]:
            for batch, cells in batches:
                described.append(shown(ledger, batch.filter(batch["is_in_doubt"]), cells.filter(batch["is_in_doubt"])))
                advance(len(batch))
                yield batch, cells

        slugs = rows_among(ledger.places.select(["place", "slug"]), "place", records["place"]).combine_chunks()
        schema, buckets = places_schema(ledger), max(len(records) // rows_at_once(ledger), 1)
        batches = noting(batches_of(ledger, self.store, records, merger))
        for merged in merged_places(merger, batches, buckets, self.scratch):
            places = to_numpy(merged["place_id"])
            slug = slugs_of(places, as_text(merged, "name"), as_text(merged, "city"), slugs)
            if self.keep:
                self.keep("places", _listings(ledger, merged, slug))
            if self.write:
                self.write(conformed(with_columns(merged, place_id=spelled(places), slug=slug), schema))
        return described


def merger_for(ledger: Ledger, config: Config, rulings: PlaceRulings, retired: pa.Table) -> Merger:
    """Return a merger for the ledger's places. A ruling on a value follows its place into a merge."""
    ruled: ValueRulings = {}
    heirs = followed(rulings.places(), retired).tolist()
    for place, ((_, name, value), accepted) in zip(heirs, rulings.values.items(), strict=True):
        if accepted is not None:
            ruled.setdefault(name, []).append((place, value, accepted))
    return Merger(config, ledger.sources, ruled, {**ledger.date_orders, **config.date_formats()})


def places_schema(ledger: Ledger) -> pa.Schema:
    types = dict(zip(ledger.fields.names, ledger.fields.types, strict=True))
    types |= {name: pa.float64() for name in ("lat", "lon") if name in types}
    first = {name: types[name] for name in LEADING_FIELDS if name in types}
    return pa.schema({"place_id": pa.string(), "slug": pa.string(), **first, **types, "provenance": pa.list_(ORIGIN)})


def links_of(ledger: Ledger, records: pa.Table) -> pa.Table:
    links = {"source": ledger.source_names(records), "id": records["id"].cast(pa.string())}
    links |= {"place_id": spelled(to_numpy(records["place"])), "score": records["score"]}
    return pa.table(links | ({"row": records["row"]} if "row" in records.column_names else {}))


def deletions_of(intake: Intake) -> pa.Table:
    """Return the `source` and `id` of each deleted record."""
    deleted = rows_among(intake.ledger.records, "record", intake.deleted)
    return links_of(intake.ledger, deleted).select(["source", "id"])


def _listings(ledger: Ledger, merged: pa.Table, slugs: pa.Array) -> pa.Table:
    listed = {name: as_text(merged, name) for name in LISTED_FIELDS}
    listed |= {name: merged[name] for name in ("lat", "lon") if name in merged.column_names}
    versions = np.full(len(merged), ledger.version)
    return entries(PLACES, pa.table(listed), place=merged["place_id"], slug=slugs, version=versions)


def _retired_listings(ledger: Ledger, retired: pa.Table) -> pa.Table:
    """Return the entries of retired places. They keep their slugs, which lead on to their successors."""
    known = rows_among(ledger.places.select(["place", "slug"]), "place", retired["place"])
    successors = retired["successor"].take(positions_in(known["place"], retired["place"]))
    return entries(PLACES, known, successor=successors, version=np.full(len(known), ledger.version))
