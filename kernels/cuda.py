"""The CUDA target: one thread per work item. It also runs in numba's simulator."""

from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from numba import config, cuda, types

from gpumatch_kernels.binding import Kernel, bind, code_hash
from gpumatch_kernels.primitives import BUCKETS, LANES, TILE_BYTES, Array

THREADS_PER_BLOCK = 128
FEWEST_BLOCKS = 128
"""numba warns of a smaller grid. The threads that have no item cost next to nothing."""


def launch(kernel: Kernel, first: int, last: int, *arguments: Any) -> None:
    """Start work items `first` up to `last`. Arrays must be on the device.

    It does not wait for them. CuPy and cuDF use the same stream, so whatever they do next sees the results.
    """
    blocks = max(-(-(last - first) // THREADS_PER_BLOCK), FEWEST_BLOCKS)
    compiled(kernel)[blocks, THREADS_PER_BLOCK](first, last, tuple(map(_on_device, arguments)))


def _on_device(argument: Any) -> Any:
    if isinstance(argument, tuple):
        return type(argument)(*map(_on_device, argument))
    return cuda.as_cuda_array(argument, sync=False) if hasattr(argument, "__cuda_array_interface__") else argument


@cache
def compiled(kernel: Kernel) -> Any:
    """Return a CUDA kernel of `(first, last, arguments)`, which is cached on disk if a folder can be written."""
    entry = bind(_one_item, {"_kernel": _helper(kernel)}, _helper)
    # numba names cache files after this, and would not notice a change to a helper in another file.
    entry.__qualname__ = f"{kernel.__name__}_{code_hash(kernel)}"
    with suppress(RuntimeError):
        return cuda.jit(entry, cache=True)
    return cuda.jit(entry)


def _kernel(first: int, last: int, *arguments: Any) -> None:
    """Stands for the kernel that `_one_item` is bound to."""


def _one_item(first: int, last: int, arguments: tuple[Any, ...]) -> None:
    item = first + cuda.grid(1)
    if item < last:
        _kernel(item, item + 1, *arguments)


@cache
def _helper(function: Kernel) -> Any:
    """Return a function as kernels call it. numba would compile it anew for each constant that it is passed."""
    helper = cuda.jit(bind(function, PRIMITIVES, _helper), device=True)
    if not config.ENABLE_CUDASIM:
        template_for = helper.get_call_template
        helper.get_call_template = lambda arguments, named: template_for(tuple(map(types.unliteral, arguments)), named)
    return helper


def _local_array(size: int, dtype: type[np.generic]) -> Any:
    return cuda.local.array(size, dtype)


def _atomic_max(array: Array, position: int, value: int) -> Any:
    return cuda.atomic.max(array, position, value)


def _atomic_min(array: Array, position: int, value: int) -> Any:
    return cuda.atomic.min(array, position, value)


def _atomic_add(array: Array, position: int, value: int) -> Any:
    return cuda.atomic.add(array, position, value)


def _compare_and_swap(array: Array, position: int, expected: int, value: int) -> Any:
    return cuda.atomic.cas(array, position, expected, value)


def _count_bits(mask: Any) -> Any:
    return np.int64(cuda.popc(np.uint64(mask)))


def _prefetch(array: Array, position: int) -> None:
    """Do nothing, since other warps hide the wait."""


def _lowest_bit(mask: int) -> Any:
    return np.int64(cuda.ffs(np.int64(mask))) - 1


PRIMITIVES = {
    "LANES": LANES,
    "BUCKETS": BUCKETS,
    "TILE_BYTES": TILE_BYTES,
    "local_array": np.empty if config.ENABLE_CUDASIM else cuda.jit(_local_array, device=True, inline="always"),
    "atomic_max": cuda.jit(_atomic_max, device=True),
    "atomic_min": cuda.jit(_atomic_min, device=True),
    "atomic_add": cuda.jit(_atomic_add, device=True),
    "compare_and_swap": cuda.jit(_compare_and_swap, device=True),
    "count_bits": cuda.jit(_count_bits, device=True),
    "prefetch": cuda.jit(_prefetch, device=True),
    "lowest_bit": cuda.jit(_lowest_bit, device=True),
}
