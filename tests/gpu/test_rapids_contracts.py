"""What the real RAPIDS wheels can tell without a GPU: whether they take our patterns and our calls."""

import inspect
import pkgutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import create_autospec

import pyarrow as pa
import pytest

import gpumatch
from gpumatch.cluster.parity import compare_with_cpu
from gpumatch.compute.device import CPU, Gpu
from gpumatch.compute.partitions import Runner
from gpumatch.compute.regex.strings import ArrowStrings
from gpumatch.compute.text import Text
from gpumatch.merchants.reading.features import Features
from gpumatch.merchants.reading.parse import Parser
from gpumatch.merchants.words.data_files import DataFiles
from tests.cluster.jobs import standardize, write_cards
from tests.gpu import stand_ins

pytestmark = pytest.mark.skipif(not find_spec("cudf"), reason="needs the RAPIDS wheels of the `gpu` extra, but no GPU")

MYPY_SETTINGS = """
[mypy]
follow_imports = skip
follow_imports_for_stubs = True
ignore_missing_imports = True
[mypy-pylibcudf.*]
follow_imports = silent
"""


def test_libcudf_compiles_every_shipped_pattern(monkeypatch):
    from gpumatch.compute.regex.cudf_strings import compile_pattern

    used = []
    monkeypatch.setattr(ArrowStrings, "replace", lambda self, *rule: used.append(rule) or self)
    parser, strings = Parser.of(DataFiles()), ArrowStrings.of(Text.of(pa.array(["ACME LTD"]), CPU))
    Features.of(strings, parser.lists["suffix"])
    rules = [rule for section in parser.rules.values() for rule in section]
    for rule in rules:
        rule.value(strings)
        strings.replace(rule.pattern, rule.replacement)
    assert len(used) > 2 * len(rules) > 40
    for pattern, _ in used:
        compile_pattern(pattern)
    with pytest.raises(RuntimeError):
        compile_pattern("(?<=A)B")


def test_calls_to_cudf_fit_its_typed_signatures(tmp_path):
    pytest.importorskip("mypy")
    sources = [path for path in Path(gpumatch.__file__).parent.rglob("*.py") if "import pylibcudf" in path.read_text()]
    (tmp_path / "mypy.ini").write_text(MYPY_SETTINGS)
    (tmp_path / "wrong.py").write_text("import pylibcudf as plc\nplc.copying.gather(1, 2, 3)\n")
    command = [sys.executable, "-m", "mypy", "--no-error-summary", "wrong.py", *sources]
    errors = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout.splitlines()
    assert len(sources) == 2
    assert errors
    # The stubs define every member of an enum as `...`.
    assert [error for error in errors if not error.startswith("wrong.py") and "EllipsisType" not in error] == []


def test_calls_to_cupy_and_cuml_fit_their_signatures(request, tmp_path):
    real = {name: pkgutil.resolve_name(name) for name in ("cupy", "cupyx.scipy.sparse", "cuml.neighbors")}
    stand_in = request.getfixturevalue("stand_in")
    compare_with_cpu(stand_in)
    standardize(Runner(stand_in), write_cards(tmp_path, rows=500, distinct=300), f"{tmp_path}/out/")
    assert {"cupy.searchsorted", "cuml.neighbors.NearestNeighbors.kneighbors"} <= {call[0] for call in stand_ins.CALLS}
    for name, arguments, keywords in stand_ins.CALLS:
        module = next(module for module in real if name.startswith(f"{module}."))
        function = real[module]
        for part in name.removeprefix(f"{module}.").split("."):
            function = getattr(function, part)
        if inspect.isfunction(function) or module != "cupy":
            inspect.signature(function).bind(*arguments, **keywords)
        else:  # compiled, with its signature in the first lines of its documentation
            assert all(keyword in function.__doc__.partition(")")[0] for keyword in keywords), name
        if name.endswith("NearestNeighbors"):
            assert keywords["metric"] in real[module].VALID_METRICS_SPARSE[keywords["algorithm"]]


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
    assert Gpu().tile_bytes() == 2 << 30


def test_several_gpus_get_a_cuda_cluster_with_a_pool_and_spilling(monkeypatch):
    import dask_cuda
    import distributed

    from gpumatch.cluster import connect, start

    class StartedError(Exception):
        pass

    own = inspect.signature(dask_cuda.LocalCUDACluster)
    cluster = create_autospec(dask_cuda.LocalCUDACluster, side_effect=StartedError)
    monkeypatch.setattr(dask_cuda, "LocalCUDACluster", cluster)
    monkeypatch.setattr(connect, "why_no_gpu", lambda: None)
    for module in (connect, start):
        monkeypatch.setattr(module, "gpu_count", lambda: 4)
    with pytest.raises(StartedError), start.open_runner(start.RunOptions()):
        pass
    given = cluster.call_args.kwargs
    assert set(own.bind(**given).kwargs) - set(own.parameters) <= set(
        inspect.signature(distributed.LocalCluster).parameters
    )
    assert (given["n_workers"], given["enable_cudf_spill"], given["rmm_pool_size"]) == (4, True, 0.5)


def test_dask_cuda_knows_which_partitions_to_spill_from_the_gpu():
    script = """
from types import SimpleNamespace
from dask_cuda.is_device_object import is_device_object
from gpumatch.cluster.held import Held
from gpumatch.search.vectors import Vectors
assert is_device_object(Held(Vectors(None, SimpleNamespace(__cuda_array_interface__={}), None, 0)))
assert not is_device_object(Held(Vectors(None, None, None, 0)))
"""
    subprocess.run([sys.executable, "-c", script], check=True)
