"""Keeping what is built from the shipped lists on disk, so that a command does not build it again.

It lies beside the kernels' machine code. Each file starts with a digest of all that it was built from, and is built
again when any of that has changed. Nothing that holds a user's words is written.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gpumatch.merchants.words.data_files import SHIPPED, Arguments, Loaded, loaded_once
from gpumatch_kernels.binding import PACKAGE as KERNELS
from gpumatch_kernels.cpu import loader

SOURCES = (SHIPPED.parent, SHIPPED.parents[1] / "compute", SHIPPED.parents[1] / "names", KERNELS)
"""The folders whose code and lists the saved things are built from."""


def saved_between_runs(build: Callable[Arguments, Loaded]) -> Callable[Arguments, Loaded]:
    """Return `build` as `loaded_once` would, but with its results also kept on disk unless an argument `is_users`."""

    @wraps(build)
    def load(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Any:
        if any(getattr(argument, "is_users", False) for argument in (*arguments, *keywords.values())):
            return build(*arguments, **keywords)
        name = f"{build.__qualname__}-{_digest([arguments, keywords]).hex()}.pickle"
        for folder in loader.cache_folders():
            with suppress(OSError, EOFError, pickle.UnpicklingError), (folder / name).open("rb") as file:
                if file.read(len(version := _version())) == version:
                    return pickle.load(file)
        built = build(*arguments, **keywords)
        for folder in loader.cache_folders():
            with suppress(OSError):
                _save(built, folder / name)
                break
        return built

    return loaded_once(load)


def _save(built: object, path: Path) -> None:
    """Write a file so that another process finds it whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(f".{os.getpid()}")
    try:
        with unfinished.open("wb") as file:
            file.write(_version())
            pickle.dump(built, file, pickle.HIGHEST_PROTOCOL)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


@cache
def _version() -> bytes:
    """Return a digest of the libraries' versions, and of the size and time of each file among the SOURCES."""
    files = []
    for folder, subfolders, names in (step for source in SOURCES for step in os.walk(source)):
        subfolders[:] = set(subfolders) - {"__pycache__"}
        statuses = [(name, Path(folder, name).stat()) for name in names]
        files += [(name, status.st_size, status.st_mtime_ns) for name, status in statuses]
    return _digest([sys.version, np.__version__, pa.__version__, sorted(files)])


def _digest(value: object) -> bytes:
    return hashlib.sha256(repr(value).encode()).digest()[:8]
