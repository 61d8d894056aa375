"""How much of a job's time would stay on the host of a GPU with RAPIDS. It needs no GPU.

    python -m benchmarks.host_share [NAMES.parquet] [--distinct N] [--names N]

`standardize` resolves generated distinct descriptors, from their counts in Arrow to their answers in Arrow. `match` is
a self-join of NAMES' `name` column, such as GLEIF's, from the names to the pairs in Arrow. Reading and writing files is
left out. Each job runs on one thread of the CPU, and again on the tests' stand-in for a GPU. The share is the host's
time in the second run over the whole time of the first.

The device's time is that inside kernels, the stand-in's array operations and its string operations. All else is the
host's, with estimates of what a real launch, array operation and copy cost it. The share is therefore a model, and
says nothing of how fast a GPU would do its part. The last line printed is the two shares as JSON.
"""

import cProfile
import json
import pstats
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import Row, argument_parser, publish
from benchmarks.in_memory import WARM_UP_ROWS, Job, generated_counts, match, standardize
from gpumatch.compute.partitions import Runner
from tests.gpu import stand_in_pylibcudf
from tests.gpu.stand_ins import USAGE, StandInGpu, host_clock

SECONDS_PER_LAUNCH = 5e-4
SECONDS_PER_OPERATION = 2e-5
BYTES_PER_SECOND = 10e9
"""Estimates for numba-cuda, for CuPy, and for copies from or to memory that is not pinned."""
LINES_SHOWN = 8


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def measure(name: str, job: Job, rows: pa.Table, lists_functions: bool) -> tuple[float, list[Row]]:
    """Return a job's host share, and lines that say what it is made of."""
    on_cpu, on_gpu = Runner(), Runner(StandInGpu(libraries=("cudf",), bytes_per_tile=1 << 30))
    for runner in (on_cpu, on_gpu):
        job(rows[:WARM_UP_ROWS], runner)
    whole = cpu_seconds(partial(job, rows, on_cpu))
    USAGE.clear()
    measured = cpu_seconds(partial(job, rows, on_gpu)) - USAGE.seconds
    copied = USAGE.bytes_to_device + USAGE.bytes_to_host.total()
    on_host = {
        "measured on the host": measured,
        f"{USAGE.launches:,} launches (estimated)": USAGE.launches * SECONDS_PER_LAUNCH,
        f"{USAGE.calls - USAGE.launches:,} array operations (estimated)": USAGE.calls * SECONDS_PER_OPERATION,
        "copies (estimated)": copied / BYTES_PER_SECOND,
    }
    share = sum(on_host.values()) / whole
    lines: list[Row] = [{"what": f"{name}, {len(rows):,} names, on one thread", "seconds": whole, "share": share}]
    lines += [{"what": f"- {what}", "seconds": seconds, "share": seconds / whole} for what, seconds in on_host.items()]
    lines += [{"what": "- to the device", "MB": USAGE.bytes_to_device / 1e6}]
    for source, size in USAGE.bytes_to_host.most_common(LINES_SHOWN):
        lines.append({"what": f"- to the host, in {source}", "MB": size / 1e6})
    if lists_functions:
        lines += [{"what": f"- on the host, {where}", "seconds": s} for where, s in _host_work(job, rows, on_gpu)]
    return share, lines


def _host_work(job: Job, rows: pa.Table, runner: Runner) -> list[tuple[str, float]]:
    """Return the functions with the most time of their own outside the stand-in, and who calls them."""
    profile = cProfile.Profile(host_clock)
    profile.runcall(job, rows, runner)
    functions = pstats.Stats(profile).stats  # type: ignore[attr-defined]
    slowest = sorted(functions, key=lambda function: -functions[function][2])[: 2 * LINES_SHOWN]

    def named(function: tuple[str, int, str]) -> str:
        return f"{Path(function[0]).stem}:{function[2]}".removeprefix("~:")

    def chief_caller(function: Any) -> str:
        callers = functions[function][4]
        return named(max(callers, key=lambda caller: callers[caller][2])) if callers else "the stand-in"

    return [(f"{named(function)} from {chief_caller(function)}", functions[function][2]) for function in slowest]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("path", metavar="NAMES", type=Path, nargs="?", help="without it, generated names are matched")
    parser.add_argument("--distinct", type=int, default=1_000_000, help="how many descriptors to resolve")
    parser.add_argument("--names", type=int, default=400_000, help="the most names to match")
    parser.add_argument("--no-functions", action="store_true", help="skip the run that lists the host's functions")
    options = parser.parse_args()
    pa.set_cpu_count(1)
    sys.modules["pylibcudf"] = stand_in_pylibcudf

    counts = generated_counts(options.distinct)
    names = counts.select(["descriptor"]) if options.path is None else pq.read_table(options.path, columns=["name"])
    jobs: dict[str, tuple[Job, pa.Table]] = {
        "standardize": (standardize, counts),
        "match": (match, names[: options.names]),
    }
    results = {name: measure(name, job, rows, not options.no_functions) for name, (job, rows) in jobs.items()}
    publish([line for _, lines in results.values() for line in lines], options.json)
    print(json.dumps({name: round(share, 4) for name, (share, _) in results.items()}))


if __name__ == "__main__":
    main()
