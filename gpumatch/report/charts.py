"""Matplotlib's charts as inline SVG, so that the page needs no script and prints as it looks."""

import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from cycler import cycler
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from gpumatch.report.heat_maps import grid

INK, GREY, RULE = "#1c2733", "#64717f", "#e3e8ee"
BLUE, ORANGE = "#2563a8", "#d9772b"
SERIES = [BLUE, ORANGE, "#2a9d8f", "#8a5fb0", "#9aa5b1"]
WIDTH = 5.05
"""In inches, which the page shows at about 100 pixels each."""
LONGEST_LABEL = 14
STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "gpumatch",
    "text.parse_math": False,  # names have dollar signs
    "font.size": 9,
    "axes.axisbelow": True,
    "axes.edgecolor": RULE,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.labelcolor": GREY,
    "axes.prop_cycle": cycler(color=SERIES),
    "grid.color": RULE,
    "legend.frameon": False,
    "xtick.major.pad": 6,
    **{f"axes.spines.{side}": False for side in ("left", "right", "top")},
    **{f"{axis}tick.labelcolor": GREY for axis in "xy"},
    **{f"{axis}tick.major.size": 0 for axis in "xy"},
}


def months(table: pa.Table, measure: str) -> Markup:
    def draw(axes: Axes) -> None:
        middles = table["month"].to_numpy() + np.timedelta64(14, "D")
        axes.bar(middles, table[measure].cast(pa.float64()).to_numpy(), 25, color=BLUE)
        for gap in middles[table["is_gap"].to_numpy()]:
            axes.axvspan(gap - 15, gap + 15, color=ORANGE, alpha=0.25, linewidth=0)
        axes.yaxis.set_major_formatter(EngFormatter(sep=""))
        axes.margins(x=0.005)
        _date_axis(axes)

    return _svg(draw, 2.1)


def lorenz(table: pa.Table) -> Markup:
    def draw(axes: Axes) -> None:
        for measure in pc.unique(table["measure"]).to_pylist():
            curve = table.filter(pc.field("measure") == measure)
            points = ([0, *curve[name].to_pylist()] for name in ("share_of_merchants", "share_of_total"))
            axes.plot(*points, linewidth=2, label=f"By {measure}")
        axes.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1, label="If all were equal")
        axes.set(xlim=(0, 1.005), ylim=(0, 1), xlabel="Share of merchants, smallest first")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
        axes.legend(loc="upper left")

    return _svg(draw, 2.9, bottom=0.45)


def columns(table: pa.Table, across: str, height: str, label: str, spelling: str) -> Markup:
    def draw(axes: Axes) -> None:
        heights = [value or 0 for value in table[height].to_pylist()]
        bars = axes.bar(list(map(str, table[across].to_pylist())), heights, 0.7, color=BLUE)
        axes.bar_label(bars, [format(value, spelling) for value in heights], padding=2, color=INK)
        axes.set(xlabel=label, yticks=[], xlim=(-0.6, max(len(table), 5) - 0.4))
        axes.margins(y=0.12)

    return _svg(draw, 2.6, left=0.05, bottom=0.45)


def shares_over_time(table: pa.Table, facilitators: Sequence[str], measure: str) -> Markup:
    def draw(axes: Axes) -> None:
        periods, names, shares = grid(table, "period", "facilitator", measure)
        shown = [name for name in facilitators if name in names]
        lines = axes.plot(periods, np.nan_to_num(shares[:, list(map(names.index, shown))]), ".-")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.axhline(0, color=GREY, linewidth=0.6)
        labels = [_short(name) for name in shown]
        axes.legend(lines, labels, ncols=4, loc="lower left", bbox_to_anchor=(0, 1), handlelength=1, borderpad=0)
        _date_axis(axes)

    return _svg(draw, 2.7, top=0.3)


def _date_axis(axes: Axes) -> None:
    locator = AutoDateLocator(minticks=2, maxticks=9)  # type: ignore[no-untyped-call]
    axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]


def _short(name: str) -> str:
    name = " ".join(str(name).split())
    return name if len(name) <= LONGEST_LABEL else f"{name[: LONGEST_LABEL - 1]}…"


def _svg(
    draw: Callable[[Axes], None], height: float, left: float = 0.55, bottom: float = 0.28, top: float = 0.1
) -> Markup:
    """Margins are in inches. A layout engine would draw everything twice."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings(), io.StringIO() as out:
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")  # the browser draws the text
        figure = Figure((WIDTH, height))
        figure.subplots_adjust(left / WIDTH, bottom / height, 1 - 0.2 / WIDTH, 1 - top / height)
        draw(figure.subplots())
        figure.savefig(
            out, format="svg", transparent=True, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
        return Markup("<svg" + out.getvalue().partition("<svg")[2])
