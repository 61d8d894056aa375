"""Compiling a job's kernels on the other cores during its first run.

numba compiles one kernel at a time, when it is first launched. Given a list of a job's kernels and their arguments'
types, helper processes fill the cache from the end of the list while the job works through it from the start. The list
is only a hint: a kernel that it lacks, or has wrong, is compiled when it is launched.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from gpumatch.compute.threads import thread_count
from gpumatch_kernels.binding import Kernel
from gpumatch_kernels.cpu import loader
from gpumatch_kernels.cpu.machine import Kinds

MOST_HELPERS = 5
"""Each takes half a gigabyte, and with more the largest kernel would set the pace."""


@contextmanager
def compiling_ahead(listed: Path) -> Iterator[None]:
    """Have helpers compile the listed kernels meanwhile, if this process has just had to compile its first ones."""
    is_first_run = loader.has_compiled() and listed not in _started
    helpers = min(thread_count() - 1, MOST_HELPERS) if is_first_run else 0
    with ExitStack() as running:
        for number in range(helpers):
            _started.add(listed)
            command = [sys.executable, "-Pm", __name__, str(listed), str(number), str(helpers)]
            with suppress(OSError):
                helper = subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
                running.enter_context(helper)
                running.callback(helper.kill)
        yield


_started: set[Path] = set()


def describe_launch(kernel: Kernel, kinds: Kinds) -> str:
    """Return a line of a list."""
    return json.dumps([_name_of(kernel), _spelled(kinds)], separators=(",", ":"))


def compile_listed(lines: list[str]) -> None:
    """Put the machine code for some lines of a list in the cache."""
    for name, spelled in map(json.loads, lines):
        with suppress(Exception):  # the line is out of date
            loader.cached_object_code(resolve_name(name), _kinds_of(spelled))


def _name_of(definition: Any) -> str:
    return f"{definition.__module__}:{definition.__name__}"


def _spelled(kinds: Kinds) -> list[Any]:
    return [
        [_name_of(kind), _spelled(parts)] if isinstance(kind, type) else [kind.char, parts] for kind, parts in kinds
    ]


def _kinds_of(spelled: list[Any]) -> Kinds:
    return tuple(
        (resolve_name(kind), _kinds_of(parts)) if isinstance(parts, list) else (np.dtype(kind), parts)
        for kind, parts in spelled
    )


if __name__ == "__main__":
    compile_listed(Path(sys.argv[1]).read_text().splitlines()[::-1][int(sys.argv[2]) :: int(sys.argv[3])])
