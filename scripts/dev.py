"""Set up .venv and then run something in it. Needs only Python 3.11 or later.

python3 scripts/dev.py example    standardize examples/transactions.csv
python3 scripts/dev.py test       run the tests; further arguments go to pytest
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PYTHON = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin") / "python"
TASKS = {
    "example": (".", ["gpumatch", "standardize", "examples/transactions.csv", "-o", "standardized.csv"]),
    "test": (".[test]", ["pytest", "-n", "auto"]),
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    requirement, command = TASKS[sys.argv[1]]
    if not PYTHON.parent.exists():
        venv.create(PYTHON.parent.parent, with_pip=True)
    for arguments in (["pip", "install", "--quiet", "--editable", requirement], [*command, *sys.argv[2:]]):
        if status := subprocess.call([PYTHON, "-m", *arguments], cwd=ROOT):
            sys.exit(status)
