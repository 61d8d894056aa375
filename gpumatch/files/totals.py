"""Knowing a total row from a purchase at TOTAL, the fuel brand."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpumatch.files.amounts import looks_like_amounts
from gpumatch.files.columns import is_text

_WORDS = r"totals?|totaal|totale|sum|summe|gesamt"
_NEVER_A_MERCHANT = rf"(?i)^\s*((grand|sub)[ -]?totals?:?|zwischensumme:?|gesamtsumme:?|({_WORDS}):)\s*$"
_LABEL = rf"(?i)^\s*((grand|sub)[ -]?)?({_WORDS})\b|\b(sub-?)?totals?:?\s*$"


@dataclass(frozen=True)
class Totals:
    """A total row says so in some cell, and lacks the date, card or other details that transactions have."""

    details: Sequence[str]
    """The columns, other than amounts, that most of the file's first rows fill."""

    @classmethod
    def learn(cls, head: pa.Table) -> Self:
        usual = [name for name in head.column_names if 2 * head[name].null_count < head.num_rows]
        return cls([name for name in usual if not looks_like_amounts(head[name])])

    def blank_out(self, names: pa.ChunkedArray, rows: pa.Table, column: str) -> pa.ChunkedArray:
        is_total = _matches(names, _NEVER_A_MERCHANT)
        details = [name for name in self.details if name != column]
        missing = sum((_numpy(pc.is_null(rows[name])) for name in details), np.zeros(len(names), np.int32))
        (sparse,) = np.nonzero(2 * missing >= max(len(details), 1))
        if len(sparse):
            for cells in rows.take(sparse).columns:
                if is_text(cells.type):
                    is_total[sparse] |= _matches(cells, _LABEL)
        return pc.if_else(is_total, pa.scalar(None, names.type), names) if is_total.any() else names


def _matches(cells: pa.ChunkedArray, pattern: str) -> NDArray[np.bool_]:
    return _numpy(pc.is_valid(cells)) & _numpy(
        pc.or_kleene(pc.match_substring_regex(cells, pattern), pc.is_null(cells))
    )


def _numpy(flags: pa.ChunkedArray) -> NDArray[np.bool_]:
    return np.asarray(flags.combine_chunks().cast(pa.uint8()).to_tensor()).view(np.bool_)
