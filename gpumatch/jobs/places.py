"""Resolving files of business records into a folder of links, places and pairs for review."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.engine.arrays import starts_run, to_numpy
from gpumatch.engine.partitions import Runner
from gpumatch.errors import OutputError
from gpumatch.files import Inputs, Output, ReadOptions, open_inputs
from gpumatch.files.locations import STANDARD_STREAM, Location, canonical, is_url
from gpumatch.files.output import draft_name, open_file, writing
from gpumatch.places.config import Settings, load_config
from gpumatch.places.doubts import review_of
from gpumatch.places.intake import take_snapshots
from gpumatch.places.ledger import Ledger
from gpumatch.places.matching import load_model
from gpumatch.places.pipeline import Pipeline, links_of, places_schema
from gpumatch.places.results import ResultWriter, has_schema, places_without
from gpumatch.places.rulings import Rulings, read_rulings, warn_of_strays
from gpumatch.places.shelf import FileShelf
from gpumatch.places.sources import Reader, feeds_of_files

if TYPE_CHECKING:
    from gpumatch.catalog.places_run import PlacesRun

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
    reading: ReadOptions = field(default_factory=ReadOptions)


def resolve_files(runner: Runner, job: Job) -> dict[str, int]:
    """The result is the counts for a summary. Nothing changes unless all goes well."""
    config = load_config(job.config)
    if job.reading.column:
        config = load_config({**config.written, "columns": {**config.columns, "name": job.reading.column}})
    settings = Settings(config, job.distinct_sources, load_model(job.model))
    with ExitStack() as stack:
        inputs = stack.enter_context(open_inputs(job.paths, job.reading))
        folder = stack.enter_context(_staged(job.output, inputs))
        marked = _read_marks([*map(str, Path(job.output).glob(REVIEW)), *job.rulings])
        run = stack.enter_context(_catalog_run(job.catalog, settings)) if job.catalog else None
        shelf = run.shelf if run else FileShelf(folder / "records")

        with runner.stage("read"):
            feeds = feeds_of_files(inputs, settings.config)
            if run:
                intake = run.take(feeds, 1 if job.allow_shrink else settings.config.max_shrink)
            else:
                intake = take_snapshots(Ledger(), shelf, Reader(settings.config, lasting_ids=False), feeds, 1)
        standing = run.stored.rulings if run else Rulings()
        recent, schema, earlier = marked - standing, places_schema(intake.ledger), Path(job.output, PLACES)
        stale = run.stale_since(_stamp(earlier)) if run and earlier.exists() else None
        if stale is not None and not has_schema(earlier, schema):
            stale = None

        with _result(job, folder, PLACES) as places:
            places.write(schema.empty_table())
            scratch, keep = FileShelf(folder / "scratch"), run.keep if run else None
            pipeline = Pipeline(runner, settings, standing | recent, shelf, scratch, places.write, keep)
            ledger, redone = pipeline.run(intake, recent, stale)
            if stale is not None:
                with runner.stage("write"):
                    for unchanged in places_without(earlier, schema, np.append(redone, stale)):
                        places.write(unchanged)
        with runner.stage("write"):
            with _result(job, folder, LINKS) as links:
                for start in range(0, len(ledger.records) + 1, LINKS_AT_ONCE):
                    links.write(links_of(ledger, ledger.records.slice(start, LINKS_AT_ONCE)))
            with _result(job, folder, REVIEW) as review:
                review.write(review_of(ledger, Rulings() if run else marked))
            warn_of_strays(recent, ledger)
            counts = _counts(ledger) | (intake.counts() if run else {})
            if run:
                run.commit(ledger, recent, job.model and Path(job.model).read_text(), _stamp(folder / PLACES))
    return counts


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
def _catalog_run(location: str, settings: Settings) -> Iterator["PlacesRun"]:
    from gpumatch.catalog import open_catalog
    from gpumatch.catalog.places_run import PlacesRun

    with open_catalog(location) as catalog:
        run = PlacesRun(catalog, settings)
        try:
            yield run
        finally:
            run.abandon()


def _result(job: Job, folder: Path, name: str) -> AbstractContextManager[Output]:
    return open_file(str(Path(job.output, name)), str(folder.absolute() / name), ResultWriter)


def _stamp(path: Path) -> str:
    return Location(path.name, str(path)).version()


def _read_marks(paths: Sequence[str]) -> Rulings:
    marked = Rulings()
    for path in paths:
        with open_inputs([path]) as inputs:
            batches: list[pa.Table] = [batch for piece in inputs.pieces for batch in piece.batches()]
            marked |= read_rulings(path, [inputs.schema.empty_table(), *batches])
    return marked


def _counts(ledger: Ledger) -> dict[str, int]:
    records = ledger.records
    return {
        "records": len(records),
        "places": int(starts_run(np.sort(to_numpy(records["place"]))).sum()),
        "pairs_for_review": len(ledger.doubts),
        "bad_phones": pc.sum(records["bad_phone"], min_count=0).as_py(),
        "bad_coordinates": pc.sum(records["bad_coordinates"], min_count=0).as_py(),
    }
