"""Choosing the device that a run uses."""

import logging
from functools import cache

from gpumatch.compute.device import CPU, Device, Gpu, why_no_gpu
from gpumatch.errors import DeviceError, InputError

DEVICES = ("auto", "cpu", "gpu")
SEARCHES = ("auto", "cuml", "pruned")


def plan_device(request: str, search: str, obstacle: str | None) -> Device:
    """The device for a machine where `obstacle`, if any, rules out a GPU."""
    for option, value, allowed in (("device", request, DEVICES), ("search", search, SEARCHES)):
        if value not in allowed:
            raise InputError(f"{option} must be one of {', '.join(allowed)}, not {value!r}")
    if request == "cpu" and search == "cuml":
        raise InputError("cuML searches only on a GPU, not on the CPU")
    if obstacle and (request == "gpu" or search == "cuml"):
        raise DeviceError(f"No usable GPU: {obstacle}")
    return CPU if obstacle or request == "cpu" else Gpu(search)


@cache
def check_device(device: Device) -> None:
    """Once in a process, before its first work on a GPU."""
    if isinstance(device, Gpu):
        if device.search == "cuml" and not device.has("cuml"):
            raise DeviceError("cuML is not installed (it comes with the `gpu` extra)")
        from gpumatch.cluster.parity import compare_with_cpu

        compare_with_cpu(device)


def choose_device(request: str = "auto", search: str = "auto") -> Device:
    obstacle = None if request == "cpu" else why_no_gpu()
    device = plan_device(request, search, obstacle)
    if request != "cpu":
        logging.getLogger("gpumatch").info(f"Using the CPU: {obstacle}" if obstacle else "Using the GPU")
    check_device(device)
    return device
