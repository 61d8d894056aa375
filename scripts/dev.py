"""Set up an environment and then run something in it. Needs only Python 3.11 or later.

python3 scripts/dev.py example    standardize examples/transactions.csv
python3 scripts/dev.py test       run the tests; further arguments go to pytest
python3 scripts/dev.py peers      set up .venv-peers, which `python -m benchmarks` compares with
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TASKS = {
    "example": (".venv", "--editable=.", "gpumatch standardize examples/transactions.csv -o standardized.csv"),
    "test": (".venv", "--editable=.[test]", "pytest -n auto"),
    "peers": (".venv-peers", "--requirement=benchmarks/peers/requirements.txt", "pip check"),
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    environment, requirement, command = TASKS[sys.argv[1]]
    python = ROOT / environment / ("Scripts" if os.name == "nt" else "bin") / "python"
    if not python.parent.exists():
        venv.create(ROOT / environment, with_pip=True)
    for arguments in (["pip", "install", "--quiet", requirement], [*command.split(), *sys.argv[2:]]):
        if status := subprocess.call([python, "-m", *arguments], cwd=ROOT):
            sys.exit(status)
