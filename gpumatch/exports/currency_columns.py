"""Which column of currencies belongs to which amount, where an export has both the billed and the original one."""

import re

import numpy as np

from gpumatch.exports.sample import MOST_COLUMNS, Sample, share
from gpumatch.exports.vocabulary import currency_in, header_terms, plain_words
from gpumatch.files.amounts import CURRENCY_CODES


def currency_column(sample: Sample, amount: str) -> str | None:
    """Return the column that holds an amount's currencies, unless the amount's header names the currency."""
    if currency_in(amount):
        return None
    coded = [column for column in sample.columns[:MOST_COLUMNS] if _holds_currencies(sample, column)]
    candidates = [*sample.ranked(header_terms("currency")), *coded]
    others = [column for column in sample.columns if header_terms("amount_words").occur_in(column) and column != amount]
    others = list(filter(sample.has_numbers, others))
    own = [column for column in candidates if not _belongs_to_another(sample, column, amount, others)]
    return max(own, key=lambda column: _shared_words(column, amount), default=None)


def count_currencies(sample: Sample, amount: str) -> int:
    """Count the currencies in an amount's header, or in the column that is named after it or stands beside it."""
    if currency_in(amount):
        return 1
    position = sample.columns.index(amount)
    neighbours = sample.columns[position + 1 : position + 2] + sample.columns[max(position - 1, 0) : position]
    named = (column for column in sample.columns if _shared_words(column, amount))
    column = next((column for column in [*named, *neighbours] if _holds_currencies(sample, column)), None)
    return 0 if column is None else len(sample.distinct(column))


def _holds_currencies(sample: Sample, column: str) -> bool:
    cells = list(filter(None, sample.texts(column))) if sample.has_text(column) else []
    if header_terms("currency_words").occur_in(column):
        return share(bool(re.fullmatch(r"[^\d\s]{1,4}", text)) for text in cells) > 0.5
    is_full = len(cells) > 0.9 * len(sample.few)
    return is_full and share(text.isupper() and text.lower() in CURRENCY_CODES for text in cells) > 0.9


def _belongs_to_another(sample: Sample, column: str, amount: str, others: list[str]) -> bool:
    """Tell whether a column of currencies describes one of the other amounts."""
    is_original = header_terms("other_amount").occur_in
    if is_original(column) and not is_original(amount):
        return True
    is_billed = "bill" in amount.lower() and "bill" not in column.lower()
    if is_billed and _shared_words(column, "transaction txn trx") and len(sample.distinct(column)) > 1:
        return True
    return any(
        _shared_words(column, other) > _shared_words(column, amount)
        or (is_original(other) and _marks_conversions(sample, column, amount, other))
        for other in others
    )


def _marks_conversions(sample: Sample, column: str, amount: str, original: str) -> bool:
    """Tell whether the original amount differs from the billed one in just the rows that name a second currency."""
    billed, charged = (np.abs(np.nan_to_num(sample.numbers(name)[sample.few])) for name in (amount, original))
    currencies, is_converted = np.array(sample.texts(column)), (charged != 0) & (charged != billed)
    at_home, abroad = (set(currencies[rows]) for rows in (~is_converted & (billed != 0), is_converted))
    return len(at_home) == 1 and bool(abroad) and at_home.isdisjoint(abroad)


def _shared_words(header: str, other: str) -> int:
    """Count the words that two headers share, apart from words for currency."""
    words = set(plain_words(header).split()) & set(plain_words(other).split())
    return sum(not header_terms("currency_words").has(word) for word in words)
