"""Where kernels run and arrays live."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np

from gpumatch.compute.threads import share_work, thread_count
from gpumatch_kernels.binding import Kernel
from gpumatch_kernels.cpu import loader, machine
from gpumatch_kernels.primitives import LANES, Array
from gpumatch_kernels.table import NO_VALUE, place_values, renumber

Advance = Callable[[float], object]
"""Told what share of a job has just been done."""


def ignore_progress(_: float) -> None:
    pass


class Device(ABC):
    """Devices hold no state, so they travel to workers as they are."""

    name: str
    search: str = "pruned"
    """Which search a GPU takes: "auto", "cuml" or "pruned"."""

    def has(self, library: str) -> bool:
        """Tell whether a library of RAPIDS, such as "cudf", is there to do some of this device's work."""
        return False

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

    def take_from(self, source: "Device", value: Any) -> Any:
        """Return an array, or a NamedTuple of arrays and numbers, on this device. It is copied only if it must be."""
        if isinstance(value, tuple):
            return type(value)(*(self.take_from(source, part) for part in value))
        if source.name == self.name or np.isscalar(value):
            return value
        return self.xp.asarray(source.to_host(value))

    def factorize(self, values: Array) -> tuple[Array, Array]:
        """Return the distinct integers, as sorted int64, and each value's int32 position among them.

        It hashes, which is several times as quick as `unique` where values repeat. No value may be -2^63.
        """
        values = values.astype(np.int64, copy=False)
        slots, size = self.xp.empty(len(values), np.int32), 2 << min(len(values).bit_length(), 17)
        while True:
            table, is_crowded = self.xp.full(size, NO_VALUE, np.int64), self.xp.zeros(1, bool)
            self.launch(place_values, len(values), values, table, slots, is_crowded, grain=1 << 16)
            if not is_crowded[0]:
                break
            size *= 4
        used = np.flatnonzero(table != NO_VALUE)
        used = used[table[used].argsort()]
        positions = self.xp.empty(size, np.int32)
        positions[used] = self.xp.arange(len(used), dtype=np.int32)
        self.launch(renumber, len(slots), slots, positions, grain=1 << 16)
        return table[used], slots

    @abstractmethod
    def tile_bytes(self) -> int:
        """Return how much memory one tile of a search may take."""


class Cpu(Device):
    name = "cpu"
    xp = np
    lanes = machine.LANES

    def __reduce__(self) -> str:
        """Have pickle refer to the one instance, since devices are told apart by identity."""
        return "CPU"

    def launch(
        self, kernel: Kernel, items: int, *arguments: Any, grain: int = 2048, advance: Advance = ignore_progress
    ) -> None:
        if items <= grain:
            if items:
                loader.prepare(kernel, arguments)(0, items)
            advance(1)
            return
        run = loader.prepare(kernel, arguments)
        step = max(grain, items // (64 * thread_count()), 1)

        def run_span(first: int) -> None:
            last = min(first + step, items)
            run(first, last)
            advance((last - first) / items)

        share_work(run_span, range(0, items, step))

    def to_host(self, array: Array) -> Array:
        return array

    def tile_bytes(self) -> int:
        return 1 << 30


@dataclass(frozen=True)
class Gpu(Device):
    search: str = "auto"

    name = "gpu"
    lanes = LANES
    ITEMS_PER_LAUNCH = 1 << 22

    def has(self, library: str) -> bool:
        return find_spec(library) is not None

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

    def tile_bytes(self) -> int:
        _, total = self.xp.cuda.runtime.memGetInfo()  # what is free leaves out the memory pool
        return int(total) // 16


CPU = Cpu()


def why_no_gpu() -> str | None:
    """Return what rules out a GPU on this machine, or None if there is one to use."""
    for module, package in (("cupy", "CuPy"), ("numba_cuda", "numba-cuda")):
        if find_spec(module) is None:
            return f"{package} is not installed (it comes with the `gpu` extra)"
    try:
        import cupy

        return None if cupy.cuda.runtime.getDeviceCount() else "CUDA finds no device"
    except (ImportError, RuntimeError) as error:
        return f"CUDA cannot be used: {' '.join(str(error).split())}"


def gpu_count() -> int:
    return 0 if why_no_gpu() else int(Gpu().xp.cuda.runtime.getDeviceCount())
