"""Resolving files of business records into a folder of links, places and pairs for review."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import starts_run, to_numpy
from gpumatch.compute.partitions import Runner
from gpumatch.errors import InputError, OutputError
from gpumatch.files import Inputs, Output, ReadOptions, open_inputs
from gpumatch.files.locations import STANDARD_STREAM, InputFile, canonical, is_url
from gpumatch.files.output import draft_name, open_file, writing
from gpumatch.places.config import PlaceSettings, load_config
from gpumatch.places.doubts import review_of
from gpumatch.places.identity import spelled
from gpumatch.places.intake import Intake, take_snapshots
from gpumatch.places.ledger import Ledger
from gpumatch.places.matching import load_model
from gpumatch.places.pipeline import Outcome, Pipeline, links_of, places_schema
from gpumatch.places.record_store import FileRecordStore
from gpumatch.places.results import has_schema, places_without, result_writer
from gpumatch.places.rulings import PlaceRulings, read_rulings, warn_of_strays
from gpumatch.places.sources import SourceReader, feeds_of_files
from gpumatch.places.tables import conformed, rows_among
from gpumatch_kernels.primitives import Array

if TYPE_CHECKING:
    from gpumatch.catalog.places.run import PlacesRun

LINKS, PLACES, REVIEW = RESULTS = ("links.parquet", "places.parquet", "review.parquet")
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
    """The result is the counts for a summary. Nothing changes unless all goes well."""
    settings = _settings(job)
    with ExitStack() as stack:
        inputs = stack.enter_context(open_inputs(job.paths, job.reading))
        folder = stack.enter_context(_staged(job.output, inputs))
        marked = _read_marks([*map(str, Path(job.output).glob(REVIEW)), *job.rulings])
        run = stack.enter_context(_catalog_run(job, settings)) if job.catalog else None
        store = run.store if run else FileRecordStore(folder / "records")

        with runner.stage("read"):
            feeds = feeds_of_files(inputs, settings.config)
            if run:
                intake = run.take(feeds, 1 if job.allow_shrink else settings.config.max_shrink, job.changes)
            else:
                intake = take_snapshots(Ledger(), store, SourceReader(settings.config, lasting_ids=False), feeds)
        settings.config.warn_of_strays(intake.ledger.sources, intake.ledger.fields.names)
        standing = run.stored.rulings if run else PlaceRulings()
        recent, schema = marked - standing, places_schema(intake.ledger)
        stale = _stale_places(job, run, schema) if run else None

        with _result(job, folder, PLACES) as places:
            places.write(schema.empty_table())
            scratch, keep = FileRecordStore(folder / "scratch"), run.keep if run else None
            pipeline = Pipeline(runner, settings, standing | recent, store, scratch, places.write, keep)
            outcome = pipeline.run(intake, recent, stale)
            with runner.stage("write"):
                if job.changes:
                    places.write(conformed(pa.table({"place_id": spelled(outcome.retired)}), schema))
                elif stale is not None:
                    replaced = np.append(outcome.merged["place"], outcome.retired)
                    for unchanged in places_without(Path(job.output, PLACES), schema, replaced):
                        places.write(unchanged)
        with runner.stage("write"):
            ledger = outcome.ledger
            with _result(job, folder, LINKS) as links:
                for table in _links(intake, outcome, job.changes):
                    links.write(table)
            with _result(job, folder, REVIEW) as review:
                review.write(review_of(ledger, PlaceRulings() if run else marked))
            warn_of_strays(recent, ledger)
            counts = _counts(ledger) | (intake.counts() if run else {})
            if run:
                published = None if job.changes else _stamp(folder / PLACES)
                run.commit(ledger, recent, job.model and Path(job.model).read_text(), published)
    return counts


def _settings(job: Job) -> PlaceSettings:
    if job.changes and not job.catalog:
        raise InputError("--changes needs the --catalog that they apply to")
    config = load_config(job.config)
    if job.reading.column:
        config = load_config({**config.written, "columns": {**config.columns, "name": job.reading.column}})
    return PlaceSettings(config, job.distinct_sources, load_model(job.model))


def _stale_places(job: Job, run: "PlacesRun", schema: pa.Schema) -> Array | None:
    """None means all: the others can only be copied from the very file that the catalog's last run wrote."""
    summary, earlier = run.stored.summary, Path(job.output, PLACES)
    is_whole_result = earlier.exists() and _stamp(earlier) == summary.published
    if job.changes and is_whole_result:
        raise OutputError(f"{job.output} holds all the places, which --changes would replace; choose another output")
    can_build_on = is_whole_result and summary.is_published and has_schema(earlier, schema)
    return run.stale_places() if job.changes or can_build_on else None


def _links(intake: Intake, outcome: Outcome, only_changes: bool) -> Iterator[pa.Table]:
    records = outcome.merged if only_changes else outcome.ledger.records
    for start in range(0, len(records) + 1, LINKS_AT_ONCE):
        yield links_of(outcome.ledger, records.slice(start, LINKS_AT_ONCE))
    if only_changes:
        deleted = links_of(outcome.ledger, rows_among(intake.ledger.records, "record", intake.deleted))
        yield conformed(deleted.select(["source", "id"]), deleted.schema)


@contextmanager
def _staged(output: str, inputs: Inputs) -> Iterator[Path]:
    """A hidden folder for scratch and drafts. At the end the drafts move to `output`, which is made if need be."""
    target = Path(output)
    if not output or output == STANDARD_STREAM or is_url(output) or (target.exists() and not target.is_dir()):
        raise OutputError(f"cannot write {output!r}: the output must be a local folder")
    for location in inputs.locations:
        if canonical(location.path) in (canonical(str(target / name)) for name in RESULTS):
            raise OutputError(f"{output} would overwrite the input {location.name}; choose another output")
    staging = (target if target.exists() else target.absolute().parent) / draft_name()
    with writing(output):
        staging.mkdir(mode=0o700)
    try:
        yield staging
        with writing(output):
            target.mkdir(exist_ok=True)
            for name in RESULTS:
                if (target / name).exists():
                    shutil.copymode(target / name, staging / name)
                (staging / name).replace(target / name)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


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


def _result(job: Job, folder: Path, name: str) -> AbstractContextManager[Output]:
    return open_file(str(Path(job.output, name)), str(folder.absolute() / name), result_writer)


def _stamp(path: Path) -> str:
    return InputFile(path.name, str(path)).version()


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
