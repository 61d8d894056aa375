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
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.fs

from gpumatch.errors import GpumatchError, InputError
from gpumatch.files.formats import COMPRESSION_BY_MAGIC, Format, by_magic, format_of_name

logger = logging.getLogger(__name__)

STANDARD_STREAM = "-"

_HIDDEN = re.compile(r"(^|/)([._]|~\$)")  # also markers such as _SUCCESS, and Excel's locks


@dataclass(frozen=True)
class Location:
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
        compression = by_magic(COMPRESSION_BY_MAGIC, file.read(4))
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


def locate(path: str, cleanup: ExitStack) -> list[Location]:
    """The files that a path stands for, in row order. Pipes are copied to files that `cleanup` removes."""
    if not path:
        raise InputError("an input's path is empty")
    if path == STANDARD_STREAM:
        if sys.stdin.isatty():
            raise InputError("nothing is piped to standard input")
        return [_spool("standard input", sys.stdin.buffer, cleanup)]
    store = _UrlStore(path) if is_url(path) else _LocalStore(path)
    if store.is_pipe():
        return [_spool(path, cleanup.enter_context(Path(path).open("rb")), cleanup)]
    locations = []
    for match in sorted(store.matches(), key=_natural_order):
        if match != store.path and _HIDDEN.search(match.removeprefix(_before_wildcard(store.path, match))):
            continue
        if store.is_folder(match):
            locations += _in_folder(store, match)
        else:
            locations.append(store.location(match, _partition(match, below=_before_wildcard(store.path, match))))
    if not locations:
        raise InputError(f"{path}: no such file or folder")
    return list({location.path: location for location in locations}.values())  # ** matches a folder and its files


class _LocalStore:
    def __init__(self, path: str) -> None:
        self.path = str(Path(path).expanduser())

    def is_pipe(self) -> bool:
        return Path(self.path).is_fifo()

    def matches(self) -> list[str]:
        return [self.path] if Path(self.path).exists() else glob.glob(self.path, recursive=True)  # noqa: PTH207

    def is_folder(self, path: str) -> bool:
        return Path(path).is_dir()

    def files_below(self, folder: str) -> list[str]:
        selector = pa.fs.FileSelector(str(Path(folder).absolute()), recursive=True)
        found = pa.fs.LocalFileSystem().get_file_info(selector)
        return [os.path.relpath(file.path, folder) for file in found if file.is_file]

    def location(self, path: str, partition: tuple[tuple[str, str | None], ...]) -> Location:
        return Location(path, str(Path(path).absolute()), partition)


class _UrlStore:
    def __init__(self, url: str) -> None:
        self.filesystem, self.path = _fsspec(url)

    def is_pipe(self) -> bool:
        return False

    def matches(self) -> list[str]:
        return [self.path] if self.filesystem.exists(self.path) else list(self.filesystem.glob(self.path))

    def is_folder(self, path: str) -> bool:
        return not self.filesystem.isfile(path)

    def files_below(self, folder: str) -> list[str]:
        return [file.removeprefix(folder).lstrip("/") for file in self.filesystem.find(folder)]

    def location(self, path: str, partition: tuple[tuple[str, str | None], ...]) -> Location:
        url = self.filesystem.unstrip_protocol(path)
        return Location(url, url, partition)


def _in_folder(store: _LocalStore | _UrlStore, folder: str) -> list[Location]:
    """Lists of names count only where there are no tables, because a README.txt is none."""
    visible = [file for file in store.files_below(folder) if not _HIDDEN.search(file)]
    tables = [file for file in visible if format_of_name(file) not in {None, Format.LIST}]
    chosen = tables or [file for file in visible if format_of_name(file) or not Path(file).suffix]
    if not chosen:
        raise InputError(f"{folder} holds no files to read")
    if left_out := sorted(set(visible) - set(chosen)):
        logger.warning("%s: left out %d file(s) that are not tables, such as %s", folder, len(left_out), left_out[0])
    paths = [f"{folder.rstrip('/')}/{file}" for file in sorted(chosen, key=_natural_order)]
    return [store.location(path, _partition(path, below=folder)) for path in paths]


def _before_wildcard(pattern: str, match: str) -> str:
    return match if pattern == match else re.split(r"[*?\[]", pattern)[0].rpartition("/")[0]


def _partition(path: str, below: str) -> tuple[tuple[str, str | None], ...]:
    pairs = re.findall(r"([^/=]+)=([^/]*)/", path.removeprefix(below))
    return tuple((key, None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)) for key, value in pairs)


def _natural_order(path: str) -> list[str | int]:
    """Puts part.2 before part.10."""
    return [int(run) if index % 2 else run for index, run in enumerate(re.split(r"([0-9]+)", path))]


def _spool(name: str, source: Any, cleanup: ExitStack) -> Location:
    """Rows are read twice, which a pipe does not allow."""
    copy = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="gpumatch-")), "input")
    with copy.open("wb") as sink:
        shutil.copyfileobj(source, sink)
    return Location(name, str(copy))


def _fsspec(url: str) -> tuple[Any, str]:
    try:
        import fsspec.core

        filesystem, path = fsspec.core.url_to_fs(url)
    except (ImportError, ValueError) as error:
        raise InputError(f"{url}: URLs need fsspec and its package for the protocol ({reason(error)})") from error
    return filesystem, path
