"""Every kernel that runs on a GPU, found from the source: in the simulator, and through the CUDA compiler."""

import gc
import os
import re
import subprocess
import sys
from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np
import pytest

from tests.gpu.simulate import exercise, kernels_launched_on_any_device
from tests.gpu.stand_ins import StandInGpu

pytest.importorskip("numba_cuda")

MAY_ROUND_DIFFERENTLY = {"pack_rows"}
"""Its norms are only checked to lie near 1."""
MOST_LOCAL_BYTES = 10_000
"""CUDA sets this much aside for every thread that a card can hold, which is 2.7 GB on an H100."""


def test_the_simulator_agrees_with_the_cpu():
    subprocess.run(
        [sys.executable, "-m", "tests.gpu.simulate"], env=os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}, check=True
    )


@dataclass(frozen=True)
class Recorder(StandInGpu):
    launched: dict = field(default_factory=dict, compare=False)

    def run(self, kernel, items, arguments, options):
        self.launched[kernel.__name__] = kernel, tuple(map(_emptied, arguments))
        super().run(kernel, items, arguments, options)


def _emptied(value):
    if isinstance(value, tuple):
        return type(value)(*map(_emptied, value))
    return np.empty(0, value.dtype) if isinstance(value, np.ndarray) else value


@pytest.fixture(scope="module")
def launched():
    exercise(device := Recorder())
    gc.disable()  # a tenth of the compiler's time
    yield device.launched
    gc.enable()


@pytest.mark.parametrize("name", sorted(kernels_launched_on_any_device()))
def test_every_kernel_compiles_for_sm_90(name, launched, monkeypatch):
    import numba
    from numba import cuda
    from numba.cuda.typing.typeof import typeof

    from gpumatch_kernels.cuda import compiled

    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: SimpleNamespace(compute_capability=(9, 0)))
    kernel, arguments = launched[name]
    signature = (numba.int64, numba.int64, typeof(arguments))
    ptx, _ = cuda.compile_ptx(compiled(kernel).py_func, signature, device=False, cc=(9, 0))
    assert ".target sm_90" in ptx
    assert "st.global" in ptx or "atom." in ptx or "red." in ptx, "it writes nothing"
    assert name not in ("scan_tiles", "fill_table") or "atom." in ptx
    assert "NRT_" not in ptx, "it allocates"
    assert name in MAY_ROUND_DIFFERENTLY or "fma." not in ptx, "a fused product and sum has other bits than the CPU's"
    assert sum(map(int, re.findall(r"__local_depot\d+\[(\d+)\]", ptx))) <= MOST_LOCAL_BYTES


def test_a_kernel_compiles_where_no_cache_can_be_written(monkeypatch):
    from numba.cuda.core.caching import CacheImpl

    from gpumatch_kernels.cuda import compiled
    from gpumatch_kernels.hashing import hash_spans

    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    assert compiled.__wrapped__(hash_spans).py_func.__qualname__.startswith("hash_spans_")
