"""Stand-ins for CuPy and cuML. They run our side of each call on the CPU, and say nothing about a GPU.

Like CuPy's, these arrays refuse to mix with NumPy's, and take only CuPy's names, arguments and types. Where CuPy
promises less than NumPy, the stand-in does what NumPy does not, so that code which relies on NumPy's way fails here.
"""

import os
import sys
import time
from collections import Counter
from dataclasses import dataclass, field
from threading import local

import numpy as np

from gpumatch.compute.device import CPU, Gpu
from tests.gpu.cupy_interface import AT_TYPES, UFUNC_METHODS, listed

PARAMETERS = listed()
MAKERS = {"zeros", "ones", "empty", "full", "reshape", "tile", "broadcast_to", "repeat", "split"}
"""These take a shape or counts, as plain numbers."""
SUMS = {"sum", "cumsum", "mean", "dot", "bincount", "add.at", "add.reduce", "add.reduceat", "add.accumulate"}


@dataclass
class Usage:
    """What a job has asked of the stand-ins."""

    seconds: float = 0
    """The CPU time that they took, which is a GPU's work."""
    calls: int = 0
    launches: int = 0
    bytes_to_device: int = 0
    bytes_to_host: Counter = field(default_factory=Counter)
    """By the function of gpumatch, outside the compute layer, that caused the copy."""
    cuml_calls: list = field(default_factory=list)

    def clear(self):
        self.__init__()

    def copy_to_host(self, size):
        frame = sys._getframe()
        while frame.f_back and not _is_stage(frame.f_globals.get("__name__", "")):
            frame = frame.f_back
        self.bytes_to_host[f"{frame.f_globals.get('__name__')}:{frame.f_code.co_qualname}"] += size


USAGE = Usage()
_this_thread = local()


def host_clock():
    """Return this thread's CPU time, which stands still during the stand-ins' work."""
    return (getattr(_this_thread, "busy_since", None) or time.thread_time()) - USAGE.seconds


def _is_stage(module):
    return module.startswith("gpumatch.") and not module.startswith("gpumatch.compute.")


def device_work(function):
    """Count a function's calls and time as the device's."""

    def timed(*arguments, **keywords):
        if getattr(_this_thread, "busy_since", None) is not None:
            return function(*arguments, **keywords)
        _this_thread.busy_since = time.thread_time()
        try:
            return function(*arguments, **keywords)
        finally:
            USAGE.seconds += time.thread_time() - _this_thread.busy_since
            USAGE.calls, _this_thread.busy_since = USAGE.calls + 1, None

    return timed


def unwrapped(value):
    if hasattr(value, "_fields"):
        return type(value)(*map(unwrapped, value))
    if isinstance(value, tuple | list):
        return type(value)(map(unwrapped, value))
    assert not isinstance(value, np.ndarray), "a host array met a device array"
    return value.held if isinstance(value, OnDevice) else value


def wrapped(value):
    if isinstance(value, tuple | list):
        return (list if isinstance(value, list) else tuple)(map(wrapped, value))
    return OnDevice(np.asarray(value)) if isinstance(value, np.ndarray | np.generic) else value


def check_call(name, arguments, keywords):
    """Refuse a call that CuPy would, or whose result would depend on the device."""
    ufunc, _, method = name.partition(".")
    short = name.removeprefix("ndarray.")
    if method in UFUNC_METHODS:
        assert ufunc in UFUNC_METHODS[method], f"CuPy has no {name}"
        assert method != "at" or arguments[0].dtype.name in AT_TYPES, f"CuPy's {name} takes no {arguments[0].dtype}"
    else:
        assert name in PARAMETERS, f"CuPy has no {name}"
        parameters = PARAMETERS[name]
        assert set(keywords) <= set(parameters), f"CuPy's {name} takes only {parameters}"
        assert len(arguments) <= len(parameters) or any("*" in one for one in parameters), f"too many for {name}"
    if short in ("zeros", "ones", "empty", "full"):
        assert not isinstance(arguments[0], OnDevice), "a size must be on the host: use int()"
    elif short not in MAKERS | {"append", "array"}:
        numbers = [value for value in arguments if isinstance(value, list | tuple | range) and len(value)]
        assert all(isinstance(value[0], OnDevice) for value in numbers), f"CuPy's {name} takes no list of numbers"
    assert name != "lexsort" or isinstance(arguments[0], OnDevice), "CuPy's lexsort takes one array"
    if short in SUMS:
        floats = [one.held for one in (*arguments, *keywords.values()) if getattr(one, "dtype", 0) in ("f4", "f8")]
        assert all((one == np.rint(one)).all() for one in floats), f"a GPU's {name} of fractions has other bits"


def on_device(name, function):
    @device_work
    def call(*arguments, **keywords):
        check_call(name, arguments, keywords)
        if name.endswith("argsort"):
            keywords["kind"] = "stable"  # as CuPy's always is, and NumPy's is only when asked
        return wrapped(function(*unwrapped(arguments), **{key: unwrapped(value) for key, value in keywords.items()}))

    return call


class OnDevice(np.lib.mixins.NDArrayOperatorsMixin):
    def __init__(self, held):
        assert held.dtype.kind in "biuf", f"CuPy has no arrays of {held.dtype}"
        self.held = held

    @property
    def __cuda_array_interface__(self):
        return self.held.__array_interface__

    def __array__(self, *_, **__):
        raise TypeError("a device array was used as a host array")

    def __array_ufunc__(self, ufunc, method, *inputs, **keywords):
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        return on_device(name, getattr(ufunc, method))(*inputs, **keywords)

    def __array_function__(self, function, _types, arguments, keywords):
        if function in (np.result_type, np.shape, np.ndim):
            return function(*unwrapped(arguments))
        return getattr(StandInGpu.xp, function.__name__)(*arguments, **keywords)

    def __getattr__(self, name):
        if name.startswith("_") or name == "ctypes":
            raise AttributeError(name)
        found = getattr(self.held, name)
        if not callable(found):
            return wrapped(found)
        if name in ("tolist", "tobytes", "item"):
            USAGE.copy_to_host(self.held.nbytes)
            return found
        return lambda *rest, **named: on_device(f"ndarray.{name}", getattr(np.ndarray, name))(self, *rest, **named)

    def __getitem__(self, at):
        return wrapped(self.held[at]) if isinstance(at, slice) else self._gather(at)

    @device_work
    def _gather(self, at):
        return wrapped(self.held[unwrapped(at)])

    @device_work
    def __setitem__(self, at, values):
        at, values = unwrapped((at, values))
        if isinstance(at, np.ndarray) and at.dtype != bool and at.ndim == np.ndim(values) == self.held.ndim == 1:
            at, values = at[::-1], values[::-1]  # of several writes to one place, a GPU may keep any
        self.held[at] = values

    def __iter__(self):
        return (self[at] for at in range(len(self)))

    def __len__(self):
        return len(self.held)

    def _scalar(self):
        USAGE.copy_to_host(self.held.nbytes)
        return self.held

    def __int__(self):
        return int(self._scalar())

    def __float__(self):
        return float(self._scalar())

    def __bool__(self):
        return bool(self._scalar())


class CuPy:
    def __getattr__(self, name):
        found = getattr(np, name)
        return found if isinstance(found, type) else on_device(name, found)

    def asarray(self, values, dtype=None):
        if isinstance(values, OnDevice):
            return OnDevice(np.asarray(values.held, dtype))
        on_host = np.asarray(values, dtype)
        USAGE.bytes_to_device += on_host.nbytes
        return OnDevice(device_work(np.array)(on_host))

    def asnumpy(self, values):
        if not isinstance(values, OnDevice):
            return np.asarray(values)
        USAGE.copy_to_host(values.held.nbytes)
        return device_work(np.array)(values.held)


@dataclass(frozen=True)
class StandInGpu(Gpu):
    libraries: tuple = ()
    bytes_per_tile: int = 1 << 18
    xp = CuPy()

    @property
    def lanes(self):
        return CPU.lanes

    def has(self, library):
        return library in self.libraries

    @device_work
    def launch(self, kernel, items, *arguments, **options):
        assert isinstance(items, int | np.integer), "the number of items must be on the host: use int()"
        USAGE.launches += items > 0
        self.run(kernel, items, _as_kernel_arguments(arguments), options)

    def run(self, kernel, items, arguments, options):
        CPU.launch(kernel, items, *arguments, **options)

    def tile_bytes(self):
        return self.bytes_per_tile


@dataclass(frozen=True)
class OnWorkersOnly(StandInGpu):
    """The GPU of a cluster whose client has none."""

    client: int = 0

    @property
    def xp(self):
        assert os.getpid() != self.client, "the client used a GPU"
        return StandInGpu.xp


def _as_kernel_arguments(value):
    if isinstance(value, tuple):
        parts = map(_as_kernel_arguments, value)
        return type(value)(*parts) if hasattr(value, "_fields") else tuple(parts)
    assert not isinstance(value, OnDevice) or value.ndim, "a number that a kernel takes must be on the host: use int()"
    return unwrapped(value)


def csr_matrix(parts, shape):
    from scipy import sparse

    assert [part.dtype for part in parts] == [np.float32, np.int32, np.int32]
    USAGE.cuml_calls.append(("cupyx.scipy.sparse.csr_matrix", (parts,), {"shape": shape}))
    return sparse.csr_matrix(unwrapped(parts), shape=shape)


class NearestNeighbors:
    """As unhelpful as cuML may be: its distances are a little off, so ties come in any order."""

    def __init__(self, **settings):
        USAGE.cuml_calls.append(("cuml.neighbors.NearestNeighbors", (), settings))
        self.count = settings["n_neighbors"]

    def fit(self, *arguments):
        USAGE.cuml_calls.append(("cuml.neighbors.NearestNeighbors.fit", (self, *arguments), {}))
        (self.index,) = arguments
        return self

    def kneighbors(self, *arguments):
        from sklearn.metrics.pairwise import cosine_distances

        USAGE.cuml_calls.append(("cuml.neighbors.NearestNeighbors.kneighbors", (self, *arguments), {}))
        distances = cosine_distances(*arguments, self.index)
        distances += np.random.default_rng(0).uniform(-1e-5, 1e-5, distances.shape).astype(np.float32)
        rows = np.argsort(distances, axis=1)[:, : self.count].astype(np.int32)
        return wrapped((np.take_along_axis(distances, rows, axis=1), rows))
