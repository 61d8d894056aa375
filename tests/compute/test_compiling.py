import subprocess
from unittest.mock import patch

from gpumatch.compute import compiling
from gpumatch.merchants.pipeline import KERNELS
from gpumatch_kernels.cpu import loader
from scripts.list_kernels import launched_kernels


def test_the_list_has_most_of_the_kernels_that_standardize_launches():
    missing = set(launched_kernels()) - set(KERNELS.read_text().splitlines())
    assert len(missing) <= 8, "run python -m scripts.list_kernels"


def test_each_line_finds_the_machine_code_that_its_launch_used():
    lines = launched_kernels()
    with (
        patch.object(loader, "_compiler") as compiler,
        patch.object(loader, "cached_object_code", wraps=loader.cached_object_code),
    ):
        compiling.compile_listed(lines)
        assert loader.cached_object_code.call_count == len(lines)
    assert not compiler.called


def test_helpers_start_only_once_in_a_process_that_compiles_and_are_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(compiling, "thread_count", lambda: 3)
    loader._compiler.cache_clear()
    with patch.object(subprocess, "Popen") as start:
        for has_compiled, started in ((False, 0), (True, 2), (True, 2)):
            if has_compiled:
                loader._compiler()
            with compiling.compiling_ahead(tmp_path):
                assert start.call_count == started
    assert start.return_value.kill.call_count == 2
