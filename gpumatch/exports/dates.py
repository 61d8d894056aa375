"""Finding the column of dates, and the order of day and month where no date shows it."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa

from gpumatch.exports.sample import MOST_COLUMNS, MOSTLY, Sample, share
from gpumatch.exports.vocabulary import header_terms
from gpumatch.files import CellError
from gpumatch.files.dates import DAY_FIRST, INSTANT, MONTH_FIRST, DateReader, instants_or_null, is_typed, share_of_dates

ORDER_BY_CURRENCY = {"USD": MONTH_FIRST} | dict.fromkeys(["CAD", "PHP", "$", None])
"""None stands for either order. The countries of all other currencies put the day first."""


def date_columns(sample: Sample, has_format: bool = False) -> list[str]:
    """Return the columns of dates, the transaction's own first. With a user's format, a header is enough."""
    usual = sample.ranked(header_terms("date"))
    named = [column for column in sample.columns if header_terms("date_words").occur_in(column)]
    if has_format and (usual or named):
        return usual or named
    # A few dates under a usual header are enough, so that the other cells get their error.
    found = [column for column in usual if sample.is_empty(column) or _share_of_dates(sample, column) > 0]
    others = [
        column for column in sample.columns[:MOST_COLUMNS] if column in named or _is_written_as_dates(sample, column)
    ]
    found += sorted(
        (column for column in others if column not in usual and _share_of_dates(sample, column) >= MOSTLY),
        key=header_terms("other_date").occur_in,
    )
    return sorted(found, key=sample.is_empty)


def _share_of_dates(sample: Sample, column: str) -> float:
    return share_of_dates(sample.rows[column].take(sample.few))


def _is_written_as_dates(sample: Sample, column: str) -> bool:
    """Tell dates from the numbers that could be Excel's days or seconds since 1970, which need a header."""
    texts = [text for text in sample.texts(column) if text]
    written = (re.match(r"(19|20)\d{6}$|.{0,12}\w[-/. 年]+\w+[-/., 月]+\d", text) and len(text) < 40 for text in texts)
    return is_typed(sample.rows[column].type) or share(map(bool, written)) >= MOSTLY


def row_order(sample: Sample) -> int:
    """Return 1 if the oldest rows come first, -1 if the newest do, and 0 if the dates do not tell."""
    orders = set()
    for column in date_columns(sample)[:1]:
        dates = sample.rows[column].take(sample.few)
        for order in (DAY_FIRST, MONTH_FIRST):
            instants, unread = (dates.cast(INSTANT), []) if is_typed(dates.type) else instants_or_null(dates, order)
            steps = np.sign(np.diff(instants.drop_null().cast(pa.int64()).to_numpy()))
            if not len(unread):
                orders.add(int(np.sign(steps.sum())) if abs(steps.sum()) > 0.8 * np.abs(steps).sum() else 0)
    return orders.pop() if len(orders) == 1 else 0


def shown_order(sample: Sample, columns: list[str]) -> str | None:
    """Return the order that alone fits all of these columns of dates."""
    fitting = [order for order in (DAY_FIRST, MONTH_FIRST) if _fits(sample, columns, order)]
    return fitting[0] if len(fitting) == 1 else None


def likely_order(sample: Sample, column: str, descriptors: list[str], currency: str | None) -> str | None:
    """Return the order that the rows or the currency suggest for dates that fit both, if they suggest one."""
    readings = {order: _read(sample, column, order) for order in (DAY_FIRST, MONTH_FIRST)}
    if len(set(readings[DAY_FIRST])) >= 3:
        in_order = [order for order, days in readings.items() if days in (sorted(days), sorted(days)[::-1])]
        if len(in_order) == 1 and len(set(readings[DAY_FIRST])) >= 4:
            return in_order[0]
        # Different shops are visited within days, and not on the same day of each month.
        in_one_month = [order for order, days in readings.items() if max(days) - min(days) < 12]
        if len(in_one_month) == 1 and len(set(descriptors)) >= max(3, 0.6 * len(set(readings[DAY_FIRST]))):
            return in_one_month[0]
    return ORDER_BY_CURRENCY.get(currency, DAY_FIRST)


def fits_currency(order: str | None, currency: str) -> bool:
    """Tell whether the countries of a currency may write their dates in this order."""
    return order is None or ORDER_BY_CURRENCY.get(currency, DAY_FIRST) in (order, None)


def _dated(sample: Sample, column: str) -> pa.ChunkedArray:
    texts = [text for text in sample.texts(column) if re.match(r"\D*\d\d?\W+\d\d?\W+\d", text)]
    return pa.chunked_array([texts], pa.string())


def _fits(sample: Sample, columns: list[str], order: str) -> bool:
    with suppress(CellError):
        dates = [_dated(sample, column) for column in columns]
        return all(DateReader("", None, [texts], order).order in (order, "") for texts in dates if len(texts))
    return False


def _read(sample: Sample, column: str, order: str) -> list[int]:
    with suppress(CellError):
        texts = _dated(sample, column)
        return list(DateReader(column, None, [texts], order).read(texts).cast(pa.int32()).to_pylist())
    return []
