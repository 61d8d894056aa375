"""Choosing the device that a run uses."""

import logging
from functools import cache

from gpumatch.compute.device import CPU, Device, Gpu, why_no_gpu
from gpumatch.errors import DeviceError, InputError

DEVICES = ("auto", "cpu", "gpu")
SEARCHES = ("auto", "cuml", "pruned")
ROWS_WORTH_A_GPU = 200_000
"""Starting a GPU and checking it takes seconds, in which the CPU would have finished fewer rows than this."""


def is_too_small_for_gpu(request: str, search: str, rows: int | None) -> bool:
    """Tell whether the choice of device is ours, and the input is known to be too small to repay a GPU's start."""
    return request == "auto" and search != "cuml" and rows is not None and rows < ROWS_WORTH_A_GPU


def plan_device(request: str, search: str, obstacle: str | None) -> Device:
    """Return the device for a machine where `obstacle`, if any, rules out a GPU."""
    for option, value, allowed in (("device", request, DEVICES), ("search", search, SEARCHES)):
        if value not in allowed:
            raise InputError(f"{option} must be one of {', '.join(allowed)}, not {value!r}")
    if request == "cpu" and search == "cuml":
        raise InputError("cuML searches only on a GPU, not on the CPU")
    if obstacle and (request == "gpu" or search == "cuml"):
        raise DeviceError(f"No usable GPU: {obstacle}")
    return CPU if obstacle or request == "cpu" else Gpu(search)


@cache
def start_device(device: Device) -> None:
    """Give a GPU its memory pool and check it against the CPU, once in a process."""
    if not isinstance(device, Gpu):
        return
    if device.search == "cuml" and not device.has("cuml"):
        raise DeviceError("cuML is not installed (it comes with the `gpu` extra)")
    if device.has("rmm"):
        share_memory_pool()
    from gpumatch.cluster.parity import compare_with_cpu

    compare_with_cpu(device)


def share_memory_pool() -> None:
    """Make CuPy and cuDF draw on one pool, unless Dask-CUDA or the user has already chosen how RMM allocates.

    Without it, cuDF asks the driver for every column, and cannot use what CuPy has freed.
    """
    import cupy
    import rmm
    from rmm.allocators.cupy import rmm_cupy_allocator

    driver = rmm.mr.get_current_device_resource()
    if isinstance(driver, rmm.mr.CudaMemoryResource):
        rmm.mr.set_current_device_resource(rmm.mr.PoolMemoryResource(driver, initial_pool_size=1 << 28))
        cupy.cuda.set_allocator(rmm_cupy_allocator)


def choose_device(request: str = "auto", search: str = "auto", rows: int | None = None) -> Device:
    """Return a device that is ready for work. `rows` is about how large the input is, where that is known."""
    if request == "cpu" or is_too_small_for_gpu(request, search, rows):
        return plan_device("cpu", search, None)
    obstacle = why_no_gpu()
    device = plan_device(request, search, obstacle)
    logging.getLogger("gpumatch").info(f"Using the CPU: {obstacle}" if obstacle else "Using the GPU")
    start_device(device)
    return device
