"""One call of the Python interface, in a warm process: FEATURE INTERFACE THRESHOLD FOLDER FILE.parquet..."""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

import gpumatch
from benchmarks.harness import THREADS
from benchmarks.peers.clock import WARM_UP_ROWS, clock


def _to_pandas(table: pa.Table) -> Any:
    return table.to_pandas(date_as_object=False)  # Dask would spend the call turning date objects into text


AS_FRAME: dict[str, Callable[[pa.Table], Any]] = {
    "arrow": lambda table: table,
    "list": lambda table: table["descriptor"].to_pylist(),
    "pandas": _to_pandas,
    "polars": lambda table: import_module("polars").from_arrow(table),
    "dask-frame": lambda table: import_module("dask.dataframe").from_pandas(_to_pandas(table), npartitions=THREADS),
}


def call(feature: str, threshold: str, folder: str, frames: dict[str, Any]) -> Any:
    """Call a feature as its user would: with whole frames where it takes them."""
    if feature == "places":
        return gpumatch.places.resolve(frames, distinct_sources=True)
    cards, scratch = frames["cards"], Path(tempfile.mkdtemp(dir=folder))
    names = cards if isinstance(cards, list) else cards["descriptor"]
    on = None if isinstance(cards, list) else "descriptor"
    calls: dict[str, Callable[[], Any]] = {
        "match": lambda: gpumatch.match(names, threshold=float(threshold), device="cpu"),
        "join": lambda: gpumatch.join(cards, frames["register"], on, device="cpu"),
        "dedupe": lambda: gpumatch.dedupe(cards, on, device="cpu"),
        "index": lambda: gpumatch.Index.build(cards, scratch / "cards.index", on, device="cpu"),
        "standardize": lambda: gpumatch.standardize(cards, device="cpu"),
        "catalog": lambda: gpumatch.standardize(cards, catalog=scratch / "catalog.db", device="cpu"),
        "report": lambda: gpumatch.insights.report(cards, scratch / "report.html"),
    }
    result = calls[feature]()
    return result.compute() if hasattr(result, "compute") else result


def main(feature: str, interface: str, threshold: str, folder: str, *sources: str) -> None:
    tables = {Path(source).stem: pq.read_table(source) for source in sources}

    def on_first(rows: int | None) -> Callable[[], Any]:
        frames = {name: AS_FRAME[interface](table[:rows]) for name, table in tables.items()}
        return partial(call, feature, threshold, folder, frames)

    clock(on_first(None), on_first(WARM_UP_ROWS))


if __name__ == "__main__":
    main(*sys.argv[1:])
