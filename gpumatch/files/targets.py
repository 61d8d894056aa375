"""Choosing an output by its path, and refusing a bad one before any work is done."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.fs

from gpumatch.errors import OutputError
from gpumatch.files.excel_writer import ExcelWriter
from gpumatch.files.folder import OUR_PART, names_in, open_folder
from gpumatch.files.formats import Format, excel_library, format_of_name, split_suffix
from gpumatch.files.inputs import Inputs
from gpumatch.files.locations import STANDARD_STREAM, canonical, filesystem_of, is_url
from gpumatch.files.output import Output, open_file, open_standard_output, writing
from gpumatch.files.writers import ArrowWriter, CsvWriter, JsonLinesWriter, ParquetWriter, TsvWriter, Writer

TEXT_WRITERS: dict[str, type[Writer]] = {
    ".csv": CsvWriter,
    ".tsv": TsvWriter,
    **dict.fromkeys([".jsonl", ".ndjson"], JsonLinesWriter),
}
WRITERS: dict[str, type[Writer]] = {
    **TEXT_WRITERS,
    **dict.fromkeys([".parquet", ".pq"], ParquetWriter),
    **dict.fromkeys([".arrow", ".feather", ".ipc"], ArrowWriter),
    ".xlsx": ExcelWriter,
}


@contextmanager
def open_output(
    path: str | os.PathLike[str], *, inputs: Inputs | Sequence[Inputs] = (), ours: Collection[str] = ()
) -> Iterator[Output]:
    """Open a file, a folder of Parquet parts, or "-" for CSV on standard output.

    A path that cannot be written, or that would replace one of `inputs`, is refused here, before any work is done.
    In CSV, text in the columns named in `ours` never starts a formula.
    """
    name = os.fspath(path)
    opened: AbstractContextManager[Output]
    if not name:
        raise OutputError("the output's path is empty")
    if name == STANDARD_STREAM:
        opened = open_standard_output(ours)
    else:
        with writing(name):
            target = canonical(name)
            is_folder = name.endswith(("/", os.sep)) or _kind_of(target) == pa.fs.FileType.Directory
            _check_target(name, target, is_folder, [inputs] if isinstance(inputs, Inputs) else inputs)
        opened = open_folder(name, target) if is_folder else open_file(name, target, *_encoding_of(name), ours)
    with opened as output:
        yield output


def _encoding_of(name: str) -> tuple[type[Writer], str | None]:
    suffix, compression = split_suffix(name)
    kind = (TEXT_WRITERS if compression else WRITERS).get(suffix)
    if kind is None:
        raise OutputError(
            f"cannot tell the format of {name}; end it in .csv, .tsv or .jsonl (each also with .gz or .zst), "
            ".parquet, .arrow or .xlsx, or in / for a folder of Parquet files"
        )
    if kind is ExcelWriter:
        excel_library("xlsxwriter")
    return kind, compression


def _check_target(name: str, target: str, is_folder: bool, inputs: Sequence[Inputs]) -> None:
    for location in (location for opened in inputs for location in opened.locations):
        source = canonical(location.path)
        is_local_file = not is_url(source) and not is_url(target) and Path(target).exists()
        is_in_folder = is_folder and source.rpartition("/")[0] == target and OUR_PART.fullmatch(Path(source).name)
        if source == target or is_in_folder or (is_local_file and Path(target).samefile(source)):
            raise OutputError(f"{name} would overwrite the input {location.name}; choose another output")
    if not is_url(target):
        if not Path(target).parent.is_dir():
            raise OutputError(f"cannot write {name}: the folder {Path(target).parent} does not exist")
        if Path(target).exists() and not (Path(target).is_dir() if is_folder else Path(target).is_file()):
            raise OutputError(f"cannot write {name}: it exists, and is not a {'folder' if is_folder else 'file'}")
        if Path(target).exists() and not os.access(target, os.W_OK):
            raise OutputError(f"cannot write {name}: it is read-only")
    if is_folder:
        for other in names_in(target):
            if format_of_name(other) is Format.PARQUET and not OUR_PART.fullmatch(other):
                raise OutputError(f"{name} holds other Parquet files, such as {other}, which would mix with the result")


def _kind_of(path: str) -> pa.fs.FileType:
    filesystem, inner_path = filesystem_of(path)
    return filesystem.get_file_info(inner_path).type
