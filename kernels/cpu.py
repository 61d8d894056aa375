"""The CPU target. Kernels release the GIL, so plain threads run them and numba's threading layer stays unused."""

import logging
from collections.abc import Sequence
from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, event, types
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from .binding import Kernel, bind

CACHE_LINE = 64
LANES = CACHE_LINE
BUCKETS = 1024
# Kernels allocate nothing, so they can do without reference counts, which are atomic and slow.
OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(kernel: Kernel, arguments: Sequence[Any]) -> Kernel:
    """Machine code for these arguments, cached on disk beside the source or, if that is read-only, per user."""
    return _compile(kernel, tuple(map(_kind, arguments)))


def _kind(argument: Any) -> tuple[Any, bool]:
    # Read-only arrays, which Arrow hands out, would otherwise get a compilation of their own.
    if not isinstance(argument, np.ndarray):
        return type(argument), False
    if argument.ndim != 1 or not argument.flags.c_contiguous:
        raise TypeError("Kernels take flat, contiguous arrays")
    return argument.dtype, True


@cache
def _compile(kernel: Kernel, kinds: tuple[tuple[Any, bool], ...]) -> Kernel:
    signature = [
        numba.from_dtype(kind)[::1] if is_array else numba.from_dtype(np.dtype(kind)) for kind, is_array in kinds
    ]
    entry_point: Kernel = _dispatcher(kernel).compile((types.int64, types.int64, *signature))
    return entry_point


@cache
def _dispatcher(kernel: Kernel) -> Any:
    return numba.njit(nogil=True, cache=True, **OPTIONS)(bind(kernel, PRIMITIVES, _helper))


@cache
def _helper(function: Kernel) -> Any:
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **OPTIONS)(bind(function, PRIMITIVES, _helper))


def _local_array(_: Any, size: Any, dtype: Any) -> Any:
    if not isinstance(size, types.IntegerLiteral):
        return None
    array_type = types.Array(dtype.dtype, 1, "C")

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        element = context.get_data_type(dtype.dtype)
        data = cgutils.alloca_once(builder, element, size.literal_value)
        data.align = CACHE_LINE
        width = cgutils.intp_t(context.get_abi_sizeof(element))
        array = context.make_array(array_type)(context, builder)
        populate_array(array, data, [cgutils.intp_t(size.literal_value)], [width], width, meminfo=None)
        return array._getvalue()

    return array_type(size, dtype), generate


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, arguments[0]).data, [arguments[1]])


def _atomic_max(_: Any, array: Any, position: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.atomic_rmw("max", _address(context, builder, signature, arguments), arguments[2], "monotonic")

    return types.int64(array, types.int64, types.int64), generate


def _prefetch(_: Any, array: Any, position: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, arguments), cgutils.voidptr_t)
        for_reading, every_cache_level, as_data = map(cgutils.int32_t, (0, 3, 1))
        prototype = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, prototype, "llvm.prefetch.p0")
        builder.call(function, [address, for_reading, every_cache_level, as_data])

    return types.void(array, types.int64), generate


def _lowest_bit(_: Any, mask: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.int64), generate


PRIMITIVES = {
    "LANES": LANES,
    "BUCKETS": BUCKETS,
    "TILE_BYTES": BUCKETS * LANES,
    "local_array": intrinsic(prefer_literal=True)(_local_array),
    "atomic_max": intrinsic(_atomic_max),
    "prefetch": intrinsic(_prefetch),
    "lowest_bit": intrinsic(_lowest_bit),
}


class _CompilationNotice(event.Listener):  # type: ignore[misc]
    """Explains the wait, once, when a kernel is not in the cache."""

    given = False

    def on_start(self, compilation: Any) -> None:
        if not self.given and compilation.data["dispatcher"].py_func.__module__.startswith(__package__):
            self.given = True
            logging.getLogger("gpumatch").warning("Compiling kernels for this machine. Later runs skip this.")

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _CompilationNotice())
