"""The output folder of `gpumatch places`: its three files, and what an earlier run left in them."""

import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from gpumatch.errors import OutputError
from gpumatch.files import Inputs, Output
from gpumatch.files.locations import STANDARD_STREAM, InputFile, canonical, is_url, reading
from gpumatch.files.output import draft_name, open_file, writing
from gpumatch.files.swap import replace_files
from gpumatch.files.targets import refuse_inside_inputs
from gpumatch.places.record_store import LocalRecordStore
from gpumatch.places.results import result_writer

LINKS, PLACES, REVIEW = RESULTS = ("links.parquet", "places.parquet", "review.parquet")


@dataclass(frozen=True)
class ResultFolder:
    path: Path
    staging: Path
    """A hidden folder for scratch files and for the drafts of the results."""

    def scratch_store(self, name: str) -> LocalRecordStore:
        return LocalRecordStore(self.staging / name, str(self.path))

    def open_draft(self, name: str) -> AbstractContextManager[Output]:
        return open_file(str(self.path / name), str(self.staging.absolute() / name), result_writer)

    def read_earlier(self, name: str, columns: list[str]) -> pa.Table | None:
        """Return some columns of the file that an earlier run left, or None if there is none."""
        if not (self.path / name).exists():
            return None
        with reading(str(self.path / name)):
            return pq.ParquetFile(self.path / name).read(columns).select(columns)

    def publish(self) -> None:
        """Put the three drafts in place together."""
        with writing(str(self.path)):
            self.path.mkdir(exist_ok=True)
            old = [name for name in RESULTS if (self.path / name).exists()]
            for name in old:
                shutil.copymode(self.path / name, self.staging / name)
            replace_files(str(self.path), {name: str(self.staging / name) for name in RESULTS}, old)


@contextmanager
def open_result_folder(output: str, inputs: Inputs) -> Iterator[ResultFolder]:
    """Check the output, and make a staging folder that is removed at the end."""
    target = Path(output)
    if not output or output == STANDARD_STREAM or is_url(output) or (target.exists() and not target.is_dir()):
        raise OutputError(f"cannot write {output!r}: the output must be a local folder")
    for location in inputs.locations:
        if canonical(location.path) in (canonical(str(target / name)) for name in RESULTS):
            raise OutputError(f"{output} would overwrite the input {location.name}; choose another output")
    refuse_inside_inputs(output, canonical(str(target / PLACES)), False, [inputs])
    staging = (target if target.exists() else target.absolute().parent) / draft_name()
    with writing(output):
        staging.mkdir(mode=0o700)
    try:
        yield ResultFolder(target, staging)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def stamp_of(path: Path) -> str:
    """Return a text that tells this file from any other that has had its name."""
    return InputFile(path.name, str(path)).version()
