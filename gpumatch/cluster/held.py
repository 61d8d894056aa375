"""A value as Dask holds, spills and sends it."""

import io
import pickle
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import cloudpickle
import numpy as np
import pyarrow as pa
from distributed.protocol import cuda_deserialize, cuda_serialize, deserialize, serialize

from gpumatch.compute.device import CPU, Device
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
        return any(map(_is_device_array, _leaves(self._value)))

    def __reduce__(self) -> tuple[Any, ...]:
        """Dask pickles what it spills or sends by TCP, and CuPy's arrays then pass through the host."""
        outline, buffers, device_arrays = _take_apart(self._value)
        return _put_together, (outline, buffers, device_arrays)


def on_host(value: Any, device: Device) -> Any:
    """Return a value as if the CPU had made it, for a client that may have no GPU."""
    outline, buffers, held_apart = _take_apart(value, also=Device)
    moved = [CPU if isinstance(part, Device) else device.to_host(part) for part in held_apart]
    return _put_together(outline, buffers, moved).load()


def _take_apart(value: Any, also: type | tuple[()] = ()) -> tuple[bytes, list[Any], list[Any]]:
    """Return a pickle of a value, its buffers on the host, and its device arrays, with any objects of `also`."""
    outline, buffers, held_apart, positions = io.BytesIO(), [], [], {}  # type: ignore[var-annotated]

    class Pickler(_TablePickler):
        def persistent_id(self, part: Any) -> int | None:
            if not (_is_device_array(part) or isinstance(part, also)):
                return None
            if id(part) not in positions:
                positions[id(part)] = len(held_apart)
                held_apart.append(part)
            return positions[id(part)]

    Pickler(outline, protocol=5, buffer_callback=buffers.append).dump(value)
    return outline.getvalue(), [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers], held_apart


def _put_together(outline: bytes, buffers: Sequence[Any], held_apart: Sequence[Any]) -> Held:
    """Undo `_take_apart`. Buffers are slices of one message, so they are copied, to be aligned and freed singly."""

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, position: int) -> Any:
            return held_apart[position]

    return Held(Unpickler(io.BytesIO(outline), buffers=[buffer.copy() for buffer in buffers]).load())


def _send_from_device(held: Held) -> tuple[dict[str, Any], list[Any]]:
    """Give a transport that reads device memory, such as UCX, the device arrays themselves."""
    outline, buffers, device_arrays = _take_apart(held.load())
    send = partial(serialize, serializers=("cuda", "dask", "pickle"), on_error="raise", iterate_collection=True)
    header, frames = send([outline, *buffers, *device_arrays])
    return {"parts": header, "buffers": len(buffers)}, frames


def _receive_on_device(header: dict[str, Any], frames: list[Any]) -> Held:
    outline, *parts = deserialize(header["parts"], frames)
    return _put_together(outline, parts[: header["buffers"]], parts[header["buffers"] :])


cuda_serialize.register(Held, _send_from_device)
cuda_deserialize.register(Held, _receive_on_device)
if "dask_cuda" in sys.modules:  # as it is in every worker that Dask-CUDA starts
    from dask_cuda.is_device_object import is_device_object

    is_device_object.register(Held, Held.is_on_gpu)


class _TablePickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        """Pickle a table as one buffer and not dozens, since Dask pays for each that it sends or spills."""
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


def _is_device_array(value: Any) -> bool:
    """Tell a GPU's array from all else. A user's cuDF column has the same interface, but stays as it is."""
    return hasattr(type(value), "__cuda_array_interface__") and not hasattr(type(value), "to_arrow")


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
