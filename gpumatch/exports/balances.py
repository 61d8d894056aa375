"""A running balance, as evidence: it changes by each row's amount, whether the newest row is first or last."""

from dataclasses import dataclass

import numpy as np

from gpumatch.exports.dates import row_order
from gpumatch.exports.sample import MOST_COLUMNS, MOSTLY, Sample
from gpumatch.exports.vocabulary import header_terms
from gpumatch_kernels.primitives import Array

HALF_A_CENT = 0.005


@dataclass(frozen=True)
class Balance:
    name: str
    is_newest_first: bool
    is_before: bool = False
    """Whether it is the balance before each row. That looks like the one after it, with the rows in reverse order."""

    def moves(self, balances: Array, amounts: Array) -> Array:
        """Return 1 where the balance rose by a row's amount, -1 where it fell by it, and 0 where it did neither."""
        return _moves(balances, amounts, self.is_newest_first) * (-1 if self.is_before else 1)


def find_balance(sample: Sample, amounts: Array, taken: list[str]) -> Balance | None:
    """Return the column, other than those taken, that follows the amounts."""
    columns = [column for column in sample.columns[:MOST_COLUMNS] if column not in taken]
    named = list(filter(header_terms("balance").occur_in, columns))
    candidates = named or [column for column in columns if column.startswith("column_")]
    for column in filter(sample.has_numbers, reversed(candidates)):  # the balance after a row follows the one before
        balances = sample.numbers(column)
        if follows(balances, amounts):
            forwards, backwards = (np.count_nonzero(_moves(balances, amounts, order)) for order in (False, True))
            # Equal amounts fit both orders, which then disagree on the direction.
            if forwards == backwards:
                return None
            is_newest_first = bool(backwards > forwards)
            return Balance(column, is_newest_first, is_before=row_order(sample) == (1 if is_newest_first else -1))
    return None


def follows(balances: Array, amounts: Array) -> bool:
    """Tell whether most changes of a balance are as large as their rows' amounts."""
    changes = np.count_nonzero(np.diff(balances[np.isfinite(balances)]))
    explained = max(np.count_nonzero(_moves(balances, amounts, order)) for order in (False, True))
    return bool(explained >= max(1, MOSTLY * changes))


def _moves(balances: Array, amounts: Array, is_newest_first: bool) -> Array:
    known = np.flatnonzero(np.isfinite(balances))[:: -1 if is_newest_first else 1]
    changes, rows = np.diff(balances[known]), known[1:]
    moves = np.zeros(len(amounts), np.int8)
    moves[rows] = np.sign(changes) * (np.abs(np.abs(changes) - np.abs(amounts[rows])) < HALF_A_CENT)
    return moves
