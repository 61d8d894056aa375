"""Choosing an output by its path, and refusing a bad one before any work is done."""

import os
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.fs

from gpumatch.errors import OutputError
from gpumatch.files.excel_writer import excel_writer
from gpumatch.files.folder import OUR_PART, open_folder
from gpumatch.files.formats import Format, excel_library, format_of_name, split_suffix
from gpumatch.files.inputs import Inputs
from gpumatch.files.locations import STANDARD_STREAM, canonical, files_in, is_url, kind_of, shown, to_open, would_find
from gpumatch.files.output import Output, open_file, open_stream, writing
from gpumatch.files.swap import UNFINISHED
from gpumatch.files.writers import Writer, arrow_writer, csv_writer, json_lines_writer, parquet_writer


@contextmanager
def open_output(
    path: str | os.PathLike[str], *, inputs: Inputs | Sequence[Inputs] = (), ours: Collection[str] = ()
) -> Iterator[Output]:
    """Open a file, a folder of Parquet parts, or "-" for CSV on standard output.

    A path that cannot be written, or that would replace one of `inputs`, is refused here, before any work is done.
    In CSV, text in the columns named in `ours` never starts a formula.
    """
    name = os.fspath(path)
    if not name:
        raise OutputError("the output's path is empty")
    if name == STANDARD_STREAM:
        opened = open_stream("standard output", sys.stdout.buffer, partial(csv_writer, ours=ours))
    else:
        with writing(name):
            target = to_open(name)
            is_folder = name.endswith(("/", os.sep)) or kind_of(target) == pa.fs.FileType.Directory
            name = shown(name) if is_url(name) else name
            _check_target(name, target, is_folder, [inputs] if isinstance(inputs, Inputs) else inputs)
        opened = open_folder(name, target) if is_folder else open_file(name, target, *_encoding_of(name, ours))
    with opened as output:
        yield output


def _encoding_of(name: str, ours: Collection[str]) -> tuple[Writer, str | None]:
    suffix, compression = split_suffix(name)
    match format_of_name(name), compression:
        case Format.CSV, _:
            return partial(csv_writer, ours=ours, separator="\t" if suffix == ".tsv" else ","), compression
        case Format.JSON_LINES, _:
            return json_lines_writer, compression
        case Format.PARQUET, None:
            return parquet_writer, None
        case Format.ARROW, None if suffix != ".arrows":
            return arrow_writer, None
        case Format.EXCEL, None if suffix == ".xlsx":
            excel_library("xlsxwriter")
            return excel_writer, None
    raise OutputError(
        f"cannot tell the format of {name}; end it in .csv, .tsv or .jsonl (each also with .gz or .zst), "
        ".parquet, .arrow or .xlsx, or in / for a folder of Parquet files"
    )


def refuse_inside_inputs(name: str, target: str, is_folder: bool, inputs: Sequence[Inputs]) -> None:
    """Refuse an output that the same command would read as an input the next time."""
    for found_by in {location.found_by for opened in inputs for location in opened.locations} - {""}:
        if would_find(found_by, target, is_folder):
            problem = f"{name} lies among the inputs in {shown(found_by)}, so the next run would read it too"
            raise OutputError(f"{problem}; write it somewhere else")


def _check_target(name: str, target: str, is_folder: bool, inputs: Sequence[Inputs]) -> None:
    same = canonical(target)
    for location in (location for opened in inputs for location in opened.locations):
        source = canonical(location.path)
        is_local_file = not is_url(source) and not is_url(target) and Path(target).exists()
        is_in_folder = is_folder and source.rpartition("/")[0] == same and OUR_PART.fullmatch(Path(source).name)
        if source == same or is_in_folder or (is_local_file and Path(target).samefile(source)):
            raise OutputError(f"{name} would overwrite the input {location.name}; choose another output")
    refuse_inside_inputs(name, target, is_folder, inputs)
    if not is_url(target):
        if not Path(target).parent.is_dir():
            raise OutputError(f"cannot write {name}: the folder {Path(target).parent} does not exist")
        if Path(target).exists() and not (Path(target).is_dir() if is_folder else Path(target).is_file()):
            raise OutputError(f"cannot write {name}: it exists, and is not a {'folder' if is_folder else 'file'}")
        if Path(target).exists() and not os.access(target, os.W_OK):
            raise OutputError(f"cannot write {name}: it is read-only")
    if is_folder:
        for other in files_in(target):
            if format_of_name(other) is Format.PARQUET and not OUR_PART.fullmatch(other) and other != UNFINISHED:
                raise OutputError(f"{name} holds other Parquet files, such as {other}, which would mix with the result")
