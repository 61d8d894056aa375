"""The page's charts. Their shapes are placed here, and the macro `chart` in data/parts.html writes them as SVG."""

import math
from collections.abc import Callable, Sequence
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.report.categories import OTHERS, CategoryPeriods
from gpumatch.report.heat_maps import grid

BLUE, ORANGE, PALE, PALE_ORANGE = "#2563a8", "#d9772b", "#c3cbd4", "#f5ddca"
COLOURS = [BLUE, ORANGE, "#2a9d8f", "#8a5fb0", "#d4a72c", "#c0506a", "#6fb1e0"]
WIDTH, LEFT, RIGHT, TOP, BOTTOM, LINE_HEIGHT = 500, 48, 20, 16, 40, 15
"""A chart's width, its margins and a line of text, in pixels."""
MOST_LABELS, MOST_LEVELS = 8, 5


class Chart:
    """Shapes and labels in pixels from the top left. The methods take the data's own units."""

    def __init__(self, height: int, across: tuple[float, float], upwards: tuple[float, float]) -> None:
        self.width, self.height, self._across, self._upwards = WIDTH, height, across, upwards
        self.rectangles: list[tuple[float, float, float, float, str]] = []
        self.lines: list[tuple[str, str]] = []
        self.levels: list[str] = []
        self.labels: list[tuple[float, float, str, str]] = []
        self.legend: dict[str, str] = {}

    def add_bar(self, position: float, bottom: float, top: float, colour: str, width: float = 0.8) -> None:
        left, right = self._x(position - width / 2), self._x(position + width / 2)
        upper, lower = sorted(map(self._y, (bottom, top)))
        self.rectangles.append((left, upper, round(right - left, 1), round(lower - upper, 1), colour))

    def add_line(self, name: str, across: Sequence[float], upwards: Sequence[float], colour: str) -> None:
        self.lines.append((self._points(across, upwards), colour))
        self.legend[name] = colour

    def label_above(self, position: float, height: float, text: str) -> None:
        self.labels.append((self._x(position), self._y(height) - 4, "middle", text))

    def label_below(self, position: float, *lines: str) -> None:
        for number, text in enumerate(lines, start=1):
            self.labels.append((self._x(position), self.height - BOTTOM + number * LINE_HEIGHT + 2, "middle", text))

    def name_axis(self, text: str) -> None:
        self.label_below(sum(self._across) / 2, "", text)

    def add_levels(self, levels: Sequence[float], spell: Callable[[float], str]) -> None:
        """Draw a labelled line across the chart at each level."""
        self.levels += [self._points(self._across, (level, level)) for level in levels]
        self.labels += [(LEFT - 6, self._y(level) + 4, "end", spell(level)) for level in levels]

    def _points(self, across: Sequence[float], upwards: Sequence[float]) -> str:
        return " ".join(f"{self._x(x)},{self._y(y)}" for x, y in zip(across, upwards, strict=True))

    def _x(self, value: float) -> float:
        first, last = self._across
        return round(LEFT + (WIDTH - LEFT - RIGHT) * (value - first) / (last - first), 1)

    def _y(self, value: float) -> float:
        lowest, highest = self._upwards
        return round(TOP + (self.height - TOP - BOTTOM) * (highest - value) / (highest - lowest), 1)


def months(table: pa.Table, measure: str) -> Chart:
    """Draw a bar for each month, and shade those that the input misses."""
    heights = list(map(float, table[measure].to_pylist()))
    chart, positions = _over_time(210, table["month"].to_pylist(), "month", heights, _size)
    for position, height, is_gap in zip(positions, heights, table["is_gap"].to_pylist(), strict=True):
        if is_gap:
            chart.add_bar(position, *_span(heights), PALE_ORANGE, width=1)
        chart.add_bar(position, 0, height, BLUE)
    return chart


def stacked(spend: CategoryPeriods) -> Chart:
    """Draw each period's spend by category. A category that refunded more than it took hangs below the axis."""
    heights = np.array([[float(record[name]) for record in spend.records] for name in spend.names])
    ends = np.where(heights < 0, np.minimum(heights, 0).cumsum(axis=0), np.maximum(heights, 0).cumsum(axis=0))
    starts = [record["start"] for record in spend.records]
    chart, positions = _over_time(320, starts, spend.period, ends.ravel().tolist(), _size)
    for name, colour, own_heights, own_ends in zip(spend.names, COLOURS, heights, ends, strict=False):
        chart.legend[name] = PALE if name == OTHERS else colour
        for position, height, end in zip(positions, own_heights, own_ends, strict=True):
            chart.add_bar(position, end - height, end, chart.legend[name])
    return chart


def shares_over_time(table: pa.Table, facilitators: Sequence[str], measure: str) -> Chart:
    """Draw a line for each facilitator's share."""
    periods, names, shares = grid(table, "period", "facilitator", measure)
    percents = {name: 100 * np.nan_to_num(shares[:, names.index(name)]) for name in facilitators if name in names}
    period = "year" if {start.month for start in periods} == {1} else "month"
    heights = [height for line in percents.values() for height in line]
    chart, positions = _over_time(250, periods, period, heights, "{:g}%".format)
    for (name, line), colour in zip(percents.items(), COLOURS, strict=False):
        chart.add_line(name, positions, line.tolist(), colour)
    return chart


def lorenz(table: pa.Table) -> Chart:
    """Draw the share of the total that the smallest merchants have, for each measure."""
    chart, shares = Chart(290, (0, 1), (0, 1)), [0, 0.2, 0.4, 0.6, 0.8, 1]
    for measure, colour in zip(pc.unique(table["measure"]).to_pylist(), COLOURS, strict=False):
        curve = table.filter(pc.equal(table["measure"], measure)).to_pydict()
        chart.add_line(f"By {measure}", [0, *curve["share_of_merchants"]], [0, *curve["share_of_total"]], colour)
    chart.add_line("If all were equal", [0, 1], [0, 1], PALE)
    for share in shares:
        chart.label_below(share, f"{share:.0%}")
    chart.name_axis("Share of merchants, smallest first")
    chart.add_levels(shares, "{:.0%}".format)
    return chart


def columns(table: pa.Table, across: str, measure: str, axis_name: str) -> Chart:
    """Draw a bar for each row, with its figure on top."""
    heights = table[measure].fill_null(0).to_pylist()
    chart = Chart(260, (-0.6, max(len(table), 5) - 0.4), _span(heights))
    for position, (name, height) in enumerate(zip(table[across].to_pylist(), heights, strict=True)):
        chart.add_bar(position, 0, height, BLUE, width=0.7)
        chart.label_above(position, max(height, 0), f"{height:,.0f}")
        chart.label_below(position, str(name))
    chart.name_axis(axis_name)
    return chart


def _over_time(
    height: int, starts: Sequence[date], period: str, heights: Sequence[float], spell: Callable[[float], str]
) -> tuple[Chart, list[int]]:
    """Return a chart with labelled axes for months or years, and where each period lies on it."""
    per_year = 12 if period == "month" else 1
    positions = [start.year * per_year + (start.month - 1) % per_year for start in starts]
    first, last = min(positions), max(positions)
    chart = Chart(height, (first - 0.7, max(last, first + 3) + 0.7), _span(heights))
    steps = (1, 2, 3, 6, 12, 24, 60, 120, 600) if period == "month" else (1, 2, 5, 10, 50)
    step = next(step for step in steps if (last - first) / step < MOST_LABELS)
    for position in range(math.ceil(first / step) * step, last + 1, step):
        start = date(position // per_year, position % per_year + 1, 1)
        chart.label_below(position, *start.strftime("%Y" if step >= per_year else "%b %Y").split())
    chart.add_levels(_round_numbers(*_span(heights)), spell)
    return chart, positions


def _span(heights: Sequence[float]) -> tuple[float, float]:
    """Return the lowest and the highest value of an axis, which takes in 0 and 1."""
    return min([0, *heights]), max([1, *heights])


def _round_numbers(lowest: float, highest: float) -> list[int]:
    """Return a few evenly spaced whole numbers in a range, such as 0, 200 and 400."""
    steps = (digit * 10**power for power in range(40) for digit in (1, 2, 5))
    step = next(step for step in steps if (highest - lowest) / step <= MOST_LEVELS)
    return list(range(math.ceil(lowest / step) * step, int(highest) + 1, step))


def _size(value: float) -> str:
    """Spell a number briefly, as in 500 or 1.5k."""
    units = (1e12, "tn"), (1e9, "bn"), (1e6, "m"), (1e3, "k")
    unit, suffix = next(((unit, suffix) for unit, suffix in units if abs(value) >= unit), (1, ""))
    return f"{value / unit:g}{suffix}".replace("-", "−")
