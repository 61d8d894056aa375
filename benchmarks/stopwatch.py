"""Run a command within limits, and print what it cost: warm|whole SECONDS COMMAND...

It is a small process of its own because Linux counts a parent's peak memory into its child's.
"""

import json
import os
import resource
import signal
import subprocess
import sys
import time
from contextlib import suppress

from benchmarks.peers.clock import LIMIT_VARIABLE

WARM_UP_SECONDS = 120
STOPPED = "over the time limit"


def main(timing: str, limit: str, *command: str) -> None:
    is_warm = timing == "warm"
    environment = {**os.environ, LIMIT_VARIABLE: limit} if is_warm else None
    start = time.perf_counter()
    process = subprocess.Popen(command, env=environment, start_new_session=True, stdout=subprocess.PIPE, text=True)
    try:
        output, _ = process.communicate(timeout=float(limit) + WARM_UP_SECONDS * is_warm)
    except subprocess.TimeoutExpired:
        output = None
    finally:
        seconds = time.perf_counter() - start
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # and its workers, or its server
    if process.wait() == -signal.SIGALRM or output is None:
        print(json.dumps({"note": STOPPED}))
    elif process.returncode:
        sys.exit(process.returncode)
    else:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        whole = {"seconds": seconds, "cpu_seconds": usage.ru_utime + usage.ru_stime}
        times = json.loads(output.splitlines()[-1]) if is_warm else whole
        print(json.dumps(times | {"peak_gb": usage.ru_maxrss * 1024 / 1e9}))


if __name__ == "__main__":
    main(*sys.argv[1:])
