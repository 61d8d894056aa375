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
    found = []
    for column in sample.columns[:MOST_COLUMNS]:
        if column in taken or not sample.has_text(column) or len(set(sample.texts(column))) > MOST_TYPES:
            continue
        cells = [_code(text) for text in sample.texts(column) if text and text != column]
        is_named = header_terms("direction").occur_in(column) or header_terms("type").has(column)
        for out, back in _codes():
            is_coded = share(cell in (out, back) for cell in cells) >= 0.9
            # One letter can mean anything, such as C for cleared, unless its opposite or the header explains it.
            if is_coded and (is_named or {out, back} <= set(cells) or len(cells[0]) > 1):
                found.append(TypeColumn(column, (out, back)))
                break
        else:
            if header_terms("direction").occur_in(column) and (codes := _with_opposite(set(cells))):
                found.append(TypeColumn(column, codes))
            elif is_named and any(map(direction_of, set(sample.texts(column)))):
                found.append(TypeColumn(column))
    return sorted(found, key=lambda column: column.codes is None)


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
    pairs = (pair.split("/") for pair in cell_terms("direction_codes").listed)
    return [(_code(out), _code(back)) for out, back in pairs]
