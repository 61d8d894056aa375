"""What this machine has, and which path a run on it takes."""

import platform
from importlib.metadata import packages_distributions, version
from importlib.util import find_spec

from gpumatch.cluster.options import RunOptions
from gpumatch.compute.device import CPU, Device, Gpu, gpu_count, why_no_gpu
from gpumatch.compute.threads import thread_count
from gpumatch_kernels.binding import source_hash

LIBRARIES = ("numpy", "pyarrow", "numba", "distributed", "cupy", "numba_cuda", "cudf", "cuml", "dask_cuda")


def describe_machine() -> dict[str, str]:
    """Return the versions, threads and cards that `gpumatch doctor` lists."""
    packages = packages_distributions()  # a module's package is named after its CUDA version
    return {
        "gpumatch": f"{version('gpumatch')}, kernels {source_hash()}",
        "python": f"{platform.python_version()} on {platform.system()} {platform.machine()}",
        "threads": str(thread_count()),
        "gpu": f"none: {obstacle}" if (obstacle := why_no_gpu()) else _cards(),
        **{name: version(packages[name][0]) if name in packages else "not installed" for name in LIBRARIES},
    }


def describe_path(device: Device) -> dict[str, str]:
    """Say what would do each part of a large run with no options."""
    workers = RunOptions().workers_here()
    processes = f"{workers} Dask workers, one per GPU" if workers else "one"
    if not find_spec("distributed"):
        processes += " (--workers needs the `dask` extra)"
    kernels = "numba kernels on the CPU" if device is CPU else "CUDA kernels"
    return {
        "processes": processes,
        "cleanup": "cuDF, which also counts and writes Parquet rows" if device.has("cudf") else "Arrow on the CPU",
        "search": f"{kernels}, or cuML with --search cuml" if device.has("cuml") else kernels,
    }


def _cards() -> str:
    runtime = Gpu().xp.cuda.runtime
    cards = map(runtime.getDeviceProperties, range(gpu_count()))
    listed = ", ".join(f"{card['name'].decode()} ({card['totalGlobalMem'] / 1e9:.0f} GB)" for card in cards)
    return f"{listed}; driver {runtime.driverGetVersion()}, runtime {runtime.runtimeGetVersion()}"
