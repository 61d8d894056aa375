"""A chart for each kind of work in the suite: a panel for each measure, and a bar for each tool in each case."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from benchmarks.contest import is_ours
from benchmarks.harness import THREADS, Row
from benchmarks.standings import MEASURES, beats, by_case

OURS, PEER, AHEAD, INK = "#1f6fb2", "#b9bec4", "#e07b1a", "#50565c"
TITLES = {
    "search": "Top 10 by cosine, on the same matrix, in a warm process",
    "self-join": "Self-join from strings to pairs, top 10, in a warm process",
    "best match": "Each name's best match in a reference, in a warm process",
    "merchants": "Descriptors to merchants, whole command (accuracy is B-cubed F1)",
    "places": "Records to places, whole command (accuracy is pairwise F1)",
}
HEADINGS = {"seconds": "Time (shorter is better)", "peak GB": "Peak memory", "accuracy": "Accuracy (longer is better)"}


def draw_charts(rows: Sequence[Row], folder: Path) -> None:
    for work in dict.fromkeys(row["work"] for row in rows):
        cases = list(by_case([row for row in rows if row["work"] == work]))
        _chart(TITLES[work], cases).savefig(folder / f"benchmark-{work.replace(' ', '-')}.png", dpi=110)


def _chart(title: str, cases: list[list[Row]]) -> Figure:
    measures = [measure for measure in MEASURES if measure in cases[0][0]]
    figure = Figure(figsize=(10, 1.1 + sum(0.4 + 0.2 * len(tools) for tools in cases)), layout="constrained")
    figure.suptitle(f"{title}, {THREADS} threads", weight="bold")
    panels = figure.subplots(len(cases), len(measures), squeeze=False, width_ratios=[2, 1, 1][: len(measures)])
    for tools, row_of_panels in zip(cases, panels, strict=True):
        for measure, axes in zip(measures, row_of_panels, strict=True):
            _bars(axes, tools, measure)
        row_of_panels[0].set_yticks(range(len(tools)), [row["tool"] for row in tools], size=9)
        row_of_panels[0].set_title(tools[0]["case"], loc="left", size=9, weight="bold", pad=2)
    for measure, axes in zip(measures, panels[0], strict=True):
        axes.annotate(HEADINGS[measure], (0, 1), (0, 18), xycoords="axes fraction", textcoords="offset points")
    key = {"gpumatch": OURS, "a peer": PEER, "a peer that beats gpumatch": AHEAD}
    handles = [Patch(color=colour, label=label) for label, colour in key.items()]
    figure.legend(handles=handles, loc="outside lower center", ncols=len(key), frameon=False, fontsize=9)
    return figure


def _bars(axes: Axes, tools: list[Row], measure: str) -> None:
    """Draw one panel of bars. Each has a linear scale of its own, so the labels carry the figures."""
    values = [row[measure] or 0 for row in tools]
    colours = [OURS if is_ours(row["tool"]) else AHEAD if beats(row, tools[0], measure) else PEER for row in tools]
    bars = axes.barh(range(len(tools)), values, height=0.75, color=colours)
    axes.bar_label(bars, [_label(row, measure) for row in tools], padding=4, size=8, color=INK)
    axes.set(xlim=(0, 1.45 * (max(values) or 1)), ylim=(len(tools) - 0.5, -0.5), xticks=[], yticks=[])
    axes.tick_params(length=0)
    axes.spines[["top", "right", "bottom"]].set_visible(False)


def _label(row: Row, measure: str) -> str:
    value = row[measure]
    if value is None:
        return str(row["note"]) if measure == "seconds" else ""
    if measure == "seconds":
        time = f"{value * 1000:.3g} ms" if value < 0.9995 else f"{value:.3g} s"
        ratio = None if is_ours(row["tool"]) else row["times ours"]
        return f"{time}, {ratio:{',.0f' if ratio >= 10 else '.2g'}}× ours" if ratio else time
    return f"{value:.3f}" if measure == "accuracy" else f"{value * 1000:,.0f} MB"
