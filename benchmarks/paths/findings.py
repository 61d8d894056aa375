"""Growth from size to size, and the cells that fall short of a target, worst first."""

from collections.abc import Iterator, Sequence
from math import log10

from benchmarks.harness import Row
from benchmarks.paths.cells import AXES, SEARCHES

LEAST_LEAD = 2
FAST_ENOUGH = 0.02
"""A call of fewer seconds needs no lead."""
MOST_GROWTH = 12
"""Of time or memory for ten times the input. The time of a search is only stated."""
MEASURES = {"time per tenfold": "seconds", "memory per tenfold": "peak GB"}


def with_growth(rows: Sequence[Row]) -> Iterator[Row]:
    """Yield each row with its growth from the next smaller size on the same path."""
    for row in rows:
        smaller = [
            other for other in rows if _path(other) == _path(row) and other["rows"] < row["rows"] and other["seconds"]
        ]
        if not smaller or not row["seconds"]:
            yield row
            continue
        before = max(smaller, key=lambda other: other["rows"])
        tenfolds = log10(row["rows"] / before["rows"])
        growth = {name: (row[measure] / before[measure]) ** (1 / tenfolds) for name, measure in MEASURES.items()}
        exponent = log10(growth["time per tenfold"]) if row["feature"] in SEARCHES else None
        yield {**row, **growth, "search exponent": exponent}


def gaps(rows: Sequence[Row]) -> list[Row]:
    """Return the missed targets: cells with no result, and then the others by how far they fall short."""
    found = [
        {"path": f"{_path(row)}, {row['rows']:,} rows", "gap": gap, "short by": factor}
        for row in rows
        for gap, factor in _gaps_of(row)
    ]
    return sorted(found, key=lambda gap: -(gap["short by"] or float("inf")))


def _gaps_of(row: Row) -> Iterator[tuple[str, float | None]]:
    if row["note"]:
        yield row["note"], None
    if (lead := row.get("lead")) and lead < LEAST_LEAD and row["seconds"] >= FAST_ENOUGH:
        remark = f" ({row['peer note']})" if row["peer note"] else ""
        yield f"{lead:.2f} times as fast as {row['peer']}{remark}", LEAST_LEAD / lead
    for name in MEASURES:
        is_only_stated = name == "time per tenfold" and row["feature"] in SEARCHES
        if row.get(name, 0) > MOST_GROWTH and not is_only_stated:
            yield f"{row[name]:.1f} times the {name}", row[name] / MOST_GROWTH


def _path(row: Row) -> str:
    return " ".join(str(row[axis]) for axis in AXES if axis != "rows" and row[axis] is not None)
