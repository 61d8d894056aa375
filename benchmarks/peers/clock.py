"""The one clock for work inside a process, in either environment."""

import json
import os
import signal
import time
from collections.abc import Callable
from statistics import median
from typing import TypeVar

Result = TypeVar("Result")

LIMIT_VARIABLE = "BENCHMARK_WARM_LIMIT"
WARM_UP_ROWS = 500
ENOUGH_SECONDS = 0.5


def clock(work: Callable[[], Result], warm_up: Callable[[], object], most_runs: int = 15) -> Result:
    """Print the median seconds of warm runs. Where the whole process is being timed instead, just do the work."""
    if LIMIT_VARIABLE not in os.environ:
        return work()
    warm_up()
    seconds: list[float] = []
    cpu_seconds: list[float] = []
    while sum(seconds) < ENOUGH_SECONDS and len(seconds) < most_runs:
        signal.setitimer(signal.ITIMER_REAL, float(os.environ[LIMIT_VARIABLE]))  # ends the process, even in native code
        start, cpu_start = time.perf_counter(), time.process_time()
        result = work()
        seconds.append(time.perf_counter() - start)
        cpu_seconds.append(time.process_time() - cpu_start)
    signal.setitimer(signal.ITIMER_REAL, 0)
    print(json.dumps({"seconds": median(seconds), "cpu_seconds": median(cpu_seconds)}))
    return result
