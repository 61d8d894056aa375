"""Resolving files of business records into a folder of links, places and pairs for review."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gpumatch.compute.arrays import starts_run, to_numpy
from gpumatch.compute.partitions import Runner
from gpumatch.errors import InputError
from gpumatch.files import ReadOptions, open_inputs
from gpumatch.jobs.places.changes import unseen_deletions, unseen_places
from gpumatch.jobs.places.folder import LINKS, PLACES, REVIEW, ResultFolder, open_result_folder, stamp_of
from gpumatch.places.config import PlaceSettings, load_config
from gpumatch.places.doubts import review_of
from gpumatch.places.feeds import feeds_of_files
from gpumatch.places.identity import spelled
from gpumatch.places.intake import take_snapshots
from gpumatch.places.ledger import Ledger
from gpumatch.places.matching import load_model
from gpumatch.places.pipeline import Pipeline, links_of, places_schema
from gpumatch.places.results import places_without, plain
from gpumatch.places.row_numbers import by_content, with_row_numbers
from gpumatch.places.rulings import PlaceRulings, read_rulings, warn_of_strays
from gpumatch.places.sources import SourceReader
from gpumatch.places.tables import conformed
from gpumatch_kernels.primitives import Array

if TYPE_CHECKING:
    from gpumatch.catalog.places.run import PlacesRun

LINKS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Job:
    """Each field is the command-line option of the same name."""

    paths: Sequence[str]
    output: str
    config: str | None = None
    distinct_sources: bool = False
    catalog: str | None = None
    model: str | None = None
    rulings: Sequence[str] = ()
    allow_shrink: bool = False
    changes: bool = False
    reading: ReadOptions = field(default_factory=ReadOptions)


def resolve_files(runner: Runner, job: Job) -> dict[str, int]:
    """Run the job, and return the counts for a summary. Nothing changes unless all goes well."""
    settings = _settings(job)
    with ExitStack() as stack:
        inputs = stack.enter_context(open_inputs(job.paths, job.reading))
        folder = stack.enter_context(open_result_folder(job.output, inputs))
        marked = _read_marks([*map(str, folder.path.glob(REVIEW)), *job.rulings])
        run = stack.enter_context(_catalog_run(job, settings)) if job.catalog else None
        store = run.store if run else folder.scratch_store("records")

        with runner.stage("read"):
            feeds = feeds_of_files(inputs, settings.config, run.stored.ledger.sources if run else ())
            if run:
                intake = run.take(feeds, 1 if job.allow_shrink else settings.config.max_shrink, job.changes)
            else:
                intake = take_snapshots(Ledger(), store, SourceReader(settings.config), feeds)
                marked = by_content(marked, intake, store, lambda: folder.read_earlier(LINKS, ["source", "id"]))
        settings.config.warn_of_strays(intake.ledger.sources, intake.ledger.fields.names)
        standing = run.stored.rulings if run else PlaceRulings()
        recent, schema = marked - standing, places_schema(intake.ledger)
        stale = _stale_places(job, run, folder, schema) if run else None

        with folder.open_draft(PLACES) as places:
            places.write(schema.empty_table())
            scratch, keep = folder.scratch_store("scratch"), run.keep if run else None
            pipeline = Pipeline(runner, settings, standing | recent, store, scratch, places.write, keep)
            outcome = pipeline.run(intake, recent, stale)
            with runner.stage("write"):
                if job.changes:
                    places.write(conformed(pa.table({"place_id": spelled(outcome.retired)}), schema))
                elif stale is not None:
                    replaced = np.append(outcome.merged["place"], outcome.retired)
                    for unchanged in places_without(folder.path / PLACES, schema, replaced):
                        places.write(unchanged)
        with runner.stage("write"):
            ledger = outcome.ledger
            if run and job.changes:
                _write_links(folder, ledger, outcome.merged, unseen_deletions(run, folder, intake, ledger))
            else:
                _write_links(folder, ledger, ledger.records if run else with_row_numbers(ledger.records, intake))
            with folder.open_draft(REVIEW) as review:
                review.write(review_of(ledger, PlaceRulings() if run else marked))
            warn_of_strays(outcome.recent, ledger)
            counts = _counts(ledger) | (intake.counts() if run else {})
            if run:
                published = None if job.changes else stamp_of(folder.staging / PLACES)
                run.commit(ledger, outcome.recent, job.model and Path(job.model).read_text(), published)
            folder.publish()
            if run:
                run.confirm(ledger)
    return counts


def _settings(job: Job) -> PlaceSettings:
    if job.changes and not job.catalog:
        raise InputError("--changes needs the --catalog that they apply to")
    config = load_config(job.config)
    if job.reading.column:
        config = load_config({**config.written, "columns": {**config.columns, "name": job.reading.column}})
    return PlaceSettings(config, job.distinct_sources, load_model(job.model))


def _stale_places(job: Job, run: "PlacesRun", folder: ResultFolder, schema: pa.Schema) -> Array | None:
    """Return the places to write besides those that change, or None for all.

    The others can only be copied from the very file that the catalog's last run wrote.
    """
    if job.changes:
        return unseen_places(run, folder)
    summary, earlier = run.stored.summary, folder.path / PLACES
    is_last_result = summary.is_published and earlier.exists() and stamp_of(earlier) == summary.published
    can_build_on = is_last_result and pq.read_schema(earlier) == plain(schema) and not run.has_new_config()
    return run.unwritten_places() if can_build_on else None


def _write_links(folder: ResultFolder, ledger: Ledger, records: pa.Table, deleted: pa.Table | None = None) -> None:
    with folder.open_draft(LINKS) as links:
        for start in range(0, len(records) + 1, LINKS_AT_ONCE):
            links.write(table := links_of(ledger, records.slice(start, LINKS_AT_ONCE)))
        if deleted is not None:
            links.write(conformed(deleted, table.schema))


@contextmanager
def _catalog_run(job: Job, settings: PlaceSettings) -> Iterator["PlacesRun"]:
    from gpumatch.catalog import open_catalog
    from gpumatch.catalog.places.run import PlacesRun

    with open_catalog(str(job.catalog), "refuse" if job.changes else "create") as catalog:
        run = PlacesRun(catalog, settings)
        try:
            yield run
        finally:
            run.abandon()


def _read_marks(paths: Sequence[str]) -> PlaceRulings:
    return reduce(or_, (read_rulings(path, read_table(path)) for path in paths), PlaceRulings())


def read_table(path: str) -> pa.Table:
    with open_inputs([path]) as inputs:
        batches = [batch for piece in inputs.pieces for batch in piece.batches()]
        return pa.concat_tables([inputs.schema.empty_table(), *batches])


def _counts(ledger: Ledger) -> dict[str, int]:
    records = ledger.records
    return {
        "records": len(records),
        "places": int(starts_run(np.sort(to_numpy(records["place"]))).sum()),
        "pairs_for_review": len(ledger.doubts),
        "bad_phones": pc.sum(records["bad_phone"], min_count=0).as_py(),
        "bad_coordinates": pc.sum(records["bad_coordinates"], min_count=0).as_py(),
    }
