"""The page: data/page.html, filled in with the tables."""

import os
from collections import defaultdict
from contextlib import suppress
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import pyarrow as pa
from platformdirs import user_cache_path

from gpumatch.errors import OutputError
from gpumatch.files.locations import to_open
from gpumatch.files.output import replacing, writing
from gpumatch.report import charts, heat_maps
from gpumatch.report.analysis import Insights, analyse
from gpumatch.report.categories import by_category, category_name
from gpumatch.report.database import resource
from gpumatch.report.options import Options
from gpumatch.report.source import open_source

LONGEST_TEXT = 120
NONE = "–"


def write_report(data: Any, output: str | os.PathLike[str], options: Options) -> Insights:
    """Write the page and return its tables. A bad path is refused first, and a failed run leaves the earlier page."""
    name = os.fspath(output)
    if Path(name).suffix.lower() not in {".html", ".htm"} or Path(name).is_dir():
        raise OutputError(f"the report is one page; name a file that ends in .html, not {name!r}")
    with replacing(name, to_open(name)) as sink, open_source(data, options) as source:
        insights = analyse(source, options)
        page = _render(insights, Path(source.name).name, options)
        with writing(name):
            sink.write(page.encode(errors="replace"))
    return insights


def _template_cache() -> jinja2.BytecodeCache | None:
    """Return a place for the compiled templates, if there is one. Compiling them takes longer than filling them in."""
    with suppress(OSError):
        if os.access(folder := user_cache_path("gpumatch", ensure_exists=True), os.W_OK):
            return jinja2.FileSystemBytecodeCache(str(folder))
    return None


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(resource),
        bytecode_cache=_template_cache(),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= FILTERS
    return environment.get_template("page.html")


def _render(insights: Insights, title: str, options: Options) -> str:
    return _template().render(
        tables=insights.tables,
        rows=lambda name, most=None: insights[name].slice(0, most).to_pylist() if name in insights else [],
        by_rank=lambda name: _by_rank(insights[name]),
        category_months=lambda: by_category(insights, "month" if "date" in insights.columns else "year"),
        left_out=insights.left_out,
        columns=insights.columns,
        options=options,
        charts=charts,
        heat_maps=heat_maps,
        title=title,
    )


def _by_rank(table: pa.Table) -> dict[int, list[dict[str, Any]]]:
    records = defaultdict(list)
    for record in table.to_pylist():
        records[record["rank"]].append(record)
    return records


def _money(amount: Decimal | float) -> str:
    """Spell an amount. Sums are exact, so a currency with thousandths shows them."""
    has_mills = isinstance(amount, Decimal) and amount * 100 % 1
    return f"{amount:z,.{3 if has_mills else 2}f}".replace("-", "−")


def _brief(amount: Decimal | int) -> str:
    """Spell a headline figure, as in 4,210 or 26.01m."""
    for size, suffix in ((1e12, "tn"), (1e9, "bn"), (1e6, "m")):
        if abs(float(amount)) >= size:
            return f"{float(amount) / size:,.2f}{suffix}"
    return f"{amount:,.0f}"


def _percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:z.1%}".replace("-", "−")


def _text(value: object) -> str:
    text = " · ".join(map(str, value)) if isinstance(value, list) else str(value)
    return text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}…"


FILTERS: dict[str, Any] = {
    name: lambda value, spell=spell: NONE if value is None else spell(value)
    for name, spell in {
        "text": _text,
        "money": _money,
        "brief": _brief,
        "number": "{:,.0f}".format,
        "rank": str,
        "ratio": "{:,.2f}".format,
        "percent": _percent,
        "day": lambda day: f"{day.day} {day:%b %Y}",
        "month": "{:%B %Y}".format,
        "year": "{:%Y}".format,
    }.items()
} | {"category": category_name}
"""How the page spells each sort of value."""
