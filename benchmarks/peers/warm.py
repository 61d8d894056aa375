"""The peers that are whole programs, in a warm process: MODULE and then its own arguments."""

import runpy
import sys
from importlib import import_module
from unittest.mock import patch

from benchmarks.peers.clock import WARM_UP_ROWS, clock


def group_descriptors(module: str, source: str, *_: str) -> None:
    """Its files are not counted against it, since gpumatch is given a column in memory."""
    import pandas as pd

    rows = pd.read_parquet(source)

    def group(size: int) -> None:
        with patch("pandas.read_parquet", lambda _: rows[:size].copy()), patch("pandas.DataFrame.to_parquet"):
            runpy.run_module(module)

    clock(lambda: group(len(rows)), lambda: group(WARM_UP_ROWS))


def splink_places(module: str, *arguments: str) -> None:
    clock(lambda: import_module(module).main(*arguments), lambda: import_module(module))


if __name__ == "__main__":
    name = sys.argv.pop(1)
    program = splink_places if name == "splink_places" else group_descriptors
    program(f"benchmarks.peers.{name}", *sys.argv[1:])
