"""Which sign purchases have, and which money in is a refund. Both are decided on the sums of all the rows."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.exports.sample import UnclearError
from gpumatch_kernels.primitives import Array

Votes = Counter[tuple[str, int]]
"""For each kind of evidence and each sign, how many rows say that purchases have that sign."""
WEIGHTS = {
    "type column": 6,
    "known shops": 7,
    "income": 4,
    "other merchants": 3,
    "balance": 3,  # no proof, since a credit card's balance rises with purchases
    "headers": 2,  # Debit and Credit, where they may be a bookkeeper's
    "cash and fees": 2,
    "larger side": 2,  # at a merchant with both signs, since a refund seldom exceeds the purchases
    "smaller amounts": 1,  # where those of one sign are ten times the others, as pay is
}
DOUBTS = {"known shops": 2}
"""A kind of evidence has half its weight after so many rows, by default one. One row at a shop may be a refund."""
LEAST_MARGIN = 0.75
LARGEST_REFUND = 5
"""Money in that is over so many times what a merchant was paid is no refund: an employer can have a canteen."""
LARGEST_UNMATCHED_REFUND = 15
"""From a known shop it is a refund all the same, up to so many times the average purchase."""
SIGNS = {"positive": 1, "negative": -1}


@dataclass(frozen=True)
class Flows:
    """The positive and the negative amounts of some groups of rows, each in one currency."""

    merchant: Array
    """A number for each merchant and currency, or -1 for no merchant."""
    types: pa.ChunkedArray
    is_known_shop: Array
    rows: Array
    """How many amounts the group has. They all have the sign of its total."""
    total: Array

    @classmethod
    def of(cls, merchant: Array, currency: Array, *others: Any) -> Self:
        """Return the flows, given a number for each group's merchant, or -1, and one for its currency."""
        pairs = np.unique(merchant.astype(np.int64) << 32 | currency, return_inverse=True)[1]
        return cls(np.where(merchant < 0, -1, pairs), *others)

    def votes(self) -> Votes:
        """Return the votes of the rows. `money` is each sign's total, and `net` shows whether the sign matters."""
        signs, is_merchant = np.sign(self.total), self.merchant >= 0
        above, below = self._by_merchant(1), self._by_merchant(-1)
        both = (above > 0) & (below > 0)
        return (
            votes_of("known shops", signs, self.rows * (is_merchant & self.is_known_shop))
            + votes_of("other merchants", signs, self.rows * (is_merchant & ~self.is_known_shop))
            + votes_of("income", -signs, self.rows * self._has_type("income"))
            + votes_of("cash and fees", signs, self.rows * self._has_type("cash", "fee"))
            + votes_of("larger side", np.sign(above - below), both)
            + votes_of("money", signs, np.abs(self.total) * is_merchant)
            + votes_of("net", np.sign(above - below))
        )

    def are_money_in(self, sign: int, votes: Votes) -> Array:
        """Tell which groups are money in from a would-be merchant, and no refund. `votes` are those of all the rows."""
        paid, received = (np.append(self._by_merchant(side), 0)[self.merchant] for side in (sign, -sign))
        # A shop may refund a purchase from before the first row, but it also pays its staff, drivers and sellers.
        is_modest = received <= LARGEST_UNMATCHED_REFUND * (mean_amount(votes, sign) or np.inf)
        is_refund = (received <= LARGEST_REFUND * paid) | (self.is_known_shop & is_modest)
        is_money_in: Array = (self.total * sign < 0) & (self.merchant >= 0) & ~is_refund
        return is_money_in

    def _by_merchant(self, sign: int) -> Array:
        """Return the size of each merchant's amounts that have this sign."""
        sizes = np.maximum(self.total * sign, 0)
        return np.bincount(self.merchant + 1, sizes, 1)[1:]

    def _has_type(self, *types: str) -> Array:
        return to_numpy(pc.is_in(self.types.cast(pa.string()), pa.array(types)))


def votes_of(kind: str, signs: Array, counts: Array | int = 1) -> Votes:
    """Return the votes of rows, or of groups with so many rows, for the sign that each gives to purchases."""
    return Counter({(kind, sign): int(np.sum((signs == sign) * counts)) for sign in (1, -1)})


def mean_amount(votes: Votes, sign: int) -> float:
    """Return the average size of the merchants' amounts that have this sign, or 0."""
    return votes["money", sign] / max(votes["known shops", sign] + votes["other merchants", sign], 1)


def lean(votes: Votes) -> float:
    """Return how strongly the votes say that purchases are positive. More rows bring a kind nearer its weight."""
    means = {sign: mean_amount(votes, sign) for sign in (1, -1)}
    smaller = [sign for sign in (1, -1) if 0 < 10 * means[sign] <= means[-sign] and not votes["known shops", -sign]]
    votes = votes + Counter(("smaller amounts", sign) for sign in smaller)
    return sum(
        weight * (votes[kind, 1] - votes[kind, -1]) / (votes[kind, 1] + votes[kind, -1] + DOUBTS.get(kind, 1))
        for kind, weight in WEIGHTS.items()
    )


def sign_of_purchases(votes: Votes, source: str) -> int:
    """Return 1 or -1, or ask where the evidence is even and the answer matters."""
    margin = lean(votes)
    if abs(margin) < LEAST_MARGIN and votes["net", 1] + votes["net", -1]:
        raise UnclearError(
            f"cannot tell whether purchases are the positive or the negative amounts of {source}; "
            "pass --purchases positive or --purchases negative"
        )
    return -1 if margin < 0 else 1
