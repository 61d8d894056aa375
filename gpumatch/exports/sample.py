"""The first rows of an export, which are the evidence for what its columns hold."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.errors import InputError
from gpumatch.exports.vocabulary import Terms
from gpumatch.files.amounts import amounts_or_nulls, decimal_mark
from gpumatch.files.columns import is_text, name_column
from gpumatch.merchants.rows.annotating import ANSWER_COLUMNS
from gpumatch_kernels.primitives import Array

SAMPLE_ROWS = 5000
FEW_ROWS = 300
"""So many of the sample's rows, evenly spread, are read one by one."""
MOST_COLUMNS = 200
"""In a wider table, the later columns are found by their headers alone."""
MOSTLY = 0.6
"""A column is of a sort if this share of its cells are. A small file's footer can be much of the rest."""


class UnclearError(InputError):
    """An export that can be read in two ways. The message names the option that settles it."""

    def with_keywords(self) -> "UnclearError":
        """Return the error with the keywords of `gpumatch.standardize` in place of the command's options."""
        message = re.sub(r"--purchases (\w+)", r'purchases="\1"', str(self))
        return UnclearError(message.replace("--column", "column=").replace("--amount-column", "amounts="))


class Sample:
    def __init__(self, rows: pa.Table, name: str, decimal: str | None = None, is_for_report: bool = False) -> None:
        """`name` is what messages call the export, and `decimal` the mark that its user named."""
        self.rows, self.name, self.decimal = rows.slice(0, SAMPLE_ROWS), name, decimal
        self.is_for_report = is_for_report
        ours = {column.strip().lower(): column for column in rows.column_names}
        is_standardized = is_for_report or {"merchant_id", "merchant_name", "stage", "confidence"} <= ours.keys()
        self.answers = {role: ours[role] for role in ANSWER_COLUMNS if role in ours and is_standardized}
        """Where the export is standardized already, its name for each column that gpumatch added."""
        if is_for_report and (lacking := sorted({"merchant_id", "merchant_name"} - ours.keys())):
            raise InputError(f"{name} has no column {lacking[0]!r}; run gpumatch standardize on it first")
        self._texts: dict[str, list[str]] = {}
        self._numbers: dict[str, Array] = {}

    @cached_property
    def columns(self) -> list[str]:
        """The export's own columns that hold plain values."""
        answers = set(self.answers.values())
        return [field.name for field in self.rows.schema if field.name not in answers and _is_plain(field.type)]

    @cached_property
    def few(self) -> Array:
        """The positions of the rows that `texts` gives."""
        return np.unique(np.linspace(0, len(self.rows) - 1, min(len(self.rows), FEW_ROWS)).astype(np.int64))

    def named(self, requested: str, role: str) -> str:
        """Return the column that a user named for a role."""
        displaced = f"{requested}_input"
        is_displaced = requested.lower() in self.answers and displaced in self.columns
        column = displaced if is_displaced else name_column(self.rows.schema, requested, self.name)
        if pa.types.is_nested(type_ := self.rows[column].type):
            raise InputError(f"column {column!r} holds {type_}, so it cannot be the {role}")
        return column

    def ranked(self, terms: Terms) -> list[str]:
        """Return the columns whose headers are among the terms, the best first."""
        ranks = {column: rank for column in self.columns if (rank := terms.rank(column)) is not None}
        return sorted(ranks, key=ranks.__getitem__)

    def has_text(self, column: str) -> bool:
        return is_text(self.rows[column].type)

    def texts(self, column: str) -> list[str]:
        """Return a few of a column's cells, trimmed, and empty for nulls."""
        if column not in self._texts:
            cells = self.rows[column].take(self.few).to_pylist()
            self._texts[column] = ["" if cell is None else str(cell).strip() for cell in cells]
        return self._texts[column]

    def distinct(self, column: str) -> list[str]:
        """Return all of a column's different cells as trimmed text, without the empty one."""
        texts = pc.utf8_trim_whitespace(self.rows[column].cast(pa.string()))
        return list(filter(None, pc.unique(texts).to_pylist()))

    def is_empty(self, column: str) -> bool:
        cells = self.rows[column]
        return bool(cells.null_count == len(cells) or (self.has_text(column) and not self.distinct(column)))

    def numbers(self, column: str) -> Array:
        """Return all of a column's cells as amounts, with NaN for those that are none."""
        if column not in self._numbers:
            cells = self.rows[column]
            amounts = amounts_or_nulls(cells, self.decimal or decimal_mark([cells]) or ".")
            self._numbers[column] = to_numpy(amounts.fill_null(np.nan))
        return self._numbers[column]

    def has_numbers(self, column: str) -> bool:
        """Tell whether most of a column's cells that hold a digit are amounts."""
        if not self.has_text(column):
            return bool(np.isfinite(self.numbers(column)).any())
        filled = [text for text in self.texts(column) if text.strip("-*")] or self.distinct(column)
        if sum(len(text) < 32 and any(map(str.isdigit, text)) for text in filled) < MOSTLY * (len(filled) - 1):
            return False
        with_digits = pc.sum(pc.match_substring_regex(self.rows[column], r"\d"), min_count=0).as_py()
        return bool(np.isfinite(self.numbers(column)).sum() >= max(1, MOSTLY * with_digits))

    def cannot_tell(self, what: str, option: str, columns: Sequence[str]) -> UnclearError:
        """Return the error that asks a user to choose a column, with the first cells of each."""
        shown = (f"{column!r} ({', '.join(_examples(self.texts(column))) or 'empty'})" for column in columns[:8])
        return UnclearError(
            f"cannot tell which column of {self.name} holds {what}; pass {option} with {' or '.join(shown)}"
        )


def _examples(texts: Iterable[str]) -> list[str]:
    return [repr(text[:30]) for text in list(dict.fromkeys(filter(None, texts)))[:3]]


def _is_plain(type_: pa.DataType) -> bool:
    return not (pa.types.is_nested(type_) or pa.types.is_binary(type_) or pa.types.is_large_binary(type_))


def share(flags: Iterable[bool]) -> float:
    """Return the share of the flags that are true, or 0 if there are none."""
    listed = list(flags)
    return sum(listed) / max(len(listed), 1)
