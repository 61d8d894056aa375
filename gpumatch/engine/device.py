"""Where kernels run and arrays live."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np
import pyarrow as pa

from gpumatch.engine.threads import in_threads, thread_count
from gpumatch.errors import DeviceError, InputError
from gpumatch_kernels.binding import Kernel
from gpumatch_kernels.primitives import LANES, Array

Advance = Callable[[float], object]
"""Told what share of a job has just been done."""


def ignore_progress(_: float) -> None:
    pass


class Device(ABC):
    """Devices hold no state, so they travel to workers as they are."""

    name: str

    @property
    @abstractmethod
    def xp(self) -> Any:
        """NumPy or CuPy."""

    @property
    @abstractmethod
    def lanes(self) -> int:
        """The kernels' LANES."""

    @abstractmethod
    def launch(
        self, kernel: Kernel, items: int, *arguments: Any, grain: int = 2048, advance: Advance = ignore_progress
    ) -> None:
        """Run every work item, roughly in order. `grain` items are the least that are worth a CPU thread."""

    @abstractmethod
    def to_host(self, array: Array) -> Array: ...

    @abstractmethod
    def factorize(self, values: Array) -> tuple[Array, Array]:
        """The distinct values, in any order, and each value's int32 position among them."""

    @abstractmethod
    def tile_bytes(self) -> int:
        """How much memory one tile of a search may take."""


class Cpu(Device):
    name = "cpu"
    xp = np

    @property
    def lanes(self) -> int:
        from gpumatch_kernels import cpu

        return cpu.LANES

    def launch(
        self, kernel: Kernel, items: int, *arguments: Any, grain: int = 2048, advance: Advance = ignore_progress
    ) -> None:
        from gpumatch_kernels import cpu

        run = cpu.compiled(kernel, arguments)
        step = max(grain, items // (64 * thread_count()), 1)

        def run_span(first: int) -> int:
            last = min(first + step, items)
            run(first, last, *arguments)
            return last - first

        for done in in_threads(run_span, range(0, items, step)):
            advance(done / items)

    def to_host(self, array: Array) -> Array:
        return array

    def factorize(self, values: Array) -> tuple[Array, Array]:
        encoded = pa.array(values).dictionary_encode()
        return encoded.dictionary.to_numpy(), encoded.indices.to_numpy()

    def tile_bytes(self) -> int:
        return 1 << 30


class Gpu(Device):
    name = "gpu"
    lanes = LANES
    ITEMS_PER_LAUNCH = 1 << 22

    @property
    def xp(self) -> Any:
        import cupy

        return cupy

    def launch(
        self, kernel: Kernel, items: int, *arguments: Any, grain: int = 2048, advance: Advance = ignore_progress
    ) -> None:
        from gpumatch_kernels import cuda

        for first in range(0, items, self.ITEMS_PER_LAUNCH):
            last = min(first + self.ITEMS_PER_LAUNCH, items)
            cuda.launch(kernel, first, last, *arguments)
            advance((last - first) / items)

    def to_host(self, array: Array) -> Array:
        on_host: Array = self.xp.asnumpy(array)
        return on_host

    def factorize(self, values: Array) -> tuple[Array, Array]:
        distinct, positions = self.xp.unique(values, return_inverse=True)
        return distinct, positions.astype(np.int32)

    def tile_bytes(self) -> int:
        free, _ = self.xp.cuda.runtime.memGetInfo()
        return max(int(free) // 4, 1 << 28)


CPU = Cpu()


def why_no_gpu() -> str | None:
    for module, package in (("cupy", "CuPy"), ("numba_cuda", "numba-cuda")):
        if find_spec(module) is None:
            return f"{package} is not installed (it comes with the `gpu` extra)"
    try:
        import cupy

        return None if cupy.cuda.runtime.getDeviceCount() else "CUDA finds no device"
    except (ImportError, RuntimeError) as error:
        return f"CUDA cannot be used: {' '.join(str(error).split())}"


def choose_device(request: str = "auto") -> Device:
    if request not in ("auto", "cpu", "gpu"):
        raise InputError(f"device must be auto, cpu or gpu, not {request!r}")
    if request == "cpu":
        return CPU
    obstacle = why_no_gpu()
    if obstacle and request == "gpu":
        raise DeviceError(f"No usable GPU: {obstacle}")
    logging.getLogger("gpumatch").info(f"Using the CPU: {obstacle}" if obstacle else "Using the GPU")
    return CPU if obstacle else Gpu()
