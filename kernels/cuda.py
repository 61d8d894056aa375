"""The CUDA target: one thread per work item. It also runs in numba's simulator."""

from functools import cache
from typing import Any

import numpy as np
from numba import config, cuda

from gpumatch_kernels.binding import Kernel, bind
from gpumatch_kernels.primitives import BUCKETS, LANES, TILE_BYTES, Array

THREADS_PER_BLOCK = 128


def launch(kernel: Kernel, first: int, last: int, *arguments: Any) -> None:
    """Run work items `first` up to `last`. Arrays must be on the device."""
    arguments = tuple(
        cuda.as_cuda_array(value, sync=False) if hasattr(value, "__cuda_array_interface__") else value
        for value in arguments
    )
    blocks = -(-(last - first) // THREADS_PER_BLOCK)
    compiled(kernel)[blocks, min(THREADS_PER_BLOCK, last - first)](first, last, arguments)
    cuda.synchronize()


@cache
def compiled(kernel: Kernel) -> Any:
    """A CUDA kernel of `(first, last, arguments)`, cached on disk."""
    entry = bind(_one_item, {"_kernel": _helper(kernel)}, _helper)
    entry.__qualname__ += f"_{kernel.__name__}"
    return cuda.jit(entry, cache=True)


def _kernel(first: int, last: int, *arguments: Any) -> None:
    """Stands for the kernel that `_one_item` is bound to."""


def _one_item(first: int, last: int, arguments: tuple[Any, ...]) -> None:
    item = first + cuda.grid(1)
    if item < last:
        _kernel(item, item + 1, *arguments)


@cache
def _helper(function: Kernel) -> Any:
    return cuda.jit(bind(function, PRIMITIVES, _helper), device=True)


def _local_array(size: int, dtype: type[np.generic]) -> Any:
    return cuda.local.array(size, dtype)


def _atomic_max(array: Array, position: int, value: int) -> Any:
    return cuda.atomic.max(array, position, value)


def _prefetch(array: Array, position: int) -> None:
    """Other warps hide the wait."""


def _lowest_bit(mask: int) -> int:
    """A thread has one lane."""
    return 0


PRIMITIVES = {
    "LANES": LANES,
    "BUCKETS": BUCKETS,
    "TILE_BYTES": TILE_BYTES,
    "local_array": np.empty if config.ENABLE_CUDASIM else cuda.jit(_local_array, device=True, inline="always"),
    "atomic_max": cuda.jit(_atomic_max, device=True),
    "prefetch": cuda.jit(_prefetch, device=True),
    "lowest_bit": cuda.jit(_lowest_bit, device=True),
}
