"""The tables behind `gpumatch report`. They need the `report` extra, which is imported at the first call.

`data` is the output of `standardize`: a path, a list of paths, or an Arrow, pandas or Polars table. The keywords are
the command's options: `column`, `amount`, `credit`, `currency`, `date`, `account`, `mcc` and `kind` name columns,
and there are `date_format`, `purchases`, `in_currency`, `accounts`, `peers` and `reading`, which is a
`gpumatch.files.ReadOptions`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import datetime
    import os

    import pyarrow as pa

    from gpumatch.report.analysis import Insights
    from gpumatch.report.transactions import Transactions


def tables(data: Any, **options: Any) -> Insights:
    """Return every table of the report by name. Its `left_out` says what each missing section needs."""
    from gpumatch.report.analysis import analyse
    from gpumatch.report.options import Options
    from gpumatch.report.source import open_source

    with open_source(data, settings := Options(**options)) as source:
        return analyse(source, settings)


def report(data: Any, output: str | os.PathLike[str], **options: Any) -> Insights:
    """Write the page, and return its tables."""
    from gpumatch.report.options import Options
    from gpumatch.report.page import write_report

    return write_report(data, output, Options(**options))


def per_transaction(data: Any, **options: Any) -> pa.Table:
    """Return the rows in order, each with figures on its account's spending.

    These are `merchant_total`, `merchant_average`, `category_total` and `category_average`, and the `amount_percentile`
    among all of the merchant's amounts.
    """
    return _in_memory(data, options).with_figures()


def subscriptions(data: Any, *, as_of: datetime.date | None = None, **options: Any) -> pa.Table:
    """Return the subscriptions of a few accounts on the day `as_of`, by default the last in the data.

    A few accounts cannot show a gap in the feed: `tables(data)["subscriptions"]` allows for those.
    """
    return _in_memory(data, options).subscriptions(as_of)


def feed(data: Any, holder: object, /, **options: Any) -> pa.Table:
    """Return one account's rows of `per_transaction`, newest first. A recurring one has its `subscription` period."""
    return _in_memory(data, options).feed(holder)


def _in_memory(data: Any, options: dict[str, Any]) -> Transactions:
    from gpumatch.report.options import Options
    from gpumatch.report.source import open_source
    from gpumatch.report.transactions import Transactions

    with open_source(data, Options(**options)) as source:
        return Transactions(source)
