"""How gpumatch stands in the suite's rows: against each peer, and where it loses."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from benchmarks.contest import is_ours
from benchmarks.harness import Row

MEASURES = ("seconds", "peak GB", "accuracy")


def by_case(rows: Sequence[Row]) -> Iterator[list[Row]]:
    """Return the rows of each case, of which the first is gpumatch with its defaults."""
    return (list(tools) for _, tools in groupby(rows, lambda row: (row["work"], row["case"])))


def beats(peer: Row, ours: Row, measure: str) -> bool:
    if is_ours(peer["tool"]) or peer.get(measure) is None:
        return False
    if ours[measure] is None:
        return True
    return bool(peer[measure] > ours[measure] if measure == "accuracy" else peer[measure] < ours[measure])


def with_standings(rows: Sequence[Row]) -> Iterator[Row]:
    for tools in by_case(rows):
        ours = tools[0]
        for row in tools:
            ratio = row["seconds"] / ours["seconds"] if row["seconds"] and ours["seconds"] else None
            losses = ", ".join(measure for measure in MEASURES if beats(row, ours, measure))
            yield {**row, "times ours": ratio, "we lose on": losses or None}
