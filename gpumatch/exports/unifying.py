"""Files of one run that name a column differently, or write their money differently.

Each layout is judged on its own. Where they disagree, the rows gain a column, such as `unified_descriptor`, that holds
the same thing for all of them. It is written out with the rest, so a later report needs no knowledge of the files.
"""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.errors import InputError
from gpumatch.exports.dates import fits_currency, shown_order
from gpumatch.exports.descriptors import DescriptorColumns
from gpumatch.exports.directions import IN, direction_of
from gpumatch.exports.export import ROLES, Choices, Export
from gpumatch.exports.flows import Votes, lean, sign_of_purchases, votes_of
from gpumatch.exports.money import Money
from gpumatch.exports.sample import SAMPLE_ROWS, Sample
from gpumatch.exports.shops import names_a_shop
from gpumatch.exports.vocabulary import CURRENCY_SYMBOLS
from gpumatch.files import CellError, Inputs
from gpumatch.files.columns import find_column
from gpumatch.files.dates import DateReader
from gpumatch.files.derived import Derived

logger = logging.getLogger("gpumatch")

MOST_JUDGED_FILES = 24
"""Up to so many files, each is judged on its own, since two banks may use one header and opposite signs."""
LARGEST_JUDGED_FILE = 200_000
CLEAR_LEAN = 3
"""The evidence that it takes for a file to have another sign than the files with the same header."""
DOLLARS = {"$", "USD", "CAD", "AUD", "NZD", "SGD", "HKD", "MXN", "ARS", "CLP", "COP"}
ByFile = dict[str, dict[int, Derived]]
"""For each unified column, how each file gives it."""
_SETTLED_BY = {
    "unified_spend": ("amount", "credit", "purchases"),
    "unified_currency": ("currency",),
    "unified_date": ("date", "date_format"),
    "unified_account": ("account",),
    "unified_mcc": ("mcc",),
}
"""The choices that each unified column has taken in."""


@dataclass(frozen=True)
class _Layout:
    files: list[int]
    export: Export


def open_export(inputs: Inputs, choices: Choices, needs_money: bool = False, is_for_report: bool = False) -> Export:
    """Return what the inputs' columns hold, after adding the unified columns that they need."""
    choices = choices.with_notes(inputs.schema)
    groups = inputs.by_layout()
    everything = range(sum(map(len, groups)))

    def judge(files: Sequence[int], choices: Choices = choices) -> Export:
        name = "the input" if len(files) == len(everything) > 1 else inputs.file_name(files[0])
        sample = Sample(inputs.head(files, SAMPLE_ROWS), name, inputs.options.decimal, is_for_report)
        if len(files) < len(everything):  # a column that a user names need only be in some of the files
            lacking = [role for role in ROLES if not find_column(sample.columns, [getattr(choices, role) or ""])]
            choices = replace(choices, **dict.fromkeys(lacking))
        return Export(sample, choices)

    whole = judge(everything)
    layouts = [_Layout(files, whole if len(groups) == 1 else judge(files)) for files in groups]
    layouts = [layout for layout in layouts if len(layout.export.sample.rows)] or layouts[:1]
    derived = _descriptors(layouts)
    if len(everything) > 1:
        try:
            derived |= _money(_parted_by_sign(inputs, layouts, judge))
        except InputError as error:
            if needs_money:
                raise
            logger.warning("The files' amounts were not unified: %s", error)
    if len(layouts) > 1:
        derived |= _dates(layouts) | _copies(layouts, "account") | _copies(layouts, "mcc")
    column = "unified_descriptor" if "unified_descriptor" in derived else layouts[0].export.descriptors.main
    settled = {field: None for name in derived for field in _SETTLED_BY.get(name, ())}
    choices = replace(choices, column=column, **settled)
    if derived:
        logger.info("Added %s, from several of the input's columns", " and ".join(derived))
    inputs.extend(derived, choices.as_notes())
    export = judge(everything, choices) if derived else Export(whole.sample, choices)
    if not is_for_report:
        logger.info(f"Descriptors are in {column!r}" + (f", MCCs in {export.mcc!r}" if export.mcc else ""))
    return export


def _for_each_file(layouts: list[_Layout], derived: Sequence[Derived | None]) -> dict[int, Derived]:
    return {file: how for layout, how in zip(layouts, derived, strict=True) if how for file in layout.files}


def _descriptors(layouts: list[_Layout]) -> ByFile:
    found = [layout.export.descriptors for layout in layouts]
    if len(set(found)) == 1 and len(found[0].columns) == 1:
        return {}
    derived = [Derived(columns.columns, pa.string(), partial(_descriptors_of, columns)) for columns in found]
    return {"unified_descriptor": _for_each_file(layouts, derived)}


def _descriptors_of(columns: DescriptorColumns, rows: pa.Table) -> pa.ChunkedArray:
    descriptors = columns.read(rows)
    return pc.if_else(pc.equal(descriptors, columns.main), None, descriptors)  # a copy of the header is no name


def _copies(layouts: list[_Layout], role: str) -> ByFile:
    found = [getattr(layout.export, role) for layout in layouts]
    if len(set(found) - {None}) <= 1:
        return {}
    derived = [Derived([column], pa.string(), partial(_copy, column)) if column else None for column in found]
    return {f"unified_{role}": _for_each_file(layouts, derived)}


def _copy(column: str, rows: pa.Table) -> pa.ChunkedArray:
    return rows[column].cast(pa.string())


def _dates(layouts: list[_Layout]) -> ByFile:
    """Return a column of ISO dates, unless all the layouts have the same column in the same order."""
    dated = [(layout, column) for layout in layouts if (column := layout.export.date)]
    orders = {shown_order(layout.export.sample, [column]) for layout, column in dated} - {None}
    if len({column for _, column in dated}) <= 1 and len(orders) <= 1:
        return {}
    derived = []
    for layout, column in dated:
        reader = None
        with suppress(CellError):
            reader = layout.export.date_reader(column, [layout.export.sample.rows[column]])
        derived.append(Derived([column], pa.string(), partial(_iso_dates, column, reader)))
    return {"unified_date": _for_each_file([layout for layout, _ in dated], derived)}


def _iso_dates(column: str, reader: DateReader | None, rows: pa.Table) -> pa.ChunkedArray:
    """Return the dates in ISO form. What cannot be read is left as it is, for a report to name."""
    if reader is not None:
        with suppress(CellError):
            return reader.read(rows[column]).cast(pa.string())
    return _copy(column, rows)


def _parted_by_sign(inputs: Inputs, layouts: list[_Layout], judge: Callable[[Sequence[int]], Export]) -> list[_Layout]:
    """Return the layouts, with each file on its own in one whose files clearly differ in the sign of purchases."""
    if len(inputs.files) > MOST_JUDGED_FILES or (inputs.row_count or 0) > LARGEST_JUDGED_FILE * len(inputs.files):
        return layouts
    parted = []
    for layout in layouts:
        money = layout.export.money if len(layout.files) > 1 else None
        singles = [_Layout([file], judge([file])) for file in layout.files] if money and not money.sign else []
        amounts = [money.amounts.in_sample(one.export.sample) for one in singles if money]
        usual_signs = {np.sign(np.nansum(np.sign(own))) for own in amounts}
        leans = [lean(_votes(one.export)) for one in singles] if {1, -1} <= usual_signs else [0]
        parted += singles if min(leans) <= -CLEAR_LEAN and max(leans) >= CLEAR_LEAN else [layout]
    return parted


def _money(layouts: list[_Layout]) -> ByFile:
    """Return columns of spend and currencies, unless all the layouts write their money in one way."""
    paid = [(layout, money) for layout in layouts if len(layouts) > 1 and (money := layout.export.money)]
    if len(paid) <= 1:
        return {}
    ways = {(money.amounts, money.currencies, money.statuses, money.direction, money.balance) for _, money in paid}
    leans = [lean(_votes(layout.export)) for layout, money in paid if not money.sign]
    marks = {money.decimal for _, money in paid} - {None}
    if len(ways) == 1 and len(marks) <= 1 and not min(leans, default=0) < 0 < max(leans, default=0):
        return {}
    stated = [set(_currencies(money, None, one.export.sample.rows).drop_null().to_pylist()) for one, money in paid]
    spend, currencies = [], []
    for (layout, money), own in zip(paid, stated, strict=True):
        export = layout.export
        money = replace(money, sign=money.sign or sign_of_purchases(_votes(export), export.sample.name))
        needed = [*export.descriptors.columns, *money.columns]
        spend.append(Derived(needed, pa.float64(), partial(_spend, money, export.descriptors)))
        assumed = _assumed_currency(export, own, set().union(*stated))
        currencies.append(Derived(money.columns, pa.string(), partial(_currencies, money, assumed)))
    having = [layout for layout, _ in paid]
    return {"unified_spend": _for_each_file(having, spend), "unified_currency": _for_each_file(having, currencies)}


def _spend(money: Money, descriptors: DescriptorColumns, rows: pa.Table) -> pa.Array:
    amounts = money.read(rows, _descriptors_of(descriptors, rows).is_valid()) * (money.sign or 1)
    return pa.array(amounts + 0.0, mask=np.isnan(amounts) | money.are_void(rows))


def _assumed_currency(export: Export, own: set[str], stated: set[str]) -> str | None:
    """Return the one currency that the other files state, for a file that states none or only writes $."""
    currency, *rivals = stated - {"$"} or {"$"}
    if rivals or own == stated or own - {"$"} or (own and currency not in DOLLARS):
        return None
    if not fits_currency(shown_order(export.sample, [export.date] if export.date else []), currency):
        return None
    logger.warning("%s names no currency, and was taken to be in %s like the others", export.sample.name, currency)
    return currency


def _currencies(money: Money, assumed: str | None, rows: pa.Table) -> pa.Array:
    """Return each row's currency, with codes for symbols, since one file may write £ and another GBP."""
    found = money.currencies.read(rows, money.amounts).cast(pa.string())
    codes = CURRENCY_SYMBOLS | ({"$": assumed, None: assumed} if assumed else {})
    return pc.coalesce(pc.take(list(codes.values()), pc.index_in(found, pa.array(list(codes)))), found)


def _votes(export: Export) -> Votes:
    """Return the votes of a file's first rows. Their merchants are not known yet, so hints stand in for them."""
    if (money := export.money) is None:
        return Votes()
    sample, texts = export.sample, export.sample_descriptors
    nothing_refused = pa.chunked_array([np.zeros(len(sample.rows), bool)])
    signs = np.nan_to_num(np.sign(money.read(sample.rows, nothing_refused)))[sample.few]
    is_income = np.array([direction_of(text) == IN for text in texts], bool)
    is_shop = np.array(list(map(names_a_shop, texts)), bool) & ~is_income
    others = votes_of("other merchants", signs, ~is_shop & ~is_income) + votes_of("net", signs)
    return money.votes + others + votes_of("known shops", signs, is_shop) + votes_of("income", -signs, is_income)
