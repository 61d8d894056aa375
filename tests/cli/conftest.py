import csv
import logging
import shlex
import shutil
import signal
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from gpumatch.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"


@dataclass
class Result:
    status: int
    out: str
    err: str


class Shell:
    """Runs the command's entry point in a folder that holds only the examples."""

    def __init__(self, folder, monkeypatch, capfd):
        self.folder, self._monkeypatch, self._capfd = folder, monkeypatch, capfd

    def run(self, command):
        self._monkeypatch.setattr(sys, "argv", ["gpumatch", *shlex.split(command)])
        self._monkeypatch.setattr(logging.getLogger("gpumatch"), "handlers", [])
        with pytest.raises(SystemExit) as stop:
            main()
        return Result(stop.value.code or 0, *self._capfd.readouterr())

    def succeeds(self, command):
        result = self.run(command)
        assert result.status == 0, result.err
        return result

    def fails(self, command):
        """The one line of error. Nothing may be left behind or changed."""
        before = self.contents()
        result = self.run(command)
        assert result.status != 0
        assert self.contents() == before
        errors = [line for line in result.err.splitlines() if line.startswith("gpumatch: error: ")]
        assert errors == result.err.splitlines()[-1:]
        return errors[0]

    def contents(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def write(self, name, *lines):
        (self.folder / name).write_text("".join(f"{line}\n" for line in lines), "utf-8")

    def read(self, name):
        with (self.folder / name).open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))


@pytest.fixture
def shell(tmp_path, monkeypatch, capfd):
    logger = logging.getLogger("gpumatch")
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(logger, "propagate", logger.propagate)
    level, on_terminate = logger.level, signal.getsignal(signal.SIGTERM)
    yield Shell(tmp_path, monkeypatch, capfd)
    logger.setLevel(level)
    signal.signal(signal.SIGTERM, on_terminate)
