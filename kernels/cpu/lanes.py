"""The operations of `lanes`, as LLVM's vector instructions. It does not find these in plain loops."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, register_model

from gpumatch_kernels.cpu.machine import LANES

VECTOR = ir.VectorType(ir.IntType(16), LANES)


class LanesType(types.Type):  # type: ignore[misc]
    pass


register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, VECTOR))
LANES_TYPE = LanesType("lanes")


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), VECTOR.as_pointer())


def _load(_: Any, array: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=2)

    return LANES_TYPE(array, types.int64), generate


def _store(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=2)

    return types.void(array, types.int64, LANES_TYPE), generate


def _in_every_lane(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        in_first_lane = builder.insert_element(VECTOR(None), arguments[0], cgutils.int32_t(0))
        return builder.shuffle_vector(in_first_lane, VECTOR(None), ir.VectorType(cgutils.int32_t, LANES)(None))

    return LANES_TYPE(types.uint16), generate


def _plus(builder: Any, left: Any, right: Any) -> Any:
    return builder.add(left, right)


def _greater(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.icmp_unsigned(">", left, right), left, right)


def _times(builder: Any, left: Any, right: Any) -> Any:
    prototype = ir.FunctionType(VECTOR, [VECTOR, VECTOR, cgutils.int32_t])
    multiply = cgutils.get_or_insert_function(builder.module, prototype, f"llvm.umul.fix.v{LANES}i16")
    tops = builder.call(multiply, [left, right, cgutils.int32_t(16)])
    return builder.add(tops, builder.zext(builder.icmp_unsigned("!=", left, VECTOR(None)), VECTOR))


def _reaching(builder: Any, left: Any, right: Any) -> Any:
    return builder.bitcast(builder.icmp_unsigned(">=", left, right), ir.IntType(LANES))


def _of_two(operation: Any, result: Any = LANES_TYPE) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return operation(builder, *arguments)

    return intrinsic(lambda _, left, right: (result(LANES_TYPE, LANES_TYPE), generate))


LANE_PRIMITIVES = {
    "load": intrinsic(_load),
    "store": intrinsic(_store),
    "in_every_lane": intrinsic(_in_every_lane),
    "plus": _of_two(_plus),
    "greater": _of_two(_greater),
    "times": _of_two(_times),
    "reaching": _of_two(_reaching, types.int64),
}
