"""Stand-ins for CuPy and cuML. They run our side of each call on the CPU, and say nothing about a GPU.

Like CuPy's, these arrays refuse to mix with NumPy's. Calls are recorded, to be checked against the real signatures.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import cosine_distances

from gpumatch.compute.device import CPU, Gpu

CALLS = []
"""Each call's dotted name, arguments and keywords."""


def unwrapped(value):
    if hasattr(value, "_fields"):
        return type(value)(*map(unwrapped, value))
    if isinstance(value, tuple | list):
        return type(value)(map(unwrapped, value))
    assert not isinstance(value, np.ndarray), "a host array met a device array"
    return value.held if isinstance(value, OnDevice) else value


def wrapped(value):
    if isinstance(value, tuple):
        return tuple(map(wrapped, value))
    return OnDevice(np.asarray(value)) if isinstance(value, np.ndarray | np.generic) else value


def on_device(name, function):
    def call(*arguments, **keywords):
        CALLS.append((name, arguments, keywords))
        return wrapped(function(*unwrapped(arguments), **{key: unwrapped(value) for key, value in keywords.items()}))

    return call


class OnDevice(np.lib.mixins.NDArrayOperatorsMixin):
    def __init__(self, held):
        self.held = held

    def __array__(self, *_, **__):
        raise TypeError("a device array was used as a host array")

    def __array_ufunc__(self, ufunc, method, *inputs, **keywords):
        return on_device(f"cupy.{ufunc.__name__}", getattr(ufunc, method))(*inputs, **keywords)

    def __array_function__(self, function, _types, arguments, keywords):
        return on_device(f"cupy.{function.__name__}", function)(*arguments, **keywords)

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        found = getattr(self.held, name)
        if not callable(found):
            return wrapped(found)
        return lambda *rest, **keywords: on_device(f"cupy.ndarray.{name}", getattr(np.ndarray, name))(
            self, *rest, **keywords
        )

    def __getitem__(self, at):
        return wrapped(self.held[unwrapped(at)])

    def __setitem__(self, at, values):
        self.held[unwrapped(at)] = unwrapped(values)

    def __len__(self):
        return len(self.held)

    def __int__(self):
        return int(self.held)

    def __bool__(self):
        return bool(self.held)


class CuPy:
    def __getattr__(self, name):
        return on_device(f"cupy.{name}", getattr(np, name))

    def asarray(self, values, *rest):
        CALLS.append(("cupy.asarray", (values, *rest), {}))
        return OnDevice(np.array(getattr(values, "held", values), *rest))

    def asnumpy(self, values):
        CALLS.append(("cupy.asnumpy", (values,), {}))
        return np.array(getattr(values, "held", values))


@dataclass(frozen=True)
class StandInGpu(Gpu):
    libraries: tuple = ()
    xp = CuPy()

    @property
    def lanes(self):
        return CPU.lanes

    def has(self, library):
        return library in self.libraries

    def launch(self, kernel, items, *arguments, **options):
        CPU.launch(kernel, items, *unwrapped(arguments), **options)

    def tile_bytes(self):
        return 1 << 18


def csr_matrix(parts, shape):
    assert [part.dtype for part in parts] == [np.float32, np.int32, np.int32]
    return on_device("cupyx.scipy.sparse.csr_matrix", sparse.csr_matrix)(parts, shape=shape)


class NearestNeighbors:
    """As unhelpful as cuML may be: its distances are a little off, so ties come in any order."""

    def __init__(self, **settings):
        CALLS.append(("cuml.neighbors.NearestNeighbors", (), settings))
        self.count = settings["n_neighbors"]

    def fit(self, *arguments):
        CALLS.append(("cuml.neighbors.NearestNeighbors.fit", (self, *arguments), {}))
        (self.index,) = arguments
        return self

    def kneighbors(self, *arguments):
        CALLS.append(("cuml.neighbors.NearestNeighbors.kneighbors", (self, *arguments), {}))
        distances = cosine_distances(*arguments, self.index)
        distances += np.random.default_rng(0).uniform(-1e-5, 1e-5, distances.shape).astype(np.float32)
        rows = np.argsort(distances, axis=1)[:, : self.count].astype(np.int32)
        return wrapped((np.take_along_axis(distances, rows, axis=1), rows))
