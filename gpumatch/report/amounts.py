"""Amounts in whole thousandths, from one column or from a statement's columns of debits and credits."""

from collections.abc import Callable, Iterable

import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.errors import InputError
from gpumatch.files import CellError, parse_amounts
from gpumatch.files.columns import is_text

MOST_MILLS = 1e15
"""Up to here a float64 tells thousandths apart."""
CURRENCY_MARK = r"(?P<mark>\p{Sc}|\b[A-Z]{3}\b)"


class AmountReader:
    def __init__(
        self, columns: dict[str, str], decimal: str | None, batches: Callable[[list[str]], Iterable[pa.Table]]
    ) -> None:
        """`columns` are the input's by role. `batches` gives its rows."""
        self._amount, self._credit, self._decimal = columns["amount"], columns.get("credit"), decimal
        self._has_currencies = "currency" in columns
        self._currency_marks: set[str] = set()
        if self._credit:
            self._signs = [self._usual_sign(name, batches([name])) for name in (self._amount, self._credit)]

    def read(self, batch: pa.Table) -> pa.Array:
        if not self._credit:
            return self._mills(batch, self._amount)
        debits = pc.multiply(self._mills(batch, self._amount), self._signs[0])
        credits = pc.multiply(self._mills(batch, self._credit), -self._signs[1])
        return pc.coalesce(pc.add(debits, credits), debits, credits)

    def _usual_sign(self, name: str, batches: Iterable[pa.Table]) -> int:
        """Banks write either column with either sign. The odd one out is a reversal."""
        balances = (pc.sum(pc.sign(self._mills(batch, name))).as_py() for batch in batches)
        return -1 if next(filter(None, balances), 0) < 0 else 1

    def _mills(self, batch: pa.Table, name: str) -> pa.Array:
        column = batch[name]
        if is_text(column.type) and not self._has_currencies:
            self._refuse_mixed_currencies(column, name)
        if pa.types.is_float32(column.type):  # its shortest spelling is what was meant
            column = column.cast(pa.string()).cast(pa.float64())
        amounts = parse_amounts(column, self._decimal, name)
        mills = pc.round(pc.multiply(pc.if_else(pc.is_nan(amounts), None, amounts), 1000))
        CellError.check(name, batch[name], pc.greater_equal(pc.abs(mills), MOST_MILLS), "must be below 10^12")
        return mills.cast(pa.int64())

    def _refuse_mixed_currencies(self, texts: pa.ChunkedArray, name: str) -> None:
        marks = pc.struct_field(pc.extract_regex(pc.unique(texts), CURRENCY_MARK), "mark")
        self._currency_marks.update(pc.unique(marks).drop_null().to_pylist())
        if len(self._currency_marks) > 1:
            listed = " and ".join(sorted(self._currency_marks))
            raise InputError(f"column {name!r} mixes {listed}; give each row's currency in a column of its own")
