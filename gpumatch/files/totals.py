"""Knowing a total row from a purchase at TOTAL, the fuel brand."""

from collections.abc import Sequence
from dataclasses import dataclass
from string import digits
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpumatch.files.amounts import looks_like_amounts
from gpumatch.files.columns import is_text
from gpumatch.files.patterns import Rare, flags, matches

_WORDS = r"totals?|totaal|totale|sum|(zwischen|gesamt)?summe|gesamt"
_NEVER_A_MERCHANT = Rare(rf"(?i)^\s*((grand|sub)[ -]?totals?:?|(zwischen|gesamt)summe:?|({_WORDS}):)\s*$", "GgSsTtZz")
TOTAL_LABEL = rf"(?i)^\s*((grand|sub)[ -]?)?({_WORDS})\b|\b(sub-?)?totals?:?\s*$"
_SUM = Rare(r"^\W*\d[\d.,]*[.,]\d\d\W*$", digits)  # in a short row, it can land in the column of names


@dataclass(frozen=True)
class Totals:
    """A total row says so in some cell, and lacks the date, card or other details that transactions have."""

    details: Sequence[str]
    """The columns, other than amounts, that nearly all of the file's first transactions fill."""

    @classmethod
    def learn(cls, head: pa.Table) -> Self:
        is_blank = _empty_cells(head, head.column_names) == head.num_columns
        transactions = head.filter(~is_blank & ~_has_label(head))
        usual = [name for name in head.column_names if 10 * transactions[name].null_count < transactions.num_rows]
        return cls([name for name in usual if not looks_like_amounts(transactions[name])])

    def blank_out(self, names: pa.ChunkedArray, rows: pa.Table, column: str) -> pa.ChunkedArray:
        """Null for the names of total rows, and of copies of the header where exports were pasted together."""
        is_no_name = _NEVER_A_MERCHANT.among(names) | flags(pc.equal(names, column))
        details = [name for name in self.details if name != column]
        lacks_details = 2 * _empty_cells(rows, details) >= max(len(details), 1)
        (suspects,) = np.nonzero(lacks_details | _SUM.among(names))
        is_no_name[suspects] |= _has_label(rows.take(suspects))
        return pc.if_else(is_no_name, None, names) if is_no_name.any() else names


def _empty_cells(rows: pa.Table, columns: Sequence[str]) -> NDArray[np.int32]:
    counts = np.zeros(rows.num_rows, np.int32)
    for name in columns:
        counts += flags(pc.is_null(rows[name]))
    return counts


def _has_label(rows: pa.Table) -> NDArray[np.bool_]:
    found = np.zeros(rows.num_rows, np.bool_)
    for cells in rows.columns:
        if is_text(cells.type):
            found |= matches(cells, TOTAL_LABEL)
    return found
