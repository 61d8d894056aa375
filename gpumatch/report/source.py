"""Standardized transactions, from files or a table, under the names and types that the definitions use."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.errors import InputError
from gpumatch.exports.export import Export
from gpumatch.exports.flows import Flows, sign_of_purchases
from gpumatch.exports.sample import Sample
from gpumatch.exports.shops import are_known_shops
from gpumatch.exports.unifying import open_export
from gpumatch.files import CellError, Inputs, open_inputs, parse_amounts
from gpumatch.files.columns import find_column, is_text, plain_schema
from gpumatch.files.dates import is_typed
from gpumatch.files.totals import TOTAL_LABEL
from gpumatch.report.options import Options
from gpumatch_kernels.primitives import Array

ANSWERS = (
    *("merchant_id", "merchant_name", "facilitator", "confidence", "stage", "merchant_type", "product"),
    "merchant_category",
)
"""The columns of `standardize` that the report reads."""
LABEL = ("descriptor", *ANSWERS, "mcc", "currency", "kind", "is_negative")
"""The columns that many rows share."""
ONLY_ACCOUNT = "all"
"""The name of the one account that an input without a column of them has."""
NO_DATE = r"(?i)^\D*$|total|[a-z]{4}.*[ :]|^-?(\d{1,4}|[\d,]+\.\d\d)$"
"""The words and sums that footers have in the column of dates."""
ROWS_PER_BATCH = 1 << 20
MOST_MILLS = 1e15
"""Up to here a float64 tells thousandths apart."""


class ReportInput:
    """The input of a report, and what its columns hold."""

    def __init__(self, data: Inputs | pa.Table, options: Options) -> None:
        self._data = data
        if isinstance(data, Inputs):
            self.name, self.row_count = data.files[0], data.row_count
            export = open_export(data, options, needs_money=True, is_for_report=True)
        else:
            self.name, self.row_count = "the table", len(data)
            sample = Sample(data, self.name, options.reading.decimal, is_for_report=True)
            export = Export(sample, options.with_notes(data.schema))
        self._descriptors, self._money = export.descriptors, export.money
        self.columns = _columns_by_role(export)
        """The input's name for each column that the definitions use and it has."""
        self.answer_columns = list(export.sample.answers.values())
        self._amounts = [self.columns[role] for role in ("amount", "credit") if role in self.columns]
        if date := self.columns.get("date"):
            batches = self.batches(list(dict.fromkeys([date, self.columns["merchant_name"], *self._amounts])))
            written = [] if is_typed(export.sample.rows[date].type) else map(self._dates_of, batches)
            self._dates = export.date_reader(date, written)

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        if isinstance(self._data, Inputs):
            for piece in self._data.pieces:
                yield from piece.batches(columns)
        else:
            table = self._data.select(columns) if columns else self._data
            yield from (table.slice(start, ROWS_PER_BATCH) for start in range(0, len(table), ROWS_PER_BATCH))

    def whole(self) -> pa.Table:
        """Return all the rows as one table."""
        return pa.concat_tables([self._data.schema.empty_table(), *self.batches()])

    def typed(self, batch: pa.Table) -> pa.Table:
        """Return `LABEL`, `account`, `date`, `is_void` and `mills`, the amount in thousandths. Some may be null."""
        found = {role: batch[column] for role, column in self.columns.items()}
        absent = pa.nulls(len(batch), pa.string())
        columns = {role: found.get(role, absent) for role in LABEL}
        columns |= {role: _by_value(tidy, found[role]) for role, tidy in TIDY.items() if role in found}
        columns["account"] = found["account"] if "account" in found else pa.repeat(ONLY_ACCOUNT, len(batch))
        if self._descriptors.columns[1:]:
            columns["descriptor"] = self._descriptors.read(batch)
        if "date" in found:
            dates = self._dates.read(self._dates_of(batch))
        else:
            dates = _by_value(_new_year, found["year"]) if "year" in found else pa.nulls(len(batch), pa.date32())
        mills, is_void = np.full(len(batch), np.nan), np.zeros(len(batch), bool)
        if money := self._money:
            mills = np.round(1000 * money.read(batch, found["merchant_name"].is_valid()))
            is_void = money.are_void(batch)
            CellError.check(self.columns["amount"], found["amount"], np.abs(mills) >= MOST_MILLS, "must be below 10^12")
            columns["currency"] = money.currencies.read(batch, money.amounts).cast(pa.string())
        whole_mills = pa.array(np.nan_to_num(mills).astype(np.int64), mask=np.isnan(mills))
        return pa.table(columns | {"is_negative": mills < 0, "date": dates, "mills": whole_mills, "is_void": is_void})

    def is_subtotal(self, typed: pa.Table) -> pa.ChunkedArray:
        """Tell an export's subtotals, balances and spacing. They have no merchant, and say so or lack a date."""
        lacks_name = typed["merchant_name"].is_null()
        labels = pc.if_else(lacks_name, typed["descriptor"].cast(pa.string()), None)
        says_so = pc.or_kleene(
            pc.match_substring_regex(labels, TOTAL_LABEL), pc.equal(typed["merchant_type"], "balance")
        )
        lacks_date = pc.and_(pc.and_(lacks_name, typed["date"].is_null()), "date" in self.columns)
        return pc.or_(says_so.fill_null(False), lacks_date)

    def settle(self, groups: pa.Table, rows: Array, mills: Array) -> tuple[int, Array]:
        """Return the sign of purchases, and which groups of rows are money in from a would-be merchant.

        A group has `LABEL`'s columns, a `merchant` number or null, and `rows` amounts that add up to `mills`.
        """
        currencies = groups["currency"].combine_chunks().dictionary_encode(null_encoding="encode").indices
        is_known_shop = are_known_shops(groups["merchant_name"], groups["stage"])
        merchants = to_numpy(groups["merchant"].fill_null(-1))
        flows = Flows.of(merchants, to_numpy(currencies), groups["merchant_type"], is_known_shop, rows, mills)
        money, votes = self._money, flows.votes()
        sign = (money.sign or sign_of_purchases(votes + money.votes, self.name)) if money else 1
        return sign, flows.are_money_in(sign, votes)

    def _dates_of(self, batch: pa.Table) -> pa.ChunkedArray:
        """Return the dates, without the words that totals, footers and copies of the header have in their place."""
        dates = batch[self.columns["date"]]
        if is_typed(dates.type):
            return dates
        dates = dates.cast(pa.string())
        has_digit = [
            pc.match_substring_regex(cells, r"\d").fill_null(False) if is_text(cells.type) else cells.is_valid()
            for cells in batch.select(self._amounts).columns
        ]
        lacks_amount = pc.invert(reduce(pc.or_, has_digit)) if has_digit else False
        lacks_name = batch[self.columns["merchant_name"]].is_null()
        suspects = pc.if_else(pc.or_(lacks_name, lacks_amount), dates, None)
        is_wording = pc.match_substring_regex(suspects, NO_DATE).fill_null(False)
        return pc.if_else(pc.or_(is_wording, pc.and_(lacks_name, lacks_amount)), None, dates)


@contextmanager
def open_source(data: Any, options: Options) -> Iterator[ReportInput]:
    """Open a path, a list of paths, or an Arrow, pandas or Polars table."""
    if isinstance(data, str | os.PathLike | list | tuple):
        reading = replace(options.reading, column=options.column)
        with open_inputs(data if isinstance(data, list | tuple) else [data], reading, bundles=True) as inputs:
            yield ReportInput(inputs, options)
    else:
        try:
            table = pa.table(data)
        except (pa.ArrowException, TypeError, ValueError) as error:
            raise InputError(f"expected a path or a table of standardized transactions: {error}") from None
        yield ReportInput(table.cast(plain_schema(table.schema)), options)


def _columns_by_role(export: Export) -> dict[str, str]:
    found: dict[str, str | None] = {"descriptor": export.descriptors.main}
    found |= {role: column for role, column in export.sample.answers.items() if role in ANSWERS}
    if money := export.money:
        found |= zip(("amount", "credit"), money.amounts.names, strict=False)
        hints = {"status": next(iter(money.statuses), None), "direction": money.direction, "balance": money.balance}
        found |= {"currency": money.currencies.column} | {role: hint.name for role, hint in hints.items() if hint}
    found |= {"date": export.date, "account": export.account, "mcc": export.mcc, "kind": export.kind}
    found["year"] = None if export.date else find_column(export.sample.columns, ["year"])
    return {role: column for role, column in found.items() if column is not None}


def _by_value(function: Callable[[pa.Array], pa.Array], column: pa.ChunkedArray) -> pa.Array:
    """Apply a function to the text of each distinct value, trimmed, and null if that leaves nothing."""
    encoded = column.combine_chunks().dictionary_encode()
    texts = pc.utf8_trim_whitespace(encoded.dictionary.cast(pa.string()))
    return function(pc.if_else(pc.equal(texts, ""), None, texts)).take(encoded.indices)


def _category_code(codes: pa.Array) -> pa.Array:
    """Return MCCs as four digits. Spreadsheets turn 0742 into 742 or 742.0, and feeds write 0 for "none"."""
    codes = pc.replace_substring_regex(pc.replace_substring_regex(codes, r"\.0+$", ""), r"^(\d{3})$", r"0\1")
    return pc.if_else(pc.match_substring_regex(codes, "^0+$"), None, codes)


def _new_year(years: pa.Array) -> pa.Array:
    return pc.strptime(years, "%Y", "s", error_is_null=True).cast(pa.date32())


def _confidence(texts: pa.Array) -> pa.Array:
    return parse_amounts(texts, ".", "confidence")


TIDY = {
    **dict.fromkeys(["kind", "merchant_type", "merchant_category", "stage"], pc.utf8_lower),
    "mcc": _category_code,
    "confidence": _confidence,
}
