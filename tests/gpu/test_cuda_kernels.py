import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from gpumatch.compute.device import Cpu
from tests.gpu.simulate import exercise

pytest.importorskip("numba_cuda")


def test_the_simulator_agrees_with_the_cpu():
    subprocess.run(
        [sys.executable, "-m", "tests.gpu.simulate"], env=os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}, check=True
    )


def test_every_kernel_compiles_for_sm_90(monkeypatch):
    import numba
    from numba import cuda
    from numba.cuda.typing.typeof import typeof

    from gpumatch_kernels.cuda import compiled

    launched = {}

    class Recorder(Cpu):
        name = "gpu"  # so that it is given the GPU's kernels

        def launch(self, kernel, items, *arguments, **options):
            launched[kernel] = tuple(value.copy() if isinstance(value, np.ndarray) else value for value in arguments)
            super().launch(kernel, items, *arguments, **options)

    exercise(Recorder())
    assert {"scan_tiles", "weigh_ngrams", "translate", "pack_rows", "offer_candidates"} <= {
        kernel.__name__ for kernel in launched
    }

    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: SimpleNamespace(compute_capability=(9, 0)))
    for kernel, arguments in launched.items():
        signature = (numba.int64, numba.int64, typeof(arguments))
        ptx, _ = cuda.compile_ptx(compiled(kernel).py_func, signature, device=False, cc=(9, 0))
        assert ".target sm_90" in ptx
        assert ("atom." in ptx) == (kernel.__name__ in ("scan_tiles", "offer_diagonal", "offer_candidates"))
