"""The files of words and rules that ship with the package, and those that users add to them."""

import shlex
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, wraps
from pathlib import Path
from typing import ParamSpec, TypeVar

import pyarrow as pa

from gpumatch.compute.word_lists import word_columns
from gpumatch.errors import InputError

SHIPPED = Path(__file__).parents[1] / "data"
Arguments = ParamSpec("Arguments")
Loaded = TypeVar("Loaded")


@dataclass(frozen=True)
class DataFiles:
    """The shipped files and a user's. It holds the text of the user's, so that it can travel to workers."""

    added: tuple[tuple[str, str], ...] = ()
    """Each file's path and text."""

    @property
    def is_users(self) -> bool:
        """Whether a user has added anything."""
        return bool(self.added)

    @staticmethod
    def with_folder(folder: str | Path | None) -> "DataFiles":
        """Return the shipped files, with those of a user's folder if there is one."""
        if folder is None:
            return DataFiles()
        known = sorted(path.name for path in SHIPPED.glob("*.txt"))
        paths = sorted(Path(folder).glob("*.txt"))
        if not paths or any(path.name not in known for path in paths):
            raise InputError(f"{folder} must hold word lists with these names only: {', '.join(known)}")
        return DataFiles(tuple((str(path), read_text(path)) for path in paths))

    def texts(self, name: str) -> list[tuple[str, str]]:
        """Return the path and text of each file with this name, the user's first."""
        added = [(path, text) for path, text in self.added if Path(path).name == name]
        return [*added, (name, read_text(SHIPPED / name))]

    def columns(self, name: str, count: int = 1) -> list[pa.Array]:
        """Return the first few fields of a list, each as a column."""
        return word_columns([text for _, text in self.texts(name)], count)

    def rows(self, name: str, count: int = 1) -> list[tuple[str, ...]]:
        """Return the first few fields of each of a list's entries."""
        return list(zip(*(column.to_pylist() for column in self.columns(name, count)), strict=True))


def loaded_once(load: Callable[Arguments, Loaded]) -> Callable[Arguments, Loaded]:
    """Return `load` with a cache of its last few results. Threads that want one at once do not each load it."""
    cached, lock = lru_cache(8)(load), threading.Lock()

    @wraps(load)
    def wait_for(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Loaded:
        with lock:
            return cached(*arguments, **keywords)  # type: ignore[arg-type]

    return wait_for


def read_text(path: str | Path) -> str:
    """Return a UTF-8 file's text, or refuse the file with the reason."""
    try:
        return Path(path).read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{path} must be saved as UTF-8") from None


def rule_lines(path: str, text: str) -> Iterator[tuple[str, list[str]]]:
    """Yield where each rule is, and its parts, which are quoted as in a shell."""
    for number, line in enumerate(text.splitlines(), 1):
        where = f"{path}, line {number}"
        try:
            if parts := shlex.split(line, comments=True):
                yield where, parts
        except ValueError as error:
            raise InputError(f"{where}: {error}") from None


@contextmanager
def blaming(where: str) -> Iterator[None]:
    """Have any refusal from within say which line it is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
