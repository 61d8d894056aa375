"""Finding the columns of amounts: one, a pair for money out and money in, or one for each currency."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from gpumatch.errors import InputError
from gpumatch.exports.balances import follows
from gpumatch.exports.currency_columns import count_currencies
from gpumatch.exports.sample import MOST_COLUMNS, MOSTLY, Sample, share
from gpumatch.exports.vocabulary import currency_in, header_terms, plain_words
from gpumatch.files.amounts import CURRENCY_CODES
from gpumatch_kernels.primitives import Array

_CENTS = re.compile(r"\d[.,]\d\d?(?![\d.,])|\d,\d{3}(?!\d)|[$€£¥₹₩]")
_UNNAMED = re.compile(r"column_\d+")
OTHER_AMOUNT, AMOUNT_WORD, USUAL_HEADER = 1, 3, 5
"""What a header such as Original Amount, Gross Value or Amount earns as evidence."""


@dataclass(frozen=True)
class AmountColumn:
    name: str
    factor: int = 1
    """What its amounts are multiplied by before the columns are added."""
    is_unsigned: bool = False
    """Whether their signs are dropped first, because the first rows do not show which one is usual."""

    def signed(self, amounts: Array) -> Array:
        """Return the column's amounts as they count in the sum, in whole units of their currency."""
        signed: Array = self.factor * (np.abs(amounts) if self.is_unsigned else amounts)
        return signed / 100 if header_terms("hundredths").occur_in(self.name) else signed


@dataclass(frozen=True)
class Amounts:
    columns: tuple[AmountColumn, ...]
    are_spending: bool = False
    """Whether the headers show that the sum is positive for money out."""

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def combined(self, parts: list[Array]) -> Array:
        """Return the sum of the columns' amounts, which is NaN only where all of them are."""
        first, *others = (column.signed(amounts) for column, amounts in zip(self.columns, parts, strict=True))
        for other in others:
            first = np.where(np.isnan(first), other, first + np.nan_to_num(other))
        return first

    def in_sample(self, sample: Sample) -> Array:
        return self.combined(list(map(sample.numbers, self.names)))


def find_amounts(sample: Sample, amount: str | None, credit: str | None) -> Amounts | None:
    """Return where the amounts are, if anywhere. `amount` and `credit` are the columns that a user named."""
    debits, credits = _directed(sample, "money_out", "money_in"), _directed(sample, "money_in", "money_out")
    named = sample.named(amount, "amount") if amount else None
    if credit:
        if not (named or debits):
            raise InputError("--credit needs --amount, to name the column of debits")
        return _pair(sample, named or debits[0], sample.named(credit, "credit"))
    if named:
        return _pair(sample, named, credits[0]) if named in debits and credits else Amounts((AmountColumn(named),))

    undirected = [column for column in sample.columns if column not in debits + credits]
    scores = {column: score for column in undirected if (score := _header_score(sample, column))}
    best = _best_amounts(sample, scores)
    if best and header_terms("amount").rank(best[0]) == 0:
        return Amounts((AmountColumn(best[0]),), are_spending=True)
    if debits and credits and not (best and scores[best[0]] >= AMOUNT_WORD and (sample.numbers(best[0]) < 0).any()):
        return _pair(sample, debits[0], credits[0])
    if not (candidates := best or debits[:1]):
        return _one_of(sample, candidates) if (candidates := _by_content(sample)) else None
    # Payment is money out of a bank account and into a card's, so it is the opposite of the column beside it.
    for column in filter(header_terms("either_way").has, undirected):
        if sample.has_numbers(column) and len(candidates) == 1 and _take_turns(sample, [*candidates, column]):
            return _pair(sample, candidates[0], column)
    return _one_of(sample, candidates)


def _best_amounts(sample: Sample, scores: dict[str, float]) -> list[str]:
    """Return the likeliest columns to hold what the account was charged, given what their headers earn."""
    columns = [column for column, score in scores.items() if score >= AMOUNT_WORD] or list(scores)
    balances = [sample.numbers(column) for column in filter(header_terms("balance").occur_in, sample.columns)]

    def narrow(merit: Callable[[str], float]) -> list[str]:
        merits = {column: merit(column) for column in columns} if len(columns) > 1 else dict.fromkeys(columns, 0.0)
        return [column for column in columns if merits[column] == max(merits.values())]

    # What the shop charged comes in many currencies, and what the account was billed in one.
    counts = {column: count_currencies(sample, column) for column in columns if len(columns) > 1}
    if any(count == 1 and _is_full(sample, column) for column, count in counts.items()):
        columns = narrow(lambda column: counts[column] <= 1)
    columns = narrow(scores.__getitem__)
    if len(columns) > 1 and not _take_turns(sample, columns):
        columns = narrow(lambda column: any(follows(balance, sample.numbers(column)) for balance in balances))
        columns = narrow(lambda column: _is_full(sample, column))
    return columns


def _is_full(sample: Sample, column: str) -> bool:
    """Tell whether nearly every row has an amount, as it has no fee, tax or foreign amount."""
    return share(np.nan_to_num(sample.numbers(column)) != 0) > 0.9


def _take_turns(sample: Sample, columns: list[str]) -> bool:
    """Tell whether no row has an amount in two of the columns."""
    return bool((np.count_nonzero(np.nan_to_num(list(map(sample.numbers, columns))), axis=0) <= 1).all())


def _directed(sample: Sample, direction: str, opposite: str) -> list[str]:
    """Return the columns of amounts whose headers name one direction, those in the account's own currency first."""
    has_out = any("out" in plain_words(column).split() for column in sample.columns)

    def is_directed(column: str) -> bool:
        header = re.sub(r"\b(credit|debit) card", "", plain_words(column))
        if not has_out and not header.startswith(("paid in", "money in")):  # Amount in EUR has no direction
            header = re.sub(r"\bin\b", "", header) if re.search(r"(?i)\bin\W+\S", column) else header
        if not header_terms(direction).occur_in(header) or header_terms(opposite).occur_in(header):
            return False
        is_other = header_terms("never_amounts").occur_in(header_terms(direction).removed_from(header))
        is_other = is_other and not header.endswith(("konto", "account"))
        return not is_other and not header_terms("balance").occur_in(header) and _may_hold_amounts(sample, column)

    return sorted(filter(is_directed, sample.columns), key=header_terms("other_amount").occur_in)


def _may_hold_amounts(sample: Sample, column: str) -> bool:
    """Tell a column of amounts, even of unreadable ones that are worth an error, from one of words."""
    texts = [text for text in sample.texts(column) if text.strip("-* ")]
    return sum(not any(map(str.isdigit, text)) for text in texts) <= 1 + len(texts) / 3 and (
        sample.has_numbers(column) or not any(re.search(r"[^\W\d]{4}|\d{9}", text) for text in texts)
    )


def _pair(sample: Sample, debit: str, credit: str) -> Amounts:
    return Amounts((_as_usual(sample, debit, 1), _as_usual(sample, credit, -1)), are_spending=True)


def _as_usual(sample: Sample, column: str, factor: int) -> AmountColumn:
    """Return a column of a pair, turned so that its usual sign is the factor's. The other sign is a reversal."""
    usual = int(np.sign(np.nansum(np.sign(sample.numbers(column)))))
    is_unknown = not np.nan_to_num(sample.numbers(column)).any()
    return AmountColumn(column, factor * (usual or 1), is_unsigned=is_unknown)


def _header_score(sample: Sample, column: str) -> float:
    """Return how surely a column is the amount by its header, or 0."""
    words = [word for word in plain_words(column).split() if word not in CURRENCY_CODES]
    if (rank := header_terms("amount").rank(column)) is not None:  # a bad cell in it is worth an error
        return 0.5 if sample.is_empty(column) else USUAL_HEADER - rank / 100
    is_currency = not words and currency_in(column) is not None
    if not (is_currency or header_terms("amount_words").occur_in(column)) or header_terms("balance").occur_in(column):
        return 0
    if not (sample.has_numbers(column) or (is_currency and sample.is_empty(column))):
        return 0
    if header_terms("never_amounts").occur_in(column) and not re.search(r"(?i)amount|currency|valuta", column):
        return 0
    without_qualifiers = re.sub(r"\b(after|before|inc|ex)\w* (fees|vat|tax|gst)", "", " ".join(words))
    if header_terms("other_amount").occur_in(without_qualifiers):
        return OTHER_AMOUNT
    is_bare = header_terms("amount").has(" ".join(word for word in words if word != "in"))
    return AMOUNT_WORD + is_bare + header_terms("main_amount").occur_in(column) / 2


def _by_content(sample: Sample) -> list[str]:
    """Return the columns that hold money and are no running balance of the others."""
    vetoes = [header_terms(name) for name in ("never_amounts", "other_amount", "balance")]
    numeric = [
        column
        for column in sample.columns[:MOST_COLUMNS]
        if not any(terms.occur_in(column) for terms in vetoes) and sample.has_numbers(column)
    ]
    found = [column for column in numeric if _is_money(sample, column)]
    if not found:  # whole yen, in a file without a header
        found = [column for column in numeric if _UNNAMED.fullmatch(column) and _varies(sample.numbers(column))]

    def is_balance(column: str) -> bool:
        others = [np.nan_to_num(sample.numbers(other)) for other in found if other != column]
        sums = [*others, *(np.abs(one) + np.abs(other) for one, other in combinations(others, 2))]
        return any(follows(sample.numbers(column), amounts) for amounts in sums)

    return [column for column in found if len(found) > 8 or not is_balance(column)]


def _is_money(sample: Sample, column: str) -> bool:
    numbers = sample.numbers(column)[np.isfinite(sample.numbers(column))]
    if not sample.has_text(column):
        return bool(np.allclose(numbers, numbers.round(2), 0, 1e-6) and ((numbers % 1).any() or (numbers < 0).any()))
    texts = [text for text in sample.texts(column) if any(map(str.isdigit, text))]
    return bool((numbers < 0).any() or share(bool(_CENTS.search(text)) for text in texts) >= MOSTLY / 2)


def _varies(numbers: Array) -> bool:
    """Tell amounts from a count of rows, a constant or a long id."""
    numbers = numbers[np.isfinite(numbers)]
    return bool(np.median(numbers) < 1e7 and len(np.unique(np.diff(numbers))) > 1 and numbers.max() > 31)


def _one_of(sample: Sample, columns: list[str]) -> Amounts:
    """Return the columns as one amount if no row fills two of them, and else ask."""
    values = np.nan_to_num([sample.numbers(column) for column in columns])
    if len(columns) == 1 or (values == values[0]).all():
        return Amounts((AmountColumn(columns[0]),))
    are_exclusive, currencies = _take_turns(sample, columns), set(map(currency_in, columns))
    if are_exclusive and None not in currencies and len(currencies) == len(columns):
        return Amounts(tuple(map(AmountColumn, columns)))
    if are_exclusive and len(columns) == 2:  # one is money out, and the sign of purchases will tell which
        return Amounts(_pair(sample, *columns).columns)
    raise sample.cannot_tell("the amounts", "--amount" if sample.is_for_report else "--amount-column", columns)
