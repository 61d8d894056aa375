"""Outputs that appear whole or not at all."""

import os
import re
import secrets
import shutil
import sys
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.fs

from gpumatch.errors import GpumatchError, OutputError
from gpumatch.files.excel_writer import ExcelWriter
from gpumatch.files.formats import Format, excel_library, format_of_name, split_suffix
from gpumatch.files.inputs import Inputs
from gpumatch.files.locations import STANDARD_STREAM, canonical, filesystem_of, is_url, reason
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
_OUR_PART = re.compile(r"gpumatch-part-\d+\.parquet")


class Output:
    """Takes tables in order, and encodes each on another thread while the caller makes the next."""

    def __init__(self, name: str, sink: pa.NativeFile, kind: type[Writer], ours: Collection[str]) -> None:
        self.name = name
        self._sink, self._kind, self._ours = sink, kind, ours
        self._writer: Writer | None = None
        self._thread = ThreadPoolExecutor(1, "gpumatch-output")
        self._pending: Future[None] | None = None

    def write(self, table: pa.Table) -> None:
        """The first table, which may be empty, fixes the columns. An error may come from the table before."""
        self._wait()
        with _writing(self.name):
            self._writer = self._writer or self._kind(self._sink, table.schema, self._ours)
        self._pending = self._thread.submit(self._writer.write, table)

    def _wait(self) -> None:
        with _writing(self.name):
            if self._pending:
                self._pending.result()

    @contextmanager
    def _finishing(self) -> Iterator["Output"]:
        try:
            with self._thread:
                yield self
                self._wait()
            with _writing(self.name):
                if self._writer:
                    self._writer.finish()
        except BaseException:
            if self._writer:
                self._writer.abandon()
            raise


@dataclass(frozen=True)
class Part:
    """One file of a partitioned output. Any process that sees the folder can write it, also a second time."""

    name: str
    path: str
    """Where the finished part belongs, for a writer of its own such as cuDF."""

    def open(self) -> AbstractContextManager[Output]:
        return _open_file(self.name, self.path, ParquetWriter)


class PartitionedOutput(Output):
    """A folder of Parquet files. Either workers write its parts, or `write` makes a part of each table."""

    def __init__(self, name: str, staging: str) -> None:
        self.name = name
        self._staging = staging
        self._parts_written = 0
        self._empty: pa.Table | None = None

    def part(self, number: int) -> Part:
        return Part(self.name, f"{self._staging}/{number}.staged")

    def write(self, table: pa.Table) -> None:
        if table.num_rows:
            with self.part(self._parts_written).open() as part:
                part.write(table)
            self._parts_written += 1
        else:
            self._empty = table

    def _switch_in(self, folder: str) -> None:
        filesystem, staging = filesystem_of(self._staging)
        _, target = filesystem_of(folder)
        if self._empty is not None and not _names_in(self._staging):  # readers need a file to learn the columns from
            with self.part(0).open() as part:
                part.write(self._empty)
        numbers = [int(name.removesuffix(".staged")) for name in _names_in(self._staging) if name.endswith(".staged")]
        width = max(len(str(max(numbers, default=0))), 5)  # so that names sort in row order
        moves = [
            (f"{target}/{name}", f"{staging}/{name}.old") for name in _names_in(folder) if _OUR_PART.fullmatch(name)
        ]
        moves += [(f"{staging}/{n}.staged", f"{target}/gpumatch-part-{n:0{width}}.parquet") for n in numbers]
        with ExitStack() as undo:
            for source, destination in moves:
                filesystem.move(source, destination)
                undo.callback(filesystem.move, destination, source)
            undo.pop_all()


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
        opened = _open_standard_output(ours)
    else:
        with _writing(name):
            target = canonical(name)
            is_folder = name.endswith(("/", os.sep)) or _kind_of(target) == pa.fs.FileType.Directory
            _check_target(name, target, is_folder, [inputs] if isinstance(inputs, Inputs) else inputs)
        opened = _open_folder(name, target) if is_folder else _open_file(name, target, *_encoding_of(name), ours)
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
        is_in_folder = is_folder and source.rpartition("/")[0] == target and _OUR_PART.fullmatch(Path(source).name)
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
        for other in _names_in(target):
            if format_of_name(other) is Format.PARQUET and not _OUR_PART.fullmatch(other):
                raise OutputError(f"{name} holds other Parquet files, such as {other}, which would mix with the result")


@contextmanager
def _open_standard_output(ours: Collection[str]) -> Iterator[Output]:
    sink = pa.PythonFile(_Unclosed(), mode="w")
    with Output("standard output", sink, CsvWriter, ours)._finishing() as output:
        yield output


class _Unclosed:
    """Standard output, safe from a sink that closes what it wraps."""

    closed = False

    def write(self, data: bytes) -> None:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()

    def close(self) -> None:
        pass


@contextmanager
def _open_file(
    name: str, target: str, kind: type[Writer], compression: str | None = None, ours: Collection[str] = ()
) -> Iterator[Output]:
    filesystem, path = filesystem_of(target)
    draft = f"{path.rpartition('/')[0]}/{_draft_name()}"
    with _writing(name):
        sink = filesystem.open_output_stream(draft, compression=compression)
    try:
        if not is_url(target):
            with suppress(OSError):  # a private file stays private
                shutil.copymode(path, draft)
        with Output(name, sink, kind, ours)._finishing() as output:
            yield output
        with _writing(name):
            sink.close()
            filesystem.move(draft, path)
    except BaseException:
        with suppress(OSError):
            sink.close()
        with suppress(OSError):
            filesystem.delete_file(draft)
        raise


@contextmanager
def _open_folder(name: str, target: str) -> Iterator[Output]:
    filesystem, path = filesystem_of(target)
    is_new = not is_url(target) and not Path(target).exists()
    # A new folder is built aside and appears in one step. One that exists may be a mount, or hold other files.
    folder = f"{Path(target).parent}/{_draft_name()}" if is_new else target
    staging = f"{folder}/{_draft_name()}"
    with _writing(name):
        filesystem.create_dir(filesystem_of(staging)[1])
    try:
        output = PartitionedOutput(name, staging)
        yield output
        with _writing(name):
            output._switch_in(folder)
            if is_new:
                shutil.rmtree(staging)
                filesystem.move(folder, path)
    finally:
        with suppress(OSError):
            filesystem.delete_dir(filesystem_of(folder if is_new else staging)[1])


def _draft_name() -> str:
    return f".gpumatch-{secrets.token_hex(6)}.partial"


def _kind_of(path: str) -> pa.fs.FileType:
    filesystem, inner_path = filesystem_of(path)
    return filesystem.get_file_info(inner_path).type


def _names_in(folder: str) -> list[str]:
    filesystem, path = filesystem_of(folder)
    return [Path(file.path).name for file in filesystem.get_file_info(pa.fs.FileSelector(path, allow_not_found=True))]


@contextmanager
def _writing(name: str) -> Iterator[None]:
    try:
        yield
    except (GpumatchError, MemoryError, BrokenPipeError):
        raise
    except Exception as error:
        raise OutputError(f"cannot write {name}: {reason(error)}") from error
