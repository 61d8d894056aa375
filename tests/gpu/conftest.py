import importlib
import sys
from types import SimpleNamespace

import pytest

from gpumatch.compute import agreement
from gpumatch.compute.device import Gpu, why_no_gpu
from tests.gpu import stand_in_pylibcudf, stand_ins

CUDF_MODULES = ("gpumatch.compute.regex.cudf_strings", "gpumatch.jobs.cudf_rows")


@pytest.fixture
def stand_in(monkeypatch):
    """A device with stand-ins for all of RAPIDS. What passes on it has not run on a GPU."""
    monkeypatch.setitem(sys.modules, "pylibcudf", stand_in_pylibcudf)
    monkeypatch.setitem(sys.modules, "cuml.neighbors", SimpleNamespace(NearestNeighbors=stand_ins.NearestNeighbors))
    monkeypatch.setitem(sys.modules, "cupyx.scipy.sparse", SimpleNamespace(csr_matrix=stand_ins.csr_matrix))
    monkeypatch.setattr(agreement, "_agreed", set())
    for name in CUDF_MODULES:
        sys.modules.pop(name, None)
        importlib.import_module(name)
    yield stand_ins.StandInGpu(libraries=("cudf", "cuml"))
    for name in CUDF_MODULES:
        del sys.modules[name]
    stand_ins.USAGE.clear()


@pytest.fixture
def real_gpu():
    if obstacle := why_no_gpu():
        pytest.skip(f"needs a GPU: {obstacle}")
    return Gpu()


class WithoutRapids(Gpu):
    def has(self, library):
        return False


@pytest.fixture(params=["stand-in for CuPy", "stand-in for RAPIDS", "GPU with CuPy", "GPU with RAPIDS"])
def gpu(request):
    device = request.getfixturevalue("stand_in" if "stand-in" in request.param else "real_gpu")
    if "CuPy" in request.param:
        return stand_ins.StandInGpu() if "stand-in" in request.param else WithoutRapids()
    if not (device.has("cudf") and device.has("cuml")):
        pytest.skip("needs cuDF and cuML")
    return device
