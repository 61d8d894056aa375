"""Starting a Dask cluster on this machine, or joining one."""

import logging
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from multiprocessing import resource_tracker
from typing import TYPE_CHECKING, Any

import dask
import distributed
from dask.utils import parse_bytes
from distributed.client import ClosedClientError
from distributed.comm import CommClosedError

from gpumatch.cluster.devices import plan_device, start_device
from gpumatch.cluster.fingerprint import code_hash
from gpumatch.cluster.runner import ClusterRunner
from gpumatch.compute.device import CPU, gpu_count, why_no_gpu
from gpumatch.compute.threads import thread_count
from gpumatch.errors import DeviceError, InputError

if TYPE_CHECKING:
    from gpumatch.cluster.options import RunOptions

LEAST_MEMORY = "500MB"
"""A worker with less cannot load its libraries, and would be restarted for ever."""
SECONDS_TO_CONNECT = 10
SECONDS_FOR_A_WORKER = 600
MOST_THREADS_PER_GPU = 4
"""Some of each stage runs on the host, so one thread would leave a GPU idle."""
SETTINGS = {
    # A task needs room to work in, so results go to disk early. A paused worker that cannot spill never goes on.
    "distributed.worker.memory.target": 0.35,
    "distributed.worker.memory.spill": 0.55,
    "distributed.worker.memory.pause": False,
    "distributed.admin.large-graph-warning-threshold": "1GB",
    "distributed.worker.profile.enabled": False,
}


@contextmanager
def local_cluster(options: "RunOptions") -> Iterator[ClusterRunner]:
    """Start workers on this machine, and stop them afterwards."""
    workers, on_gpus = options.workers_here(), plan_device(options.device_here, options.search, why_no_gpu()) is not CPU
    arguments: dict[str, Any] = {
        "n_workers": workers,
        "threads_per_worker": max(thread_count() // workers, 1),
        "memory_limit": _bytes_per_worker(options.memory_limit, workers),
        "local_directory": options.work_dir,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",  # without one, the scheduler's own web pages take a fixed port
        "scheduler_kwargs": {"dashboard": False},
        "silence_logs": logging.CRITICAL,
    }
    with dask.config.set(SETTINGS), ExitStack() as started:
        try:
            with _interrupts_put_off():
                cluster = started.enter_context((_cuda_cluster if on_gpus else distributed.LocalCluster)(**arguments))
                client = started.enter_context(distributed.Client(cluster, set_as_default=False))
            runner = _runner(client, options.device_here, options.search)
        except (RuntimeError, OSError) as error:
            logging.getLogger("asyncio").disabled = True  # it would print each other worker's failure as it exits
            raise DeviceError(f"a worker stopped while it was starting, perhaps out of memory ({error})") from None
        yield runner


@contextmanager
def _interrupts_put_off() -> Iterator[None]:
    """Hold Ctrl-C until a cluster has started, since Dask cannot close half of one.

    Processes that start meanwhile inherit the mask, and never see a Ctrl-C. They are closed from here.
    """
    if threading.current_thread() is not threading.main_thread() or sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # starting it later would lift the mask
    interrupts: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _: interrupts.append(number))
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        if interrupts:
            signal.raise_signal(signal.SIGINT)


@contextmanager
def existing_cluster(options: "RunOptions") -> Iterator[ClusterRunner]:
    """Connect to a scheduler, and leave its cluster running afterwards."""
    try:
        client = distributed.Client(options.scheduler, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DeviceError(f"cannot reach a Dask scheduler at {options.scheduler}: {error}") from None
    with client:
        try:
            yield runner_on(client, options.device, options.search)
        except (CancelledError, CommClosedError, ClosedClientError):
            raise DeviceError(f"lost the scheduler at {options.scheduler}, or it cancelled the job") from None


def runner_on(client: Any, device: str = "auto", search: str = "auto") -> ClusterRunner:
    """Return a runner on a cluster that someone else started."""
    if not client.nthreads():
        logging.getLogger("gpumatch").warning("Waiting for the cluster's first worker")
        try:
            client.wait_for_workers(1, timeout=SECONDS_FOR_A_WORKER)
        except TimeoutError:
            raise DeviceError("the cluster has no workers") from None
    for worker, found in client.run(code_hash, on_error="return").items():
        if found != code_hash():
            raise DeviceError(f"the worker at {worker} does not have the same gpumatch installed as this machine")
    return _runner(client, device, search)


def _runner(client: Any, device: str, search: str) -> ClusterRunner:
    """Return a runner whose workers are ready. They decide the device, so this process needs no GPU."""
    obstacles = [] if device == "cpu" else client.run(why_no_gpu).values()
    chosen = plan_device(device, search, next(filter(None, obstacles), None))
    client.run(start_device, chosen)
    logging.getLogger("gpumatch").info(f"Using the {chosen.name.upper()} on {len(client.nthreads())} Dask worker(s)")
    return ClusterRunner(chosen, client=client)


def _bytes_per_worker(limit: str | None, workers: int) -> int:
    try:
        size: int = distributed.system.MEMORY_LIMIT // workers if limit is None else parse_bytes(limit)
    except (ValueError, OverflowError):
        raise InputError(f"--memory-limit takes a size such as 6GB, not {limit!r}") from None
    if size < parse_bytes(LEAST_MEMORY):
        raise InputError(f"each worker needs at least {LEAST_MEMORY} of memory, not {size / 1e6:,.0f}MB")
    return size


def _cuda_cluster(n_workers: int, threads_per_worker: int, **arguments: Any) -> Any:
    if not find_spec("dask_cuda"):
        raise DeviceError("workers on GPUs need Dask-CUDA, which comes with the `gpu` extra; or pass --device cpu")
    if n_workers > gpu_count():
        raise DeviceError(f"each worker takes a GPU, and there are {gpu_count()}; ask for fewer, or pass --device cpu")
    import dask_cuda

    return dask_cuda.LocalCUDACluster(
        n_workers=n_workers,
        threads_per_worker=min(threads_per_worker, MOST_THREADS_PER_GPU),
        rmm_pool_size=0.5,
        rmm_allocator_external_lib_list=["cupy"],
        device_memory_limit=0.4,
        **arguments,
    )
