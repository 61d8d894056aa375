"""A value as Dask holds it."""

import io
import pickle
import sys
from collections.abc import Iterator
from typing import Any

import cloudpickle
import numpy as np
import pyarrow as pa

from gpumatch.compute.partitions import Stored


class Held(Stored):
    """Dask does not look inside it for tasks or keys, and learns its true size, which spilling depends on."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def load(self) -> Any:
        return self._value

    def __sizeof__(self) -> int:
        return sum(map(_bytes_of, _leaves(self._value)))

    def is_on_gpu(self) -> bool:
        return any(hasattr(leaf, "__cuda_array_interface__") for leaf in _leaves(self._value))

    def __reduce__(self) -> tuple[Any, ...]:
        buffers: list[pickle.PickleBuffer] = []
        outline = io.BytesIO()
        _Pickler(outline, protocol=5, buffer_callback=buffers.append).dump(self._value)
        return _restore, (outline.getvalue(), *(np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers))


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        """Dask pays for each buffer that it sends or spills, and a table pickles as dozens."""
        if not isinstance(value, pa.Table) or not len(value):  # an empty one would come back with no chunks
            return super().reducer_override(value)
        counter = pa.MockOutputStream()
        _write_table(value, counter)
        buffer = pa.allocate_buffer(counter.size())
        _write_table(value, pa.FixedSizeBufferWriter(buffer))
        return _read_table, (pickle.PickleBuffer(buffer),)


def _write_table(table: pa.Table, sink: pa.NativeFile) -> None:
    with pa.ipc.new_stream(sink, table.schema) as stream:
        stream.write_table(table)


def _read_table(buffer: Any) -> pa.Table:
    return pa.ipc.open_stream(pa.py_buffer(buffer)).read_all()


if "dask_cuda" in sys.modules:  # as it is in every worker that Dask-CUDA starts
    from dask_cuda.is_device_object import is_device_object

    is_device_object.register(Held, Held.is_on_gpu)


def _restore(outline: bytes, *buffers: Any) -> Held:
    """Buffers arrive as slices of one message. Copies are aligned, as Arrow needs, and can be freed singly."""
    return Held(pickle.loads(outline, buffers=[buffer.copy() for buffer in buffers]))


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    elif type(value).__module__.startswith("gpumatch.") and hasattr(value, "__dataclass_fields__"):
        yield from _leaves(dict(vars(value)))
    else:
        yield value


def _bytes_of(leaf: Any) -> int:
    if isinstance(leaf, pa.Table | pa.Array | pa.ChunkedArray):
        return int(leaf.get_total_buffer_size())
    return int(getattr(leaf, "nbytes", 0)) or sys.getsizeof(leaf)
