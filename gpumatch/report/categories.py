"""Spend by category and month, laid out for the page: the largest categories, and all the others as one."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import pyarrow as pa

SHOWN = 6
OTHERS = "Others, or none"


@dataclass(frozen=True)
class CategoryPeriods:
    period: str
    """Whether the records are months or years."""
    names: list[str]
    records: list[dict[str, Any]]
    """For each period in order: its `start`, the spend under each of the names, and that of `all`."""

    @property
    def columns(self) -> list[tuple[str, str, str]]:
        """The categories as the page's tables want their columns."""
        return [(name, name, "money") for name in self.names]


def category_name(category: str | None) -> str:
    return "No category" if category is None else category.replace("_", " and ").capitalize()


def by_category(tables: Mapping[str, pa.Table], period: str) -> CategoryPeriods:
    """Return each period's spend in the largest categories."""
    largest = tables["spend_by_category"]["category"].to_pylist()
    shown = [category for category in largest if category is not None][:SHOWN]
    names = [*map(category_name, shown), *[OTHERS] * (len(shown) < len(largest))]
    records: dict[Any, dict[str, Any]] = {}
    for row in tables["category_months"].to_pylist():
        record = records.setdefault(row["month"], {"start": row["month"]} | dict.fromkeys([*names, "all"], Decimal(0)))
        record[category_name(row["category"]) if row["category"] in shown else OTHERS] += row["spend"]
        record["all"] += row["spend"]
    return CategoryPeriods(period, names, list(records.values()))
