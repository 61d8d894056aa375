"""The package as users get it: outside the checkout, with only the default dependencies."""

import os
import shutil
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import numpy
import pytest

ROOT = Path(__file__).parent.parent


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, committed to a repository of its own."""
    copy = tmp_path_factory.mktemp("source")
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).stdout.splitlines():
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for step in (("init",), ("add", "."), (*identity, "commit", "-m", "Copy")):
        run("git", *step, cwd=copy)
    return copy


def test_a_wheel_and_a_git_url_run_the_main_job(repository, tmp_path):
    venv.create(tmp_path / "env", with_pip=True)
    pip = (tmp_path / "env/bin/python", "-m", "pip")
    run(*pip, "wheel", "--no-deps", repository, "-w", tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    assert {name.split("/")[0].split("-")[0] for name in zipfile.ZipFile(wheel).namelist()} == {
        "gpumatch",
        "gpumatch_kernels",
    }

    def standardize(*options):
        command = (tmp_path / "env/bin/gpumatch", "standardize", "in.csv", "-o", "out.csv", *options)
        done = run(*command, cwd=tmp_path, env=os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")})
        assert "Walmart" in (tmp_path / "out.csv").read_text()
        (tmp_path / "out.csv").unlink()
        return done.stderr

    (tmp_path / "in.csv").write_text("descriptor\nWM SUPERCENTER #4521\nSQ *FERN BAKERY\nFERN BAKERY CAFE\n")
    run(*pip, "install", "--no-compile", wheel, f"numpy=={numpy.__version__}")
    # A file in the cache folder's place stops even root from writing beside the source.
    (kernels,) = tmp_path.glob("env/lib/*/site-packages/gpumatch_kernels")
    shutil.rmtree(kernels / "__pycache__", ignore_errors=True)
    (kernels / "__pycache__").touch()
    # All but one kernel are taken from this checkout, since compiling them takes half a minute.
    (cache := tmp_path / "cache/gpumatch").mkdir(parents=True)
    for compiled in (ROOT / "kernels/__pycache__").glob("*.o"):
        if not compiled.name.startswith("hash_spans"):
            shutil.copy(compiled, cache)
    assert "Compiling" in standardize()
    assert "Compiling" not in standardize("--catalog", "catalog.db")

    (kernels / "__pycache__").unlink()
    run(*pip, "install", "--force-reinstall", "--no-deps", f"git+{repository.as_uri()}")
    standardize()


def imported_by(*arguments):
    log = run(sys.executable, "-X", "importtime", *arguments).stderr
    return {line.split("|")[-1].strip() for line in log.splitlines()}


@pytest.mark.parametrize(
    "arguments", [["-c", "import gpumatch"], ["-m", "gpumatch", "--help"], ["-m", "gpumatch", "match", "-h"]]
)
def test_starting_up_loads_no_compiler(arguments):
    imported = imported_by(*arguments)
    assert "gpumatch" in imported
    assert not imported & {"numba", "llvmlite", "numpy", "pyarrow"}


@pytest.mark.parametrize("command", ["standardize", "match"])
def test_a_second_run_loads_only_what_it_uses(command, tmp_path):
    (tmp_path / "in.csv").write_text("descriptor,amount\nSQ *FERN BAKERY,1\nFERN BAKERY CAFE,2\n")
    for _ in range(2):
        imported = imported_by("-m", "gpumatch", command, tmp_path / "in.csv", "-o", tmp_path / "out.parquet")
    assert "pyarrow" in imported
    assert not imported & {"numba", "scipy", "sqlalchemy", "dask"}
