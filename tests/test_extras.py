"""Without its extra, a command says in one line which to install."""

import subprocess
import sys
from pathlib import Path

import pytest

TRAINING = Path(__file__).parent.parent / "examples" / "training"
WITHOUT = "import sys; sys.modules[sys.argv.pop(1)] = None; from gpumatch.cli import main; main()"
STANDARDIZE = ["standardize", TRAINING / "records.csv", "-o"]


@pytest.mark.parametrize(
    ("extra", "module", "arguments"),
    [
        ("dask", "distributed", [*STANDARDIZE, "out.csv", "--workers", "1"]),
        ("excel", "xlsxwriter", [*STANDARDIZE, "out.xlsx"]),
        ("postgres", "psycopg", ["catalog", "merchants", "postgresql:///unused"]),
        ("report", "duckdb", ["report", "unused.csv", "-o", "out.html"]),
        ("serve", "uvicorn", ["serve", "--catalog", "unused.db"]),
        ("train", "sklearn", ["retrain", "--catalog", "unused.db", "-o", "out"]),
        ("train", "sklearn", ["places-train", TRAINING / "records.csv", "--pairs", TRAINING / "labels.csv", "-o", "m"]),
    ],
)
def test_a_missing_extra_is_named(extra, module, arguments, tmp_path):
    done = subprocess.run([sys.executable, "-c", WITHOUT, module, *arguments], cwd=tmp_path, capture_output=True)
    assert done.returncode == 1
    assert done.stderr.decode().endswith(f"needs the {extra} extra: pip install 'gpumatch[{extra}]'\n")
    assert b"Traceback" not in done.stderr
    assert list(tmp_path.iterdir()) == []
