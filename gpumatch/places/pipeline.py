"""From records to places. A first run, a daily run and one posted update all go this way.

sources -> intake (what changed) -> scope -> relinking (the matcher, ids) -> assembly -> merger
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.arrow import with_columns
from gpumatch.compute.partitions import Runner
from gpumatch.places.assembly import Run, merged_places, rows_at_once, runs_of
from gpumatch.places.config import Config, PlaceSettings
from gpumatch.places.doubts import describe, revise, shown
from gpumatch.places.identity import followed, slugs_of, spelled
from gpumatch.places.intake import Intake
from gpumatch.places.ledger import LISTED_FIELDS, PLACES, SIDES, Ledger, entries
from gpumatch.places.merger import ORIGIN, Merger, Verdicts
from gpumatch.places.record_store import RecordStore
from gpumatch.places.relinking import Relinked, normalize_arrivals, normalized_changes, relink
from gpumatch.places.rulings import PlaceRulings
from gpumatch.places.sources import MATCHED_FIELDS
from gpumatch.places.tables import among, as_text, positions_in, rows_among
from gpumatch_kernels.primitives import Array

Keep = Callable[[str, pa.Table], object]
"""Told the changes to one of the ledger's tables. It may be told of a table more than once."""


@dataclass(frozen=True)
class Outcome:
    ledger: Ledger
    """With its records and doubts brought up to date."""
    merged: pa.Table
    """The records of the places that were merged."""
    retired: Array
    """The places that are no more, of those that were stale or had records before."""


@dataclass(frozen=True)
class Pipeline:
    runner: Runner
    settings: PlaceSettings
    rulings: PlaceRulings
    store: RecordStore
    scratch: RecordStore
    write: Callable[[pa.Table], object] | None = None
    """Given the merged places, a table at a time."""
    keep: Keep | None = None

    def run(self, intake: Intake, recent: PlaceRulings, stale: Array | None) -> Outcome:
        """Merge the places that change and those that are `stale`, or all of them if that is None.

        `recent` are the rulings that the ledger does not obey yet.
        """
        relinked = self._relink(intake, recent)
        ledger = intake.ledger.amended({"records": relinked.records})
        settled, raised = revise(ledger.doubts, relinked, intake)
        ends = np.concatenate([to_numpy(raised[side]) for side in SIDES])
        retired = pa.concat_tables([ledger.retired_places(), relinked.retired])
        retired = retired.filter(~_reopened(retired, relinked))

        with self.runner.stage("merge"):
            records = with_columns(ledger.records, is_in_doubt=among(ledger.records["record"], ends))
            if stale is not None:
                in_doubt, ruled = records["place"].filter(records["is_in_doubt"]), followed(recent.places(), retired)
                records = rows_among(records, "place", relinked.altered, stale, in_doubt, ruled)
            described = self._merge(ledger, records, merger_for(ledger, self.settings.config, self.rulings, retired))
        doubts = pa.concat_tables([settled, describe(raised, described)])
        if self.keep:
            self.keep("places", _retired_listings(ledger, relinked.retired))
            self.keep("doubts", doubts)
        newly_retired = rows_among(retired, "place", relinked.retired["place"], () if stale is None else stale)
        return Outcome(ledger.amended({"doubts": doubts}), records, to_numpy(newly_retired["place"]))

    def _relink(self, intake: Intake, recent: PlaceRulings) -> Relinked:
        normalized = normalize_arrivals(self.runner, intake, self.store)
        relinked = relink(self.runner, intake, normalized, self.settings, self.rulings, recent)
        if self.keep:
            with self.runner.stage("remember"):
                self.keep("normalized", normalized_changes(self.runner, intake, normalized))
                self.keep("records", relinked.records)
        return relinked

    def _merge(self, ledger: Ledger, records: pa.Table, merger: Merger) -> list[pa.Table]:
        """While the cells pass by, note those of the records that are in doubt."""
        described, advance = [], self.runner.advance_by(1 / max(len(records), 1))

        def noting(runs: Iterable[Run]) -> Iterator[Run]:
            for run, cells in runs:
                described.append(shown(ledger, run, cells))
                advance(len(run))
                yield run, cells

        slugs = rows_among(ledger.places.select(["place", "slug"]), "place", records["place"]).combine_chunks()
        schema, buckets = places_schema(ledger), max(len(records) // rows_at_once(ledger), 1)
        runs = noting(runs_of(ledger, self.store, records, merger))
        for merged in merged_places(merger, runs, buckets, self.scratch):
            places = to_numpy(merged["place_id"])
            slug = slugs_of(places, as_text(merged, "name"), as_text(merged, "city"), slugs)
            if self.keep:
                self.keep("places", _listings(ledger, merged, slug))
            if self.write:
                self.write(with_columns(merged, place_id=spelled(places), slug=slug).select(schema.names).cast(schema))
        return described


def merger_for(ledger: Ledger, config: Config, rulings: PlaceRulings, retired: pa.Table) -> Merger:
    """A ruling on a value follows its place into a merge."""
    verdicts: Verdicts = {}
    heirs = followed(rulings.places(), retired).tolist()
    for place, ((_, name, value), accepted) in zip(heirs, rulings.values.items(), strict=True):
        if accepted is not None:
            verdicts.setdefault(name, []).append((place, value, accepted))
    return Merger(config, ledger.sources, verdicts)


def places_schema(ledger: Ledger) -> pa.Schema:
    types = dict(zip(ledger.fields.names, ledger.fields.types, strict=True))
    types |= {name: pa.float64() for name in ("lat", "lon") if name in types}
    first = {name: types[name] for name in MATCHED_FIELDS if name in types}
    return pa.schema({"place_id": pa.string(), "slug": pa.string(), **first, **types, "provenance": pa.list_(ORIGIN)})


def links_of(ledger: Ledger, records: pa.Table) -> pa.Table:
    ids, place_ids = records["id"].cast(pa.string()), spelled(to_numpy(records["place"]))
    return pa.table(
        {"source": ledger.source_names(records), "id": ids, "place_id": place_ids, "score": records["score"]}
    )


def _reopened(retired: pa.Table, relinked: Relinked) -> Array:
    """A split can give a retired id its records back."""
    reopened = rows_among(relinked.records.select(["place"]), "place", retired["place"])
    return among(retired["place"], reopened["place"])


def _listings(ledger: Ledger, merged: pa.Table, slugs: pa.Array) -> pa.Table:
    listed = {name: as_text(merged, name) for name in LISTED_FIELDS}
    listed |= {name: merged[name] for name in ("lat", "lon") if name in merged.column_names}
    versions = np.full(len(merged), ledger.version)
    return entries(PLACES, pa.table(listed), place=merged["place_id"], slug=slugs, version=versions)


def _retired_listings(ledger: Ledger, retired: pa.Table) -> pa.Table:
    """They keep their slugs, which lead on to their successors."""
    known = rows_among(ledger.places.select(["place", "slug"]), "place", retired["place"])
    successors = retired["successor"].take(positions_in(known["place"], retired["place"]))
    return entries(PLACES, known, successor=successors, version=np.full(len(known), ledger.version))
