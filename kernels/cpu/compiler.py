"""Compiling a kernel to the CPU's machine code with numba. The code needs nothing of numba to run."""

from ctypes import c_void_p, sizeof
from functools import cache
from itertools import count
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from gpumatch_kernels.binding import Kernel, bind
from gpumatch_kernels.cpu.lanes import LANE_PRIMITIVES
from gpumatch_kernels.cpu.linking import link, only_translating
from gpumatch_kernels.cpu.machine import BUCKETS, CACHE_LINE, LANES, Kinds

# Kernels allocate nothing, so they can do without reference counts, which are atomic and slow.
OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
# Where NumPy's C interface puts an array's fields.
DATA_AT = object.__basicsize__
SHAPE_AT = DATA_AT + 2 * sizeof(c_void_p)


@only_translating()
def object_code(kernel: Kernel, kinds: Kinds) -> bytes:
    """Return an object file that defines ENTRY."""
    run, unpack = _helper(kernel), _unpacker(kinds)
    signature = (types.int64, types.int64, types.CPointer(types.voidptr))
    entry = numba.njit(signature, **OPTIONS)(lambda first, last, arrays: run(first, last, *unpack(arrays)))
    return link(entry.overloads[signature])


def _unpacker(kinds: Kinds) -> Any:
    """Return an intrinsic that turns pointers to NumPy arrays into a kernel's arguments."""
    unpacked = types.Tuple([_numba_type(*kind) for kind in kinds])

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        positions = count()

        def field(array: Any, offset: int, pointee: Any) -> Any:
            return builder.load(cgutils.pointer_add(builder, array, offset, pointee.as_pointer().as_pointer()))

        def value(kind: Any) -> Any:
            if isinstance(kind, types.BaseTuple):
                return context.make_tuple(builder, kind, [value(part) for part in kind])
            array = builder.load(cgutils.gep(builder, arguments[0], next(positions)))
            if not isinstance(kind, types.Array):
                return context.unpack_value(builder, kind, field(array, DATA_AT, context.get_data_type(kind)))
            data = field(array, DATA_AT, context.get_data_type(kind.dtype))
            return _as_array(context, builder, kind, data, builder.load(field(array, SHAPE_AT, cgutils.intp_t)))

        return value(unpacked)

    return intrinsic(lambda _, arrays: (unpacked(arrays), generate))


def _numba_type(kind: Any, parts: Any) -> Any:
    """Return the type of one argument. An array of no dimensions stands for a number."""
    if isinstance(kind, type):
        return types.BaseTuple.from_types([_numba_type(*part) for part in parts], kind)
    return numba.from_dtype(kind)[::1] if parts else numba.from_dtype(kind)


def _as_array(context: Any, builder: Any, kind: Any, data: Any, length: Any) -> Any:
    width = cgutils.intp_t(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
    array = context.make_array(kind)(context, builder)
    populate_array(array, data, [length], [width], width, meminfo=None)
    return array._getvalue()


@cache
def _helper(function: Kernel) -> Any:
    """Return a function as kernels call it. numba would compile it anew for each constant that it is passed."""
    helper = numba.njit(forceinline=True, **OPTIONS)(bind(function, PRIMITIVES, _helper))
    template_for = helper.get_call_template
    helper.get_call_template = lambda arguments, keywords: template_for(
        tuple(map(types.unliteral, arguments)), keywords
    )
    return helper


def _local_array(_: Any, size: Any, dtype: Any) -> Any:
    if not isinstance(size, types.IntegerLiteral):
        return None
    array_type = types.Array(dtype.dtype, 1, "C")

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        data = cgutils.alloca_once(builder, context.get_data_type(dtype.dtype), size.literal_value)
        data.align = CACHE_LINE
        return _as_array(context, builder, array_type, data, cgutils.intp_t(size.literal_value))

    return array_type(size, dtype), generate


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, arguments[0]).data, [arguments[1]])


def _atomic(operation: str) -> Any:
    def define(_: Any, array: Any, position: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            address = _address(context, builder, signature, arguments)
            return builder.atomic_rmw(operation, address, arguments[2], "monotonic")

        return array.dtype(array, types.int64, array.dtype), generate

    return intrinsic(define)


def _compare_and_swap(_: Any, array: Any, position: Any, expected: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.extract_value(builder.cmpxchg(address, arguments[2], arguments[3], "monotonic"), 0)

    return types.int64(array, types.int64, types.int64, types.int64), generate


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


def _count_bits(_: Any, mask: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate


PRIMITIVES = {
    "LANES": LANES,
    "BUCKETS": BUCKETS,
    "TILE_BYTES": BUCKETS * LANES,
    "local_array": intrinsic(prefer_literal=True)(_local_array),
    "atomic_add": _atomic("add"),
    "atomic_max": _atomic("max"),
    "atomic_min": _atomic("min"),
    "compare_and_swap": intrinsic(_compare_and_swap),
    "count_bits": intrinsic(_count_bits),
    "prefetch": intrinsic(_prefetch),
    "lowest_bit": intrinsic(_lowest_bit),
    **LANE_PRIMITIVES,
}
