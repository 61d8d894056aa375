"""A folder of Parquet parts."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.fs

from gpumatch.files.locations import below, files_in, filesystem_of, is_url
from gpumatch.files.output import Output, Part, draft_name, writing
from gpumatch.files.swap import replace_files

OUR_PART = re.compile(r"gpumatch-part-\d+\.parquet")


class PartitionedOutput(Output):
    """A folder of Parquet files. Either workers write its parts, or `write` makes a part of each table."""

    is_partitioned = True

    def __init__(self, name: str, staging: str) -> None:
        self.name = name
        self._staging = staging
        self._parts_written = 0
        self._empty: pa.Table | None = None

    def part(self, number: int) -> Part:
        return Part(self.name, below(self._staging, f"{number}.staged"))

    def write(self, table: pa.Table) -> None:
        if table.num_rows:
            with self.part(self._parts_written).open() as part:
                part.write(table)
            self._parts_written += 1
        else:
            self._empty = table

    def switch_in(self, folder: str) -> None:
        """Replace the parts of an earlier run, and no other file."""
        if self._empty is not None and not self._numbers():  # readers need a file to learn the columns from
            with self.part(0).open() as part:
                part.write(self._empty)
        numbers = self._numbers()
        width = max(len(str(max(numbers, default=0))), 5)  # so that names sort in row order
        staged = {f"gpumatch-part-{number:0{width}}.parquet": self.part(number).path for number in numbers}
        replace_files(folder, staged, list(filter(OUR_PART.fullmatch, files_in(folder))))

    def _numbers(self) -> list[int]:
        """Return the numbers of the parts. One that was opened but given no table has no bytes, and is left out."""
        filesystem, staging = filesystem_of(self._staging)
        files = filesystem.get_file_info(pa.fs.FileSelector(staging, allow_not_found=True))
        return [int(Path(file.path).stem) for file in files if file.path.endswith(".staged") and file.size]


@contextmanager
def open_folder(name: str, target: str) -> Iterator[Output]:
    """Open a folder of Parquet parts, which replace those of an earlier run if all goes well."""
    filesystem, path = filesystem_of(target)
    is_new = not is_url(target) and not Path(target).exists()
    # A new folder is built aside and appears in one step. One that exists may be a mount, or hold other files.
    folder = f"{Path(target).parent}/{draft_name()}" if is_new else target
    staging = below(folder, draft_name())
    with writing(name):
        filesystem.create_dir(filesystem_of(staging)[1])
    try:
        output = PartitionedOutput(name, staging)
        yield output
        with writing(name):
            output.switch_in(folder)
            if is_new:
                shutil.rmtree(staging)
                filesystem.move(folder, path)
    finally:
        with suppress(OSError):
            filesystem.delete_dir(filesystem_of(folder if is_new else staging)[1])
