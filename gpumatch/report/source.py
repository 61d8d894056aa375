"""Standardized transactions, from files or a table, under the names and types that the definitions use."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.errors import InputError
from gpumatch.files import Inputs, open_inputs, parse_amounts
from gpumatch.files.amounts import decimal_marks
from gpumatch.files.columns import find_column, is_text, name_column, plain_type
from gpumatch.jobs.rows import MCC_COLUMNS
from gpumatch.merchants.annotating import ANSWER_COLUMNS
from gpumatch.report.dates import DateReader, is_typed
from gpumatch.report.options import Options

HEADERS = {
    role: headers.split(", ")
    for role, headers in {
        "amount": "amount, transaction amount, transaction amt, billing amount, billing gross amt, betrag, montant",
        "currency": "currency, currency code, transaction currency, trx currency, billing cur code, währung, devise",
        "date": "date, transaction date, trans date, posted date, posting date, buchungstag, datum",
        "account": "account, account id, account number, card, card id, card number, card no, kontonummer",
        "mcc": ", ".join(MCC_COLUMNS),
        "kind": "kind",
    }.items()
}
LABEL = ("descriptor", *ANSWER_COLUMNS, "mcc", "currency", "kind")
"""The columns that many rows share."""
LARGEST_AMOUNT = 1e12
"""Up to here a float64 tells thousandths apart."""
ROWS_PER_BATCH = 1 << 20
CURRENCY_MARK = r"(?P<mark>\p{Sc}|\b[A-Z]{3}\b)"


class Source:
    def __init__(self, data: Inputs | pa.Table, options: Options) -> None:
        self._data = data
        self.name = ", ".join(data.files[:1]) if isinstance(data, Inputs) else "the table"
        self.row_count = data.row_count if isinstance(data, Inputs) else len(data)
        self.columns = _find_columns(data.schema, options, self.name)
        """The input's name for each column that the definitions use and it has."""
        self._currency_marks: set[str] = set()
        self._decimal = options.reading.decimal
        if amount := self.columns.get("amount"):
            self._decimal = self._decimal or self._decimal_mark(amount)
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
        mills = self._mills(found["amount"]) if "amount" in found else pa.nulls(len(batch), pa.int64())
        return pa.table(columns | {"date": dates, "mills": mills})

    def is_subtotal(self, typed: pa.Table) -> pa.ChunkedArray:
        """Among dated transactions, a row with neither a date nor a name is an export's subtotal or spacing."""
        is_bare = pc.and_(typed["date"].is_null(), typed["merchant_name"].is_null())
        return pc.and_(is_bare, "date" in self.columns)

    def _decimal_mark(self, column: str) -> str | None:
        if isinstance(self._data, Inputs):
            return self._data.decimal_mark(column)
        marks = decimal_marks(self._data[column]) if is_text(self._data[column].type) else set()
        return marks.pop() if len(marks) == 1 else None

    def _dates_of(self, batch: pa.Table) -> pa.ChunkedArray:
        """Totals and copies of the header, which have no merchant, hold words where the others have dates."""
        dates = batch[self.columns["date"]]
        if is_typed(dates.type):
            return dates
        dates = dates.cast(pa.string())
        is_wording = pc.match_substring_regex(dates, r"(?i)^\D*$|total")
        return pc.if_else(pc.and_(is_wording, batch[self.columns["merchant_name"]].is_null()), None, dates)

    def _mills(self, column: pa.ChunkedArray) -> pa.Array:
        name = self.columns["amount"]
        if is_text(column.type):
            self._refuse_mixed_currencies(column, name)
        if pa.types.is_float32(column.type):  # its shortest spelling is what was meant
            column = column.cast(pa.string()).cast(pa.float64())
        amounts = parse_amounts(column, self._decimal, name)
        amounts = pc.if_else(pc.is_nan(amounts), None, amounts)
        if (largest := pc.max(pc.abs(amounts)).as_py() or 0) >= LARGEST_AMOUNT:
            raise InputError(f"column {name!r} holds {largest:g}; amounts must be below {LARGEST_AMOUNT:,.0f}")
        return pc.round(pc.multiply(amounts, 1000)).cast(pa.int64())

    def _refuse_mixed_currencies(self, texts: pa.ChunkedArray, name: str) -> None:
        if "currency" not in self.columns:
            marks = pc.struct_field(pc.extract_regex(pc.unique(texts), CURRENCY_MARK), "mark")
            self._currency_marks.update(pc.unique(marks).drop_null().to_pylist())
            if len(self._currency_marks) > 1:
                listed = " and ".join(sorted(self._currency_marks))
                raise InputError(f"column {name!r} mixes {listed}; give each row's currency in a column of its own")


@contextmanager
def open_source(data: Any, options: Options) -> Iterator[Source]:
    """A path, a list of paths, or an Arrow, pandas or Polars table."""
    if isinstance(data, str | os.PathLike | list | tuple):
        with open_inputs(data if isinstance(data, list | tuple) else [data], options.reading) as inputs:
            yield Source(inputs, options)
    else:
        try:
            table = pa.table(data)
        except (pa.ArrowException, TypeError, ValueError) as error:
            raise InputError(f"expected a path or a table of standardized transactions: {error}") from None
        yield Source(
            table.cast(pa.schema([field.with_type(plain_type(field.type)) for field in table.schema])), options
        )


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
    if "date" not in found and (year := find_column(own.names, ["year"])):
        found["year"] = year
    for role, column in found.items():
        if pa.types.is_nested(kind := schema.field(column).type):
            raise InputError(f"column {column!r} holds {kind}, so it cannot be the {role}")
    others = pa.schema([field for field in own if field.name not in found.values()])
    displaced = find_column(others.names, ["merchant_name_input"])
    return found | {"descriptor": name_column(others, options.reading.column or displaced, source)}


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
