"""What every benchmark shares: options, timing, child processes and the record of a run."""

import argparse
import json
import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, TypeVar

Result = TypeVar("Result")
Row = Mapping[str, Any]

THREADS = int(os.environ.get("OMP_NUM_THREADS") or os.cpu_count() or 1)
"""What every contestant gets."""
PEERS = Path(__file__).parent / "peers"
"""Scripts that run in the peers' own environment."""
GPUMATCH = (sys.executable, "-m", "gpumatch")


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--json", type=Path, metavar="PATH", help="also write the results here")
    parser.add_argument(
        "--peers", default=".venv-peers/bin/python", metavar="PYTHON", help="of `python3 scripts/dev.py peers`"
    )
    return parser


def timed(work: Callable[[], Result], repeats: int = 1) -> tuple[Result, float]:
    """Return the work's result, and the median of the seconds that it took."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return result, sorted(seconds)[len(seconds) // 2]


@dataclass(frozen=True)
class Finished:
    seconds: float
    peak_gb: float
    """Of the largest single process."""
    stdout: str
    stderr: str

    def json(self) -> Any:
        """Return the last line that was printed, read as JSON."""
        return json.loads(self.stdout.splitlines()[-1])


# A process's peak memory starts at its parent's, so a small one stands between.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(f"\\n{time.perf_counter() - start} {usage.ru_maxrss * 1024 / 1e9}", end="", file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def run(*command: object) -> Finished:
    """Time a whole process, start-up included."""
    words, environment = list(map(str, command)), os.environ | {"OMP_NUM_THREADS": str(THREADS)}
    done = subprocess.run([sys.executable, "-Sc", _LAUNCHER, *words], capture_output=True, text=True, env=environment)
    stderr, _, figures = done.stderr.rpartition("\n")
    if done.returncode:
        raise RuntimeError(f"{' '.join(words)} exited with {done.returncode}:\n{stderr[-3000:]}")
    seconds, peak_gb = map(float, figures.split())
    return Finished(seconds, peak_gb, done.stdout, stderr)


def publish(rows: Sequence[Row], path: Path | None) -> None:
    """Print a Markdown table, and save the rows with a note of the machine."""
    columns = list(dict.fromkeys(column for row in rows for column in row))
    for cells in (columns, ["---"] * len(columns), *([_cell(row.get(column)) for column in columns] for row in rows)):
        print(f"| {' | '.join(cells)} |")
    if path:
        machine = {"processor": _processor(), "threads": THREADS, "python": platform.python_version()}
        path.write_text(json.dumps({"date": str(date.today()), **machine, "results": rows}, indent=1) + "\n")


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return "" if value is None else f"{value:,}" if type(value) is int else str(value)


def _processor() -> str:
    from llvmlite.binding import get_host_cpu_name

    return f"{platform.machine()} {get_host_cpu_name()}"
