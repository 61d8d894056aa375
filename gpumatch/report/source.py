"""Standardized transactions, from files or a table, under the names and types that the definitions use."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.errors import InputError
from gpumatch.files import Inputs, open_inputs, parse_amounts
from gpumatch.files.amounts import decimal_mark
from gpumatch.files.columns import find_column, name_column, plain_schema
from gpumatch.files.dates import DateReader, is_typed
from gpumatch.files.totals import TOTAL_LABEL
from gpumatch.jobs.rows import MCC_COLUMNS
from gpumatch.merchants.rows.annotating import ANSWER_COLUMNS
from gpumatch.merchants.rows.spending import AMOUNT_COLUMNS, CURRENCY_COLUMNS
from gpumatch.report.amounts import AmountReader
from gpumatch.report.options import Options

HEADERS = {
    "amount": (*AMOUNT_COLUMNS, "billing gross amt"),
    "currency": (*CURRENCY_COLUMNS, "billing cur code"),
    "date": ("date", "transaction date", "trans date", "posted date", "posting date", "buchungstag", "datum"),
    "account": ("account", "account id", "account number", "card", "card id", "card number", "card no", "kontonummer"),
    "mcc": MCC_COLUMNS,
    "kind": ("kind",),
}
DEBIT_HEADERS = ("debit", "debit amount", "paid out", "money out", "withdrawal", "withdrawals", "soll")
CREDIT_HEADERS = ("credit", "credit amount", "paid in", "money in", "deposit", "deposits", "haben")
LABEL = ("descriptor", *ANSWER_COLUMNS, "mcc", "currency", "kind")
"""The columns that many rows share."""
ROWS_PER_BATCH = 1 << 20


class ReportInput:
    def __init__(self, data: Inputs | pa.Table, options: Options) -> None:
        self._data = data
        self.name = ", ".join(data.files[:1]) if isinstance(data, Inputs) else "the table"
        self.row_count = data.row_count if isinstance(data, Inputs) else len(data)
        self.columns = _find_columns(data.schema, options, self.name)
        """The input's name for each column that the definitions use and it has."""
        self.purchases = "positive" if "credit" in self.columns else options.purchases
        if money := [self.columns[role] for role in ("amount", "credit") if role in self.columns]:
            decimal = (
                data.decimal_mark(*money) if isinstance(data, Inputs) else decimal_mark(data.select(money).columns)
            )
            self._amounts = AmountReader(self.columns, options.reading.decimal or decimal, self.batches)
        if date := self.columns.get("date"):
            dates = (self._dates_of(batch) for batch in self.batches([date, self.columns["merchant_name"]]))
            self._dates = DateReader(date, options.date_format, dates)

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        if isinstance(self._data, Inputs):
            for piece in self._data.pieces:
                yield from piece.batches(columns)
        else:
            table = self._data.select(columns) if columns else self._data
            yield from (table.slice(start, ROWS_PER_BATCH) for start in range(0, len(table), ROWS_PER_BATCH))

    def whole(self) -> pa.Table:
        return pa.concat_tables([self._data.schema.empty_table(), *self.batches()])

    def typed(self, batch: pa.Table) -> pa.Table:
        """`LABEL`, `account`, `date`, and `mills`: the amount in thousandths. What the input lacks is null."""
        found = {role: batch[column] for role, column in self.columns.items()}
        absent = pa.nulls(len(batch), pa.string())
        columns = {role: found.get(role, absent) for role in (*LABEL, "account")}
        columns |= {role: _by_value(tidy, found[role]) for role, tidy in TIDY.items() if role in found}
        if "date" in found:
            dates = self._dates.read(self._dates_of(batch))
        else:
            dates = _by_value(_new_year, found["year"]) if "year" in found else pa.nulls(len(batch), pa.date32())
        mills = self._amounts.read(batch) if "amount" in found else pa.nulls(len(batch), pa.int64())
        return pa.table(columns | {"date": dates, "mills": mills})

    def is_subtotal(self, typed: pa.Table) -> pa.ChunkedArray:
        """An export's subtotal or spacing has no merchant, and says what it is or lacks a transaction's date."""
        lacks_name = typed["merchant_name"].is_null()
        labels = pc.if_else(lacks_name, typed["descriptor"].cast(pa.string()), None)
        says_total = pc.match_substring_regex(labels, TOTAL_LABEL).fill_null(False)
        return pc.or_(says_total, pc.and_(pc.and_(lacks_name, typed["date"].is_null()), "date" in self.columns))

    def _dates_of(self, batch: pa.Table) -> pa.ChunkedArray:
        """Totals and copies of the header, which have no merchant, hold words where the others have dates."""
        dates = batch[self.columns["date"]]
        if is_typed(dates.type):
            return dates
        dates = dates.cast(pa.string())
        is_wording = pc.match_substring_regex(dates, r"(?i)^\D*$|total")
        return pc.if_else(pc.and_(is_wording, batch[self.columns["merchant_name"]].is_null()), None, dates)


@contextmanager
def open_source(data: Any, options: Options) -> Iterator[ReportInput]:
    """A path, a list of paths, or an Arrow, pandas or Polars table."""
    if isinstance(data, str | os.PathLike | list | tuple):
        with open_inputs(data if isinstance(data, list | tuple) else [data], options.reading) as inputs:
            yield ReportInput(inputs, options)
    else:
        try:
            table = pa.table(data)
        except (pa.ArrowException, TypeError, ValueError) as error:
            raise InputError(f"expected a path or a table of standardized transactions: {error}") from None
        yield ReportInput(table.cast(plain_schema(table.schema)), options)


def _find_columns(schema: pa.Schema, options: Options, source: str) -> dict[str, str]:
    found = {name.lower(): name for name in schema.names if name.lower() in ANSWER_COLUMNS}
    for column in ("merchant_id", "merchant_name"):
        if column not in found:
            raise InputError(f"{source} has no column {column!r}; run gpumatch standardize on it first")
    own = pa.schema([field for field in schema if field.name not in found.values()])
    for role, headers in HEADERS.items():
        named = getattr(options, role)
        if header := (name_column(own, named, source) if named else find_column(own.names, headers)):
            found[role] = header
    debit = find_column(own.names, DEBIT_HEADERS)
    if options.credit:
        found["credit"] = name_column(own, options.credit, source)
    elif debit and found.get("amount", debit) == debit and (credit := find_column(own.names, CREDIT_HEADERS)):
        found["credit"] = credit
    if "credit" in found and "amount" not in found:
        if debit is None:
            raise InputError("--credit needs --amount, to name the column of debits")
        found["amount"] = debit
    if "date" not in found and (year := find_column(own.names, ["year"])):
        found["year"] = year
    for role, column in found.items():
        if pa.types.is_nested(kind := schema.field(column).type):
            raise InputError(f"column {column!r} holds {kind}, so it cannot be the {role}")
    others = pa.schema([field for field in own if field.name not in found.values()])
    displaced = find_column(others.names, ["merchant_name_input"])
    return {"descriptor": name_column(others, options.reading.column or displaced, source)} | found


def _by_value(function: Callable[[pa.Array], pa.Array], column: pa.ChunkedArray) -> pa.Array:
    """Apply a function to the text of each distinct value, trimmed, and null if that leaves nothing."""
    encoded = column.combine_chunks().dictionary_encode()
    texts = pc.utf8_trim_whitespace(encoded.dictionary.cast(pa.string()))
    return function(pc.if_else(pc.equal(texts, ""), None, texts)).take(encoded.indices)


def _category_code(codes: pa.Array) -> pa.Array:
    """Spreadsheets turn 0742 into 742 or 742.0, and feeds write 0 for "none"."""
    codes = pc.replace_substring_regex(pc.replace_substring_regex(codes, r"\.0+$", ""), r"^(\d{3})$", r"0\1")
    return pc.if_else(pc.match_substring_regex(codes, "^0+$"), None, codes)


def _new_year(years: pa.Array) -> pa.Array:
    return pc.strptime(years, "%Y", "s", error_is_null=True).cast(pa.date32())


def _confidence(texts: pa.Array) -> pa.Array:
    return parse_amounts(texts, ".", "confidence")


TIDY = {"currency": pc.utf8_upper, "kind": pc.utf8_lower, "mcc": _category_code, "confidence": _confidence}
