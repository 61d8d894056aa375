"""Matplotlib's charts as inline SVG, so that the page needs no script and prints as it looks."""

import io
import warnings
from collections.abc import Callable, Sequence
from datetime import date
from typing import Any

import matplotlib
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from cycler import cycler
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from gpumatch.report.categories import OTHERS, CategoryPeriods
from gpumatch.report.heat_maps import grid

INK, GREY, RULE = "#1c2733", "#64717f", "#e3e8ee"
BLUE, ORANGE = "#2563a8", "#d9772b"
SERIES = [BLUE, ORANGE, "#2a9d8f", "#8a5fb0", "#d4a72c", "#c0506a", "#6fb1e0"]
PALE = "#c3cbd4"
UNITS = ((1e9, "bn"), (1e6, "m"), (1e3, "k"))
MOST_LABELS = 8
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
        positions = _periods_axis(axes, table["month"].to_pylist(), "month")
        axes.bar(positions, table[measure].cast(pa.float64()).to_numpy(), 0.8, color=BLUE)
        for gap in positions[table["is_gap"].to_numpy()]:
            axes.axvspan(gap - 0.5, gap + 0.5, color=ORANGE, alpha=0.25, linewidth=0)
        _sizes_axis(axes)

    return _svg(draw, 2.1)


def stacked(spend: CategoryPeriods) -> Markup:
    """Draw each period's spend by category. A category that refunded more than it took hangs below the axis."""

    def draw(axes: Axes) -> None:
        positions = _periods_axis(axes, [record["start"] for record in spend.records], spend.period)
        above, below = np.zeros((2, len(positions)))
        for name, colour in zip(spend.names, SERIES, strict=False):
            heights = np.array([float(record[name]) for record in spend.records])
            bottoms = np.where(heights < 0, below, above)
            # One collection for each category is far quicker to draw than a bar for each month.
            corners = np.stack(
                [positions[:, None] + [-0.4, 0.4, 0.4, -0.4], bottoms[:, None] + heights[:, None] * [0, 0, 1, 1]], -1
            )
            axes.add_collection(
                PolyCollection(list(corners), facecolor=PALE if name == OTHERS else colour, label=_short(name, 22))
            )
            above, below = above + np.maximum(heights, 0), below + np.minimum(heights, 0)
        axes.set_ylim(1.05 * below.min(), max(1.05 * above.max(), 1))
        axes.legend(ncols=3, loc="lower left", bbox_to_anchor=(0, 1), handlelength=1, borderpad=0, columnspacing=1.2)
        _sizes_axis(axes)

    return _svg(draw, 3.6, top=0.7)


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
        positions = _periods_axis(axes, periods, "year" if {period.month for period in periods} == {1} else "month")
        shown = [name for name in facilitators if name in names]
        lines = axes.plot(positions, np.nan_to_num(shares[:, list(map(names.index, shown))]), ".-")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.axhline(0, color=GREY, linewidth=0.6)
        labels = [_short(name) for name in shown]
        axes.legend(lines, labels, ncols=4, loc="lower left", bbox_to_anchor=(0, 1), handlelength=1, borderpad=0)

    return _svg(draw, 2.7, top=0.3)


def _periods_axis(axes: Axes, starts: Sequence[date], period: str) -> np.ndarray:
    """Label the axis with at most eight months or years, and return where each period lies on it."""
    per_year = 12 if period == "month" else 1
    positions = np.array([start.year * per_year + (start.month - 1) * (period == "month") for start in starts])
    first, last = int(positions.min()), int(positions.max())
    steps = (1, 2, 3, 6, 12, 24, 60, 120, 600) if period == "month" else (1, 2, 5, 10, 50)
    step = next(step for step in steps if (last - first) / step < MOST_LABELS)
    ticks = [at for at in range(first, last + 1) if at % step == 0]
    spelling = "%Y" if step >= per_year else "%b\n%Y"
    axes.set_xticks(ticks, [date(at // per_year, at % per_year + 1, 1).strftime(spelling) for at in ticks])
    axes.set_xlim(first - 0.7, max(last, first + 3) + 0.7)
    return positions


def _sizes_axis(axes: Axes) -> None:
    """Label the axis with whole numbers, such as 2, 500 and 1.5k."""
    axes.yaxis.set(major_locator=MaxNLocator(5, integer=True, min_n_ticks=1), major_formatter=FuncFormatter(_size))


def _size(value: float, _: int) -> str:
    unit, suffix = next(((unit, suffix) for unit, suffix in UNITS if abs(value) >= unit), (1, ""))
    return f"{value / unit:g}{suffix}".replace("-", "−")


def _short(name: str, longest: int = LONGEST_LABEL) -> str:
    name = " ".join(str(name).split())
    return name if len(name) <= longest else f"{name[: longest - 1]}…"


def _svg(
    draw: Callable[[Axes], None], height: float, left: float = 0.55, bottom: float = 0.42, top: float = 0.1
) -> Markup:
    """Draw a chart and return it. Margins are in inches. A layout engine would draw everything twice."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings(), io.StringIO() as out:
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")  # the browser draws the text
        figure = Figure((WIDTH, height))
        figure.subplots_adjust(left / WIDTH, bottom / height, 1 - 0.2 / WIDTH, 1 - top / height)
        draw(figure.subplots())
        figure.savefig(
            out, format="svg", transparent=True, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
        return Markup("<svg" + out.getvalue().partition("<svg")[2])
