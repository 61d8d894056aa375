"""What the real RAPIDS wheels can tell without a GPU: whether they take our patterns and our calls."""

import inspect
import pkgutil
import re
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec
from operator import attrgetter
from pathlib import Path
from unittest.mock import Mock, create_autospec

import pyarrow as pa
import pytest
from scipy import sparse

import gpumatch
from gpumatch.cluster.devices import share_memory_pool
from gpumatch.compute.device import CPU, Gpu
from gpumatch.compute.regex.strings import ArrowStrings
from gpumatch.compute.text import Text
from gpumatch.merchants.reading.cleanup import FEATURES, load_rules
from gpumatch.merchants.words.data_files import DataFiles
from gpumatch.search.cosine import cosine_top_k
from tests.gpu import cupy_interface, stand_ins

pytestmark = pytest.mark.skipif(not find_spec("cudf"), reason="needs the RAPIDS wheels of the `gpu` extra, but no GPU")

MYPY_SETTINGS = """
[mypy]
follow_imports = skip
follow_imports_for_stubs = True
ignore_missing_imports = True
[mypy-pylibcudf.*,rmm.*]
follow_imports = silent
"""


def test_libcudf_compiles_what_users_rules_are_made_into(monkeypatch):
    from gpumatch.compute.regex.cudf_strings import compile_pattern

    used = []
    monkeypatch.setattr(ArrowStrings, "replace", lambda self, *rule: used.append(rule) or self)
    patterns = [
        " <date or card>$",
        " <stamp>$",
        "^(?:<wallet>) (.)",
        "(.) (?:<last suffix>)$",
        "^(<facilitator star>) ",
    ]
    written = "".join(f"- {feature} '{pattern}' ''\n" for feature in FEATURES for pattern in patterns)
    rules = load_rules(DataFiles((("cleanup.txt", written),)))["statement"]
    for rule in rules:
        rule.taken_from(ArrowStrings.of(Text.of(pa.array(["ACME LTD"]), CPU)))
        used.append((rule.needs, ""))
    assert len(used) > 2 * len(rules) > 40
    for pattern, _ in used:
        compile_pattern(pattern)
    with pytest.raises(RuntimeError):
        compile_pattern("(?<=A)B")


def test_calls_to_cudf_and_rmm_fit_their_typed_signatures(tmp_path):
    pytest.importorskip("mypy")
    files = Path(gpumatch.__file__).parent.rglob("*.py")
    sources = [path for path in files if re.search("import (pylibcudf|rmm)", path.read_text())]
    (tmp_path / "mypy.ini").write_text(MYPY_SETTINGS)
    (tmp_path / "wrong.py").write_text(
        "import pylibcudf as plc\nplc.copying.gather(1, 2, 3)\nimport rmm\nrmm.mr.PoolMemoryResource(size=1)\n"
    )
    command = [sys.executable, "-m", "mypy", "--no-error-summary", "wrong.py", *sources]
    errors = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout.splitlines()
    assert len(sources) >= 2
    assert {"wrong.py:2", "wrong.py:4"} <= {error.partition(": ")[0] for error in errors}
    # The stubs define every member of an enum as `...`.
    assert [error for error in errors if not error.startswith("wrong.py") and "EllipsisType" not in error] == []


def test_the_stand_in_takes_nothing_that_cupy_does_not():
    real = cupy_interface.installed()
    for name, parameters in cupy_interface.listed().items():
        assert set(parameters) <= set(real[name]), name


def test_calls_to_cuml_fit_its_signatures(request):
    real = {name: pkgutil.resolve_name(name) for name in ("cupyx.scipy.sparse", "cuml.neighbors")}
    stand_in = replace(request.getfixturevalue("stand_in"), search="cuml")
    cosine_top_k(sparse.eye_array(40), sparse.eye_array(40), 3, 0.5, stand_in)
    assert stand_ins.USAGE.cuml_calls[-1][0] == "cuml.neighbors.NearestNeighbors.kneighbors"
    for name, arguments, keywords in stand_ins.USAGE.cuml_calls:
        module = next(module for module in real if name.startswith(f"{module}."))
        function = attrgetter(name.removeprefix(f"{module}."))(real[module])
        inspect.signature(function).bind(*arguments, **keywords)
        if name.endswith("NearestNeighbors"):
            assert keywords["metric"] in real[module].VALID_METRICS_SPARSE[keywords["algorithm"]]


@pytest.mark.parametrize("is_chosen", [False, True])
def test_one_gpu_gets_a_pool_unless_an_allocator_has_been_chosen(monkeypatch, is_chosen):
    import cupy
    import rmm

    current, chosen = object() if is_chosen else Mock(spec=rmm.mr.CudaMemoryResource), []
    monkeypatch.setattr(rmm.mr, "get_current_device_resource", lambda: current)
    monkeypatch.setattr(rmm.mr, "PoolMemoryResource", lambda upstream, initial_pool_size: ("pool", upstream))
    monkeypatch.setattr(rmm.mr, "set_current_device_resource", chosen.append)
    monkeypatch.setattr(cupy.cuda, "set_allocator", lambda allocator: chosen.append(allocator.__name__))
    share_memory_pool()
    assert chosen == ([] if is_chosen else [("pool", current), "rmm_cupy_allocator"])


def test_calls_to_the_cuda_runtime_fit_its_signatures(monkeypatch):
    import cupy

    from gpumatch.cluster.machine import describe_machine

    answers = {
        "getDeviceCount": 2,
        "getDeviceProperties": {"name": b"Card", "totalGlobalMem": 8e10},
        "memGetInfo": (8 << 30, 9 << 30),
        "driverGetVersion": 1,
        "runtimeGetVersion": 2,
    }
    for name, answer in answers.items():
        monkeypatch.setattr(
            cupy.cuda.runtime, name, create_autospec(getattr(cupy.cuda.runtime, name), return_value=answer)
        )
    assert describe_machine()["gpu"] == "Card (80 GB), Card (80 GB); driver 1, runtime 2"
    assert Gpu().tile_bytes() == (9 << 30) // 16


def test_several_gpus_get_a_cuda_cluster_with_a_pool_and_spilling(monkeypatch):
    import dask_cuda
    import distributed

    from gpumatch.cluster import connect, options, start

    class StartedError(Exception):
        pass

    own = inspect.signature(dask_cuda.LocalCUDACluster)
    cluster = create_autospec(dask_cuda.LocalCUDACluster, side_effect=StartedError)
    monkeypatch.setattr(dask_cuda, "LocalCUDACluster", cluster)
    monkeypatch.setattr(connect, "why_no_gpu", lambda: None)
    for module in (connect, options):
        monkeypatch.setattr(module, "gpu_count", lambda: 4)
    with pytest.raises(StartedError), start.open_runner(start.RunOptions()):
        pass
    given = cluster.call_args.kwargs
    assert set(own.bind(**given).kwargs) - set(own.parameters) <= set(
        inspect.signature(distributed.LocalCluster).parameters
    )
    assert (given["n_workers"], given["device_memory_limit"], given["rmm_pool_size"]) == (4, 0.4, 0.5)


def test_dask_cuda_knows_which_partitions_to_spill_from_the_gpu():
    script = """
from dask_cuda.is_device_object import is_device_object
from gpumatch.cluster.held import Held
from gpumatch.search.vectors import Vectors
assert is_device_object(Held(Vectors(None, type("OnGpu", (), {"__cuda_array_interface__": {}})(), None, 0)))
assert not is_device_object(Held(Vectors(None, None, None, 0)))
"""
    subprocess.run([sys.executable, "-c", script], check=True)
