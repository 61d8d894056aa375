"""The matrix of paths, and the default selection from it."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

COMMANDS = ("cli", "dask-cli")
"""Timed as whole processes. The other interfaces are timed warm, with their input in memory."""
FRAMES = ("arrow", "pandas", "polars")
INTERFACES = {
    "cosine_top_k": ("scipy",),
    "match": (*COMMANDS, "list", *FRAMES),
    "join": (*COMMANDS, "list", *FRAMES, "dask-frame"),
    "dedupe": (*COMMANDS, "list", *FRAMES, "dask-frame"),
    "index": (*COMMANDS, "list", *FRAMES),
    "standardize": (*COMMANDS, "list", *FRAMES, "dask-frame"),
    "catalog": (*COMMANDS, "list", *FRAMES),
    "places": (*COMMANDS, *FRAMES),
    "report": ("cli", *FRAMES),
    "enrich": ("list", "http"),
}
AXES: dict[str, Sequence[Any]] = {
    "feature": list(INTERFACES),
    "interface": (*COMMANDS, "list", *FRAMES, "dask-frame", "scipy", "http"),
    "format": ("parquet", "csv"),
    "shape": ("ordinary", "distinct", "long", "cjk", "same", "prefix"),
    "threshold": (0.8, 0.0, 0.4, 0.6, 0.95),
    "rows": (1000, 100_000, 10_000_000),
}
SEARCHES = ("cosine_top_k", "match")


class Cell(NamedTuple):
    feature: str
    interface: str
    format: str | None
    shape: str
    threshold: float | None
    rows: int

    @property
    def is_warm(self) -> bool:
        return self.interface not in COMMANDS


def select(chosen: Mapping[str, Sequence[Any]]) -> Iterator[Cell]:
    """Yield every cell with the chosen values, and any value on the other axes. An unused axis is None."""
    for cell in map(Cell._make, product(*(chosen.get(axis) or values for axis, values in AXES.items()))):
        is_repeat = (cell.feature, cell.shape) == ("places", "distinct")  # ordinary records have distinct names
        if cell.interface in INTERFACES[cell.feature] and not is_repeat:
            yield cell._replace(
                format=None if cell.is_warm else cell.format,
                threshold=cell.threshold if cell.feature in SEARCHES else None,
            )


def _line(**varied: Sequence[Any]) -> Iterator[Cell]:
    """Return the cells along some axes, with the first value of the others."""
    return select({axis: values[:1] for axis, values in AXES.items()} | varied)


def default_cells() -> Iterator[Cell]:
    """Yield every feature through every interface, and then the inputs that are likeliest to be slow."""
    small, large, _ = AXES["rows"]
    features = list(INTERFACES)
    searches: dict[str, Sequence[Any]] = {"feature": SEARCHES, "interface": ["scipy", "arrow"], "shape": ["distinct"]}
    yield from _line(feature=features, interface=AXES["interface"], rows=AXES["rows"])
    yield from _line(feature=features, format=["csv"], rows=[large])
    yield from _line(feature=features, interface=["arrow"], shape=AXES["shape"], rows=[large])
    yield from _line(**searches, threshold=AXES["threshold"], rows=[small, 20_000])
