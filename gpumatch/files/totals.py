"""Knowing a total row from a purchase at TOTAL, the fuel brand."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from string import digits
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpumatch.errors import InputError
from gpumatch.files.amounts import decimal_mark, looks_like_amounts, parse_amounts
from gpumatch.files.columns import is_text
from gpumatch.files.patterns import Rare, flags, matches

_WORDS = r"totals?|totaal|totale|turnover|sum|(zwischen|gesamt)?summe|gesamt"
_NEVER_A_MERCHANT = Rare(
    rf"(?i)^\s*((grand|sub)[ -]?totals?:?|(zwischen|gesamt)summe:?|turnover|({_WORDS}):)\s*$", "GgSsTtZz"
)
TOTAL_LABEL = rf"(?i)^\s*((grand|sub)[ -]?)?({_WORDS})\b|\b(sub-?)?totals?:?\s*$"
_ONLY_A_LABEL = re.compile(rf"(?i)\s*({_WORDS})\s*")
HALF_A_CENT = 0.005
_SUM = Rare(r"^\W*\d[\d.,]*[.,]\d\d\W*$", digits)  # in a short row, it can land in the column of names


@dataclass(frozen=True)
class Totals:
    """A total row says so in some cell, and lacks the transactions' details or ends the file with their sum."""

    details: Sequence[str]
    """The columns, other than amounts, that nearly all of the file's first transactions fill."""
    amounts: Sequence[str]
    """The columns that a total could sum."""

    @classmethod
    def learn(cls, head: pa.Table) -> Self:
        is_blank = _empty_cells(head, head.column_names) == head.num_columns
        transactions = head.filter(~is_blank & ~_has_label(head))
        usual = [name for name in head.column_names if 10 * transactions[name].null_count < transactions.num_rows]
        amounts = [name for name in head.column_names if looks_like_amounts(transactions[name])]
        return cls([name for name in usual if name not in amounts], amounts)

    def blank_out(self, names: pa.ChunkedArray, rows: pa.Table, column: str) -> pa.ChunkedArray:
        """Return the names with null for total rows, and for the header's copies where files were pasted together."""
        is_no_name = _NEVER_A_MERCHANT.among(names) | flags(pc.equal(names, column))
        details = [name for name in self.details if name != column]
        lacks_details = 2 * _empty_cells(rows, details) >= max(len(details), 1)
        (suspects,) = np.nonzero(lacks_details | _SUM.among(names))
        is_no_name[suspects] |= _has_label(rows.take(suspects))
        return pc.if_else(is_no_name, None, names) if is_no_name.any() else names

    def ends_with_sum(self, batches: Iterable[pa.Table], column: str) -> bool:
        """Tell whether a file's last named row has an amount that is the sum of two or more rows above it."""
        amounts = [name for name in self.amounts if name != column]
        named = (rows.select(amounts).filter(self.blank_out(rows[column], rows, column).is_valid()) for rows in batches)
        for cells in pa.concat_tables(named).columns:
            with suppress(InputError):  # a column that cannot be read as amounts proves nothing
                values = parse_amounts(cells, decimal_mark([cells]) or ".").fill_null(0).to_numpy()
                if (
                    np.count_nonzero(values[:-1]) > 1
                    and values[-1]
                    and abs(values[:-1].sum() - values[-1]) < HALF_A_CENT
                ):
                    return True
        return False


def last_if_labelled(names: pa.ChunkedArray) -> int | None:
    """Return the position of the last name if it says Total and nothing else."""
    (named,) = np.nonzero(flags(names.is_valid()))
    return int(named[-1]) if len(named) and _ONLY_A_LABEL.fullmatch(names[named[-1]].as_py()) else None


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
