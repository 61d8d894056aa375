"""What every benchmark shares: options, timing, child processes and the record of a run."""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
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
    """The result, and the median of the seconds that it took."""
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
        """The last line printed."""
        return json.loads(self.stdout.splitlines()[-1])


def run(*command: object) -> Finished:
    """Time a whole process, start-up included."""
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        start = time.perf_counter()
        environment = os.environ | {"OMP_NUM_THREADS": str(THREADS)}
        process = subprocess.Popen(list(map(str, command)), stdout=stdout, stderr=stderr, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        finished = Finished(seconds, usage.ru_maxrss * 1024 / 1e9, stdout.read(), stderr.read())
    if process.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} exited with {process.returncode}:\n{finished.stderr[-3000:]}")
    return finished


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
