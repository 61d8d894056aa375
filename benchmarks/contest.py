"""Tools side by side: each run is a process of its own, with equal threads and a time limit."""

import shutil
import sys
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from benchmarks.harness import Row, run
from benchmarks.stopwatch import STOPPED

MISSING, SKIPPED = "not installed", "skipped: would pass the time limit"
MODULES = {"scikit-learn": "sklearn", "Splink": "splink", "regex and string_grouper": "string_grouper"}
LIST_MODULES = "import pkgutil; print(*(module.name for module in pkgutil.iter_modules()))"
LEAST_TO_PROJECT = 0.2
"""A run of fewer seconds is mostly overhead, and says little about a larger one."""


@dataclass(frozen=True)
class Cost:
    """Without figures, the note says why."""

    seconds: float | None = None
    cpu_seconds: float | None = None
    peak_gb: float | None = None
    """Of the largest process, with its interpreter, libraries and input."""
    note: str | None = None

    def row(self) -> Row:
        return {"seconds": self.seconds, "CPU seconds": self.cpu_seconds, "peak GB": self.peak_gb, "note": self.note}


def measure(*command: object, limit: float, warm: bool) -> Cost:
    """Return the cost of the work that a command gives to `peers.clock` if `warm`, and else of its whole process."""
    command = (sys.executable, "-m", "benchmarks.stopwatch", "warm" if warm else "whole", limit, *command)
    finished = run(*command)
    if "Compiling kernels" in finished.stderr:  # once per machine, so not part of the cost
        finished = run(*command)
    return Cost(**finished.json())


def is_ours(tool: str) -> bool:
    return tool.startswith("gpumatch")


@dataclass
class Contest:
    peers: str
    """The Python of the peers' environment."""
    folder: Path
    """For scratch files."""
    _last: dict[tuple[str, str], tuple[int, float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not shutil.which(self.peers):
            raise SystemExit(f"There is no {self.peers}. Run `python3 scripts/dev.py peers`, or give --peers.")

    @cached_property
    def _installed(self) -> list[str]:
        return run(self.peers, "-c", LIST_MODULES).stdout.split()

    def has(self, peer: str) -> bool:
        return MODULES.get(peer, peer) in self._installed

    def enter(self, tool: str, script: str, *arguments: object, limit: float, warm: bool = True) -> Cost:
        """Run a script of benchmarks/peers in the tool's environment. cuML comes with gpumatch's `gpu` extra."""
        is_here = is_ours(tool) or tool == "cuML"
        if not is_here and not self.has(tool):
            return Cost(note=MISSING)
        python = sys.executable if is_here else self.peers
        return measure(python, "-m", f"benchmarks.peers.{script}", *arguments, limit=limit, warm=warm)

    def enter_if_in_time(self, tool: str, size: int, script: str, *arguments: object, limit: float) -> Cost:
        """Do as `enter` does, unless a smaller run has shown that the peer would pass the limit."""
        last_size, last_seconds = self._last.get((tool, script), (size, 0))
        if last_seconds >= LEAST_TO_PROJECT and last_seconds * (size / last_size) ** 2 >= limit:
            return Cost(note=SKIPPED)
        cost = self.enter(tool, script, *arguments, limit=limit)
        self._last[tool, script] = size, limit if cost.note == STOPPED else cost.seconds or 0
        return cost
