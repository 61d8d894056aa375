"""Columns that say which way each row's money goes, such as Dr/Cr, and telling them from columns of card kinds."""

from collections import Counter
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.exports.sample import MOST_COLUMNS, Sample, share
from gpumatch.exports.shops import names_a_shop
from gpumatch.exports.vocabulary import cell_terms, header_terms, plain_words
from gpumatch_kernels.primitives import Array

OUT, IN = 1, -1
MOST_TYPES = 60
CARD_KINDS = {"debit", "credit"}
FLAGS = {"credit_flag": ("false", "true"), "debit_flag": ("true", "false")}
"""For lists of headers in data/headers.toml, the cells for money out and for money in."""


@dataclass(frozen=True)
class TypeColumn:
    """A column of codes or words for money out and money in."""

    name: str
    codes: tuple[str, str] | None = None
    """Its cells for money out and for money in, if it holds nothing else."""

    def directions(self, rows: pa.Table) -> Array:
        """Return OUT, IN or 0 for each row."""
        cells = rows[self.name].cast(pa.string()).fill_null("").combine_chunks().dictionary_encode()
        by_code = dict(zip(self.codes or (), (OUT, IN), strict=False))
        found = [by_code.get(_code(text)) or direction_of(text) for text in cells.dictionary.to_pylist()]
        directions: Array = np.array(found, np.int8)[to_numpy(cells.indices)]
        return directions


@dataclass(frozen=True)
class MarkedAmounts:
    """A column of amounts in which only one direction has a mark, as in 12.50 DR or +15.00."""

    name: str
    mark: str
    """The pattern of an amount that has the mark."""
    marked: int
    """The direction of those amounts."""

    def directions(self, rows: pa.Table) -> Array:
        """Return OUT or IN for each row."""
        is_marked = pc.match_substring_regex(rows[self.name].cast(pa.string()), self.mark).fill_null(False)
        return np.where(to_numpy(is_marked), self.marked, -self.marked)


def marked_amounts(sample: Sample, column: str) -> MarkedAmounts | None:
    """Return the marks of a column without negative amounts, if some of its amounts have one and some do not."""
    amounts = np.nan_to_num(sample.numbers(column))
    if not sample.has_text(column) or (amounts < 0).any():
        return None
    marks = MarkedAmounts(column, r"^\D*\+|\+\D*$", IN), MarkedAmounts(column, r"(?i)[\d\s](dr?|db|s)\.?\s*$", OUT)
    return next((mark for mark in marks if len(set(mark.directions(sample.rows)[amounts > 0])) == 2), None)


@lru_cache(maxsize=1 << 12)
def direction_of(text: str) -> int:
    """Return the direction that a text's words give, or 0. A card purchase's refund is money in."""
    words = f" {plain_words(text)} "
    for phrase in cell_terms("no_direction").listed:
        words = words.replace(f" {phrase} ", " card ")
    return IN if cell_terms("money_in").occur_in(words) else OUT if cell_terms("money_out").occur_in(words) else 0


def type_columns(sample: Sample, taken: list[str]) -> list[TypeColumn]:
    """Return the columns that may give directions, those of plain codes first."""
    columns = (_as_type_column(sample, column) for column in sample.columns[:MOST_COLUMNS] if column not in taken)
    return sorted(filter(None, columns), key=lambda column: column.codes is None)


def _as_type_column(sample: Sample, column: str) -> TypeColumn | None:
    for headers, flags in FLAGS.items():
        if header_terms(headers).has(column):
            return TypeColumn(column, flags)
    if not sample.has_text(column) or len(set(sample.texts(column))) > MOST_TYPES:
        return None
    cells = [_code(text) for text in sample.texts(column) if text and text != column]
    is_direction = header_terms("direction").occur_in(column)
    is_named = is_direction or header_terms("type").has(column)
    for codes in _codes():
        # One letter can mean anything, such as C for cleared, unless its opposite or the header explains it.
        if share(cell in codes for cell in cells) >= 0.9 and (is_named or {*codes} <= {*cells} or len(cells[0]) > 1):
            return TypeColumn(column, codes)
    if is_direction and (opposites := _with_opposite(set(cells))):
        return TypeColumn(column, opposites)
    return TypeColumn(column) if is_named and any(map(direction_of, set(sample.texts(column)))) else None


def holds_card_kinds(sample: Sample, column: TypeColumn, amounts: Array, descriptors: list[str]) -> bool:
    """Tell whether debit and credit in a column are kinds of card. Then its credits are purchases too."""
    if set(column.codes or ()) != CARD_KINDS:
        return False
    directions = column.directions(sample.rows)
    is_card_header = header_terms("card_kind").occur_in(column.name)
    if (amounts < 0).any() and (amounts > 0).any():  # the column may only repeat what the signs say
        agreement = np.nan_to_num(np.sign(amounts)) * directions
        return bool(abs(agreement.sum()) < 0.9 * np.count_nonzero(agreement)) or is_card_header
    rows = list(zip(descriptors, np.nan_to_num(np.abs(amounts[sample.few])), directions[sample.few], strict=True))
    paid: Counter[str] = Counter()
    for text, amount, direction in rows:
        paid[_first_word(text)] += amount * (direction == OUT)
    credits = [(text, amount) for text, amount, direction in rows if direction == IN]
    if not credits:
        return not header_terms("direction").occur_in(column.name)
    earned = sum(direction_of(text) == IN or "payment" in plain_words(text) for text, _ in credits)
    at_shops = [(text, amount) for text, amount in credits if names_a_shop(text) and direction_of(text) != IN]
    unpaid = sum(amount > paid[_first_word(text)] for text, amount in at_shops)
    if is_card_header:
        return earned <= len(at_shops)
    debits_at_shops = sum(names_a_shop(text) for text, _, direction in rows if direction == OUT)
    are_too_many = len(at_shops) >= 8 and len(at_shops) > debits_at_shops / 3
    is_direction_header = header_terms("direction").occur_in(column.name)
    return are_too_many or unpaid > max(1, earned, len(at_shops) - unpaid) + is_direction_header


def _with_opposite(cells: set[str]) -> tuple[str, str] | None:
    """Return the codes of a column with two values, of which one is known and the other must be its opposite."""
    if len(cells) == 2:
        for one, other in (sorted(cells), sorted(cells, reverse=True)):
            if any(one == out or other == back for out, back in _codes()):
                return one, other
    return None


def _first_word(text: str) -> str:
    return plain_words(text).partition(" ")[0]


def _code(text: str) -> str:
    return plain_words(text) or text.strip()


@cache
def _codes() -> list[tuple[str, str]]:
    """Return the known pairs of cells for money out and money in."""
    pairs = (pair.split("/") for pair in cell_terms("direction_codes").listed)
    return [(_code(out), _code(back)) for out, back in pairs]
