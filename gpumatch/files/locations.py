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
from fnmatch import fnmatchcase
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
    found_by: str = ""
    """The folder or glob that it was found by, if it was not named itself."""

    def open(self) -> pa.NativeFile:
        if not is_url(self.path):
            return pa.OSFile(self.path)
        filesystem, path = _fsspec(self.path)
        file = filesystem.open(path, "rb")
        file.archive = filesystem  # one closes when nothing refers to it
        return pa.PythonFile(file, "r")

    def stream(self) -> pa.NativeFile:
        """Open the content from its start, decompressed."""
        file = self.open()
        compression = COMPRESSION_BY_START.get(file.read(3))
        file.seek(0)
        return pa.CompressedInputStream(file, compression) if compression else file

    def head(self, size: int) -> bytes:
        with self.stream() as stream:
            return bytes(stream.read(size))

    def version(self) -> str:
        """Return text that changes when the content does."""
        if is_url(self.path):
            filesystem, path = _fsspec(self.path)
            filesystem.invalidate_cache(path)
            return str(filesystem.ukey(path))
        status = Path(self.path).stat()
        return f"{status.st_size} {status.st_mtime_ns} {status.st_ino}"


def is_url(path: str) -> bool:
    return re.match(r"(\w+::)*[A-Za-z][\w+.-]+://", path) is not None


def filesystem_of(path: str) -> tuple[pa.fs.FileSystem, str]:
    """Return the file system that holds a path or URL, and the path within it."""
    if not is_url(path):
        return pa.fs.LocalFileSystem(), path
    filesystem, inner_path = _fsspec(path)
    return pa.fs.PyFileSystem(pa.fs.FSSpecHandler(filesystem)), inner_path


def kind_of(path: str) -> pa.fs.FileType:
    filesystem, inner_path = filesystem_of(path)
    return filesystem.get_file_info(inner_path).type


def exists(path: str) -> bool:
    return bool(kind_of(path) != pa.fs.FileType.NotFound)


def below(folder: str, name: str) -> str:
    """Return the path or URL of a file in a folder."""
    own, archives = _split_chain(folder)
    return f"{own}{'' if own.endswith('/') else '/'}{name}{archives}"


def _split_chain(path: str) -> tuple[str, str]:
    """Split zip://t.csv::file:///a.zip into the URL of the file itself, and what follows to say what holds it."""
    own = re.match(r".*?://.*?(?=::\w+://)", path) if is_url(path) else None
    return (own[0], path[own.end() :]) if own else (path, "")


def files_in(folder: str, recursive: bool = False) -> list[str]:
    """Return the files' paths below the folder, which need not exist."""
    filesystem, path = filesystem_of(folder)
    found = filesystem.get_file_info(pa.fs.FileSelector(path, allow_not_found=True, recursive=recursive))
    return [os.path.relpath(f"/{file.path}", f"/{path}") for file in found if file.is_file]


def canonical(path: str) -> str:
    """Return one spelling for all the names of a file, symbolic links included. Only a local one can be opened."""
    if is_url(path):
        filesystem, inner_path = _fsspec(path)
        if not getattr(filesystem, "local_file", False):
            host = getattr(filesystem, "host", "")
            return f"{filesystem.unstrip_protocol(host + inner_path).rstrip('/')}{_split_chain(path)[1]}"
        path = inner_path
    return os.path.realpath(Path(path).expanduser())


def to_open(path: str) -> str:
    """Return a local file's real path, and any other URL as it is, since it may name a host or a password."""
    return path if is_url(resolved := canonical(path)) else resolved


def shown(path: str) -> str:
    """Return a path as messages give it: without a password, and ending in the file's own name."""
    own, archives = _split_chain(re.sub(r"(://[^/:@]*):[^/]*@", r"\1@", path))
    return f"{archives.removeprefix('::')}/{own.partition('://')[2].lstrip('/')}" if archives else own


def reason(error: Exception) -> str:
    """Return a library's error as part of a one-line message."""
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
        raise InputError(f"cannot read {shown(name)}: {reason(error)}") from error


def locate(path: str, cleanup: ExitStack) -> list[InputFile]:
    """Return the files that a path stands for, in row order. Pipes are copied to files that `cleanup` removes."""
    if not path:
        raise InputError("an input's path is empty")
    if path == STANDARD_STREAM:
        if sys.stdin.isatty():
            raise InputError("nothing is piped to standard input")
        return [_spool("standard input", sys.stdin.buffer, cleanup)]
    if Path(path).is_fifo():
        return [_spool(path, cleanup.enter_context(Path(path).open("rb")), cleanup)]
    root, matches = _matches(path)
    files: dict[str, str] = {}  # ** matches a folder and its files
    for match in (match for match in matches if not _HIDDEN.search(_within(root, match))):
        if kind_of(match) == pa.fs.FileType.Directory:
            files |= dict.fromkeys(_tables_in(match), match)
        else:
            files.setdefault(match, "" if match == root else path)
    if not files:
        raise InputError(f"{shown(path)}: no such file or folder")
    return [
        InputFile(
            shown(file),
            file if is_url(file) else str(Path(file).absolute()),
            _partition(_within(root, file)),
            files[file],
        )
        for file in sorted(files, key=_natural_order)
    ]


def _within(root: str, path: str) -> str:
    return _split_chain(path)[0].removeprefix(_split_chain(root)[0])


def _matches(pattern: str) -> tuple[str, list[str]]:
    """Return the part of a path before any wildcard, and the paths that it matches."""
    pattern = to_open(pattern) if is_url(pattern) else str(Path(pattern).expanduser())
    if exists(pattern):
        return pattern, [pattern]
    own, archives = _split_chain(pattern)
    root = "".join(re.split(r"[*?\[]", own)[0].rpartition("/")[:2])
    if not is_url(pattern):
        return root, glob.glob(pattern, recursive=True)  # noqa: PTH207
    filesystem, path = _fsspec(pattern)
    folder = _fsspec(root + archives)[1]
    return root, [below(root + archives, match.removeprefix(folder).lstrip("/")) for match in filesystem.glob(path)]


def would_find(found_by: str, path: str, is_folder: bool) -> bool:
    """Tell whether a later run on an input folder or glob would read what is written to a path."""
    pattern, path = canonical(found_by), canonical(path)
    if is_folder:
        path = f"{path}/gpumatch-part-00000.parquet"
    if path.startswith(f"{pattern}/"):
        return format_of_name(path) is not None and not _HIDDEN.search(path.removeprefix(pattern))
    # A * stays within one folder, and a ** does not.
    fits_depth = "**" in pattern or path.count("/") == pattern.count("/")
    return fits_depth and fnmatchcase(path, pattern.replace("**/", "*")) and not _HIDDEN.match(Path(path).name)


def _tables_in(folder: str) -> list[str]:
    """Return the files to read in a folder. Lists count only where there are no tables, as a README.txt is none."""
    visible = [file for file in files_in(folder, recursive=True) if not _HIDDEN.search(file)]
    tables = [file for file in visible if format_of_name(file) not in {None, Format.LIST}]
    chosen = tables or [file for file in visible if format_of_name(file) or not Path(file).suffix]
    if not chosen:
        raise InputError(f"{shown(folder)} holds no files to read")
    if left_out := sorted(set(visible) - set(chosen)):
        logger.warning("%s: left out %d file(s) that are not tables, such as %s", folder, len(left_out), left_out[0])
    return [below(folder, file) for file in chosen]


def _partition(path: str) -> tuple[tuple[str, str | None], ...]:
    pairs = re.findall(r"([^/=]+)=([^/]*)/", path)
    return tuple((key, None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)) for key, value in pairs)


def _natural_order(path: str) -> list[str | int]:
    """Return a sort key that puts part.2 before part.10."""
    return [int(run) if index % 2 else run for index, run in enumerate(re.split(r"([0-9]+)", path))]


def _spool(name: str, source: IO[bytes], cleanup: ExitStack) -> InputFile:
    """Copy a pipe to a file, because rows are read twice."""
    copy = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="gpumatch-")), "input")
    with copy.open("wb") as sink:
        shutil.copyfileobj(source, sink)
    return InputFile(name, str(copy))


def _fsspec(url: str) -> tuple[Any, str]:
    try:
        import fsspec.core

        filesystem, path = fsspec.core.url_to_fs(url)
    except (ImportError, ValueError) as error:
        raise InputError(
            f"{shown(url)}: URLs need fsspec and its package for the protocol ({reason(error)})"
        ) from error
    return filesystem, path
