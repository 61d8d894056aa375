"""Where files are: paths, folders, globs, URLs and pipes."""

import glob
import logging
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.fs

from gpumatch.errors import GpumatchError, InputError
from gpumatch.files.formats import COMPRESSION_BY_START, Format, format_of_name

logger = logging.getLogger(__name__)

STANDARD_STREAM = "-"

_HIDDEN = re.compile(r"(^|/)([._]|~\$)")  # also markers such as _SUCCESS, and Excel's locks


@dataclass(frozen=True)
class InputFile:
    """One input file."""

    name: str
    """What messages call it."""
    path: str
    """An absolute path or a URL."""
    partition: tuple[tuple[str, str | None], ...] = ()
    """The columns that its folders' names give, as in year=2024/."""

    def open(self) -> pa.NativeFile:
        filesystem, path = filesystem_of(self.path)
        return filesystem.open_input_file(path)

    def stream(self) -> pa.NativeFile:
        """The content from its start, decompressed."""
        file = self.open()
        compression = COMPRESSION_BY_START.get(file.read(3))
        file.seek(0)
        return pa.CompressedInputStream(file, compression) if compression else file

    def head(self, size: int) -> bytes:
        with self.stream() as stream:
            return bytes(stream.read(size))

    def version(self) -> str:
        """Text that changes when the content does."""
        if is_url(self.path):
            filesystem, path = _fsspec(self.path)
            filesystem.invalidate_cache(path)
            return str(filesystem.ukey(path))
        status = Path(self.path).stat()
        return f"{status.st_size} {status.st_mtime_ns} {status.st_ino}"


def is_url(path: str) -> bool:
    return re.match(r"(\w+::)*[A-Za-z][\w+.-]+://", path) is not None


def filesystem_of(path: str) -> tuple[pa.fs.FileSystem, str]:
    if not is_url(path):
        return pa.fs.LocalFileSystem(), path
    filesystem, inner_path = _fsspec(path)
    return pa.fs.PyFileSystem(pa.fs.FSSpecHandler(filesystem)), inner_path


def kind_of(path: str) -> pa.fs.FileType:
    filesystem, inner_path = filesystem_of(path)
    return filesystem.get_file_info(inner_path).type


def files_in(folder: str, recursive: bool = False) -> list[str]:
    """Their paths below the folder, which need not exist."""
    filesystem, path = filesystem_of(folder)
    found = filesystem.get_file_info(pa.fs.FileSelector(path, allow_not_found=True, recursive=recursive))
    return [os.path.relpath(file.path, path) for file in found if file.is_file]


def canonical(path: str) -> str:
    """One spelling for all the names of a file, symbolic links included."""
    if is_url(path):
        filesystem, path = _fsspec(path)
        if not getattr(filesystem, "local_file", False):
            return str(filesystem.unstrip_protocol(path)).rstrip("/")
    return os.path.realpath(Path(path).expanduser())


def reason(error: Exception) -> str:
    """A library's error as part of a one-line message."""
    for cause in (error, *error.args):  # XlsxWriter wraps the system's error
        if isinstance(cause, OSError) and cause.errno:
            return os.strerror(cause.errno).lower()
    return str(error).partition("\n")[0][:300] or type(error).__name__


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn whatever a file system or a parser raises into an error that names the file."""
    try:
        yield
    except (GpumatchError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"cannot read {name}: {reason(error)}") from error


def locate(path: str, cleanup: ExitStack) -> list[InputFile]:
    """The files that a path stands for, in row order. Pipes are copied to files that `cleanup` removes."""
    if not path:
        raise InputError("an input's path is empty")
    if path == STANDARD_STREAM:
        if sys.stdin.isatty():
            raise InputError("nothing is piped to standard input")
        return [_spool("standard input", sys.stdin.buffer, cleanup)]
    if Path(path).is_fifo():
        return [_spool(path, cleanup.enter_context(Path(path).open("rb")), cleanup)]
    root, matches = _matches(path)
    files = set()  # ** matches a folder and its files
    for match in (match for match in matches if not _HIDDEN.search(match.removeprefix(root))):
        files |= set(_tables_in(match) if kind_of(match) == pa.fs.FileType.Directory else [match])
    if not files:
        raise InputError(f"{path}: no such file or folder")
    return [
        InputFile(file, file if is_url(file) else str(Path(file).absolute()), _partition(file.removeprefix(root)))
        for file in sorted(files, key=_natural_order)
    ]


def _matches(pattern: str) -> tuple[str, list[str]]:
    """The part of a path before any wildcard, and the paths that it matches."""
    pattern = canonical(pattern) if is_url(pattern) else str(Path(pattern).expanduser())
    if kind_of(pattern) != pa.fs.FileType.NotFound:
        return pattern, [pattern]
    root = re.split(r"[*?\[]", pattern)[0].rpartition("/")[0]
    if not is_url(pattern):
        return root, glob.glob(pattern, recursive=True)  # noqa: PTH207
    filesystem, path = _fsspec(pattern)
    return root, list(map(filesystem.unstrip_protocol, filesystem.glob(path)))


def _tables_in(folder: str) -> list[str]:
    """Lists of names count only where there are no tables, because a README.txt is none."""
    visible = [file for file in files_in(folder, recursive=True) if not _HIDDEN.search(file)]
    tables = [file for file in visible if format_of_name(file) not in {None, Format.LIST}]
    chosen = tables or [file for file in visible if format_of_name(file) or not Path(file).suffix]
    if not chosen:
        raise InputError(f"{folder} holds no files to read")
    if left_out := sorted(set(visible) - set(chosen)):
        logger.warning("%s: left out %d file(s) that are not tables, such as %s", folder, len(left_out), left_out[0])
    return [f"{folder.rstrip('/')}/{file}" for file in chosen]


def _partition(path: str) -> tuple[tuple[str, str | None], ...]:
    pairs = re.findall(r"([^/=]+)=([^/]*)/", path)
    return tuple((key, None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)) for key, value in pairs)


def _natural_order(path: str) -> list[str | int]:
    """Puts part.2 before part.10."""
    return [int(run) if index % 2 else run for index, run in enumerate(re.split(r"([0-9]+)", path))]


def _spool(name: str, source: IO[bytes], cleanup: ExitStack) -> InputFile:
    """Rows are read twice, which a pipe does not allow."""
    copy = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="gpumatch-")), "input")
    with copy.open("wb") as sink:
        shutil.copyfileobj(source, sink)
    return InputFile(name, str(copy))


def _fsspec(url: str) -> tuple[Any, str]:
    try:
        import fsspec.core

        filesystem, path = fsspec.core.url_to_fs(url)
    except (ImportError, ValueError) as error:
        raise InputError(f"{url}: URLs need fsspec and its package for the protocol ({reason(error)})") from error
    return filesystem, path
