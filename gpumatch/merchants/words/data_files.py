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
    """It holds the text of users' files, so that it can travel to workers and tell when one has changed."""

    added: tuple[tuple[str, str], ...] = ()
    """Each file's path and text."""

    @staticmethod
    def with_folder(folder: str | Path | None) -> "DataFiles":
        if folder is None:
            return DataFiles()
        known = sorted(path.name for path in SHIPPED.glob("*.txt"))
        paths = sorted(Path(folder).glob("*.txt"))
        if not paths or any(path.name not in known for path in paths):
            raise InputError(f"{folder} must hold word lists with these names only: {', '.join(known)}")
        return DataFiles(tuple((str(path), read_text(path)) for path in paths))

    def texts(self, name: str) -> list[tuple[str, str]]:
        """The path and text of each file with this name, the user's first."""
        added = [(path, text) for path, text in self.added if Path(path).name == name]
        return [*added, (name, read_text(SHIPPED / name))]

    def columns(self, name: str, count: int = 1) -> list[pa.Array]:
        return word_columns([text for _, text in self.texts(name)], count)

    def rows(self, name: str, count: int = 1) -> list[tuple[str, ...]]:
        return list(zip(*(column.to_pylist() for column in self.columns(name, count)), strict=True))


def loaded_once(load: Callable[Arguments, Loaded]) -> Callable[Arguments, Loaded]:
    """A cache of the last few results. Threads that want one at the same time wait, and do not each load it."""
    cached, lock = lru_cache(8)(load), threading.Lock()

    @wraps(load)
    def wait_for(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Loaded:
        with lock:
            return cached(*arguments, **keywords)  # type: ignore[arg-type]

    return wait_for


def read_text(path: str | Path) -> str:
    try:
        return Path(path).read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{path} must be saved as UTF-8") from None


def rule_lines(path: str, text: str) -> Iterator[tuple[str, list[str]]]:
    """Where each rule is, and its parts, which are quoted as in a shell."""
    for number, line in enumerate(text.splitlines(), 1):
        where = f"{path}, line {number}"
        try:
            if parts := shlex.split(line, comments=True):
                yield where, parts
        except ValueError as error:
            raise InputError(f"{where}: {error}") from None


@contextmanager
def blaming(where: str) -> Iterator[None]:
    """A refusal from within says which line it is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
