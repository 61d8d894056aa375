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
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

INK, GREY, RULE = "#1c2733", "#64717f", "#e3e8ee"
BLUE, ORANGE = "#2563a8", "#d9772b"
SERIES = [BLUE, ORANGE, "#2a9d8f", "#8a5fb0", "#9aa5b1"]
RISING = LinearSegmentedColormap.from_list("rising", ["#f6f9fc", "#6fa3d8"])
EITHER_WAY = LinearSegmentedColormap.from_list("either way", ["#eba56c", "#fafafa", "#6fa3d8"])
FULL, HALF = 10.4, 5.05
"""Widths in inches, which the page shows at about 100 pixels each."""
LONGEST_LABEL = 26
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

    return _svg(draw, HALF, 2.1)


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

    return _svg(draw, HALF, 2.9)


def columns(table: pa.Table, across: str, height: str, label: str, spelling: str) -> Markup:
    def draw(axes: Axes) -> None:
        heights = [value or 0 for value in table[height].to_pylist()]
        bars = axes.bar(list(map(str, table[across].to_pylist())), heights, 0.7, color=BLUE)
        axes.bar_label(bars, [format(value, spelling) for value in heights], padding=2, color=INK)
        axes.set(xlabel=label, yticks=[], xlim=(-0.6, max(len(table), 5) - 0.4))
        axes.margins(y=0.12)

    return _svg(draw, HALF, 2.6)


def shares_over_time(table: pa.Table, facilitators: Sequence[str], measure: str) -> Markup:
    def draw(axes: Axes) -> None:
        periods, names, shares = _grid(table, "period", "facilitator", measure)
        shown = [name for name in facilitators if name in names]
        lines = axes.plot(periods, np.nan_to_num(shares[:, list(map(names.index, shown))]), ".-")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.axhline(0, color=GREY, linewidth=0.6)
        labels = [_short(name, 14) for name in shown]
        axes.legend(lines, labels, ncols=4, loc="lower left", bbox_to_anchor=(0, 1), handlelength=1, borderpad=0)
        _date_axis(axes)

    return _svg(draw, HALF, 2.7)


def merchant_index(table: pa.Table) -> Markup:
    merchants, deciles, index = _grid(table, "merchant_id", "decile", "index")
    names = dict(zip(table["merchant_id"].to_pylist(), table["merchant_name"].to_pylist(), strict=True))
    shades = EITHER_WAY(Normalize(-1.5, 1.5)(np.log2(np.maximum(index, 1) / 100)))
    return _heat_map(index, shades, ".0f", [names[key] for key in merchants], deciles, "Decile, 10 the highest", FULL)


def decile_moves(table: pa.Table) -> Markup:
    before, after, share = _grid(table, "decile", "next_decile", "share")
    return _heat_map(share, RISING(1.4 * share), ".0%", [f"From {row}" for row in before], after, "To decile", HALF)


def peer_overlap(table: pa.Table) -> Markup:
    merchants, peers, overlap = _grid(table, "merchant_name", "peer", "overlap", sort_columns=False)
    numbers = range(1, len(peers) + 1)
    rows = [f"{_short(name)} ({number})" for name, number in zip(merchants, numbers, strict=True)]
    return _heat_map(overlap, RISING(overlap), ".0%", rows, [f"({number})" for number in numbers], "", HALF, 0.42)


def _heat_map(
    values: np.ndarray,
    shades: np.ndarray,
    spelling: str,
    rows: Sequence[str],
    across: Sequence[object],
    label: str,
    width: float,
    row_height: float = 0.25,
) -> Markup:
    def draw(axes: Axes) -> None:
        edges = [np.arange(size + 1) - 0.5 for size in reversed(values.shape)]
        axes.grid(False)
        axes.pcolormesh(*edges, shades, edgecolors="white", linewidth=1)
        for row, column in np.argwhere(np.isfinite(values)):
            text = format(values[row, column], spelling)
            axes.text(column, row, text, ha="center", va="center", color=INK, size=8, in_layout=False)
        axes.set_xticks(range(len(across)), list(map(str, across)))
        axes.set_yticks(range(len(rows)), [_short(row, LONGEST_LABEL + 5) for row in rows], color=INK)
        axes.set_xlabel(label)
        axes.invert_yaxis()

    return _svg(draw, width, 0.5 + row_height * len(rows))


def _grid(
    table: pa.Table, down: str, across: str, value: str, sort_columns: bool = True
) -> tuple[list[Any], list[Any], np.ndarray]:
    rows, headers = pc.unique(table[down]), pc.unique(table[across])
    headers = headers.sort() if sort_columns else headers
    grid = np.full((len(rows), len(headers)), np.nan)
    cells = pc.index_in(table[down], rows).to_numpy(), pc.index_in(table[across], headers).to_numpy()
    grid[cells] = table[value].to_numpy()
    return rows.to_pylist(), headers.to_pylist(), grid


def _date_axis(axes: Axes) -> None:
    locator = AutoDateLocator(minticks=2, maxticks=12)  # type: ignore[no-untyped-call]
    axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]


def _short(name: str, longest: int = LONGEST_LABEL) -> str:
    name = " ".join(str(name).split())
    return name if len(name) <= longest else f"{name[: longest - 1]}…"


def _svg(draw: Callable[[Axes], None], width: float, height: float) -> Markup:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings(), io.StringIO() as out:
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")  # the browser draws the text
        figure = Figure((width, height), layout="constrained")
        draw(figure.subplots())
        figure.savefig(
            out, format="svg", transparent=True, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
        return Markup("<svg" + out.getvalue().partition("<svg")[2])
