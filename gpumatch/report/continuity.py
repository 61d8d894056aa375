"""What a strict schedule misses: names that alternate, dates that drift, and habits that look like subscriptions.

Rows are charges. A payer is a number for each account, merchant and currency, as in recurrence.py.
"""

import re
from difflib import SequenceMatcher

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import starts_run, to_numpy
from gpumatch.report.recurrence import FEWEST_BILLS, FEWEST_CHARGES, LARGEST_PRICE_CHANGE, components, may_repeat
from gpumatch_kernels.primitives import Array

NEXT_MONTH = range(26, 36)
LOOSELY_MONTHLY = range(17, 101)
"""The days between two bills that come early or late, or with up to two missing."""
SHARED_LETTERS = 6
HABITS = ("fuel", "dining", "groceries")
"""The categories where people often pay the same round amount."""
WHOLE = 1000
"""Sizes are in thousandths."""


def joined_payers(payer: Array, holder: Array, day: Array, size: Array, labels: Array, names: pa.ChunkedArray) -> Array:
    """Return the payers, with those joined that take turns to charge one monthly price under similar names.

    A holder is a number for each account and currency, and `names` has each label's descriptor.
    """
    prices = payer * 1_000_003 + size
    rows = np.flatnonzero(may_repeat(prices, FEWEST_CHARGES))
    _, numbers, counts = np.unique(prices[rows], return_inverse=True, return_counts=True)
    rows = rows[counts[numbers] >= FEWEST_CHARGES]
    rows = rows[np.lexsort((day[rows], size[rows], holder[rows]))]
    is_first = starts_run(holder[rows], size[rows])
    price, gaps = np.cumsum(is_first), np.diff(day[rows], prepend=0)
    is_crowded = np.bincount(price, ~is_first & (gaps < LOOSELY_MONTHLY.start))[price] > 0
    turns = np.flatnonzero(~is_first & ~is_crowded & starts_run(payer[rows]) & np.isin(gaps, NEXT_MONTH))
    pairs = np.stack([rows[turns - 1], rows[turns]])
    earlier, later = (names.take(labels[side]).to_pylist() for side in pairs)
    pairs = pairs[:, np.array(list(map(_share_a_name, earlier, later)), bool)]
    if not pairs.size:
        return payer
    distinct, numbers = np.unique(payer, return_inverse=True)
    joined: Array = components(numbers[pairs], len(distinct))[numbers].astype(np.int64)
    return joined


def _share_a_name(one: str | None, other: str | None) -> bool:
    # A company that bills for many sellers shows nothing.
    first, second = (re.sub(r"[\W\d_]|paypal|google|apple", "", (text or "")[:80].lower()) for text in (one, other))
    return SequenceMatcher(None, first, second).find_longest_match().size >= SHARED_LETTERS


def with_drifting_bills(payer: Array, day: Array, size: Array, subscription: Array, is_monthly: Array) -> Array:
    """Return each charge's subscription or -1, with monthly ones taking in the similar charges that carry them on.

    Rows are by payer, then day. This holds only for a payer whose charges are nearly all weeks apart.
    """
    gaps, is_first = np.diff(day, prepend=0), starts_run(payer)
    payer = np.cumsum(is_first)
    is_sparse = np.bincount(payer, is_first | (gaps >= LOOSELY_MONTHLY.start))[payer] >= 0.8 * np.bincount(payer)[payer]
    is_similar = np.abs(np.diff(np.log(size), prepend=0)) <= np.log(LARGEST_PRICE_CHANGE)
    carries_on = ~is_first & is_sparse & is_similar & np.isin(gaps, LOOSELY_MONTHLY)
    run = np.cumsum(~carries_on)

    def total(values: Array) -> Array:
        totals: Array = np.bincount(run, values)[run]
        return totals

    is_found = subscription >= 0
    is_sound = (total(is_monthly) >= FEWEST_CHARGES) & (total(is_found & ~is_monthly) == 0)
    is_sound &= (total(gaps * carries_on) >= NEXT_MONTH.start * total(carries_on)) & (total(~is_found) != 1)
    members = np.flatnonzero(is_sound & is_found)
    anchor = np.zeros(run.max(initial=0) + 1, np.int64)
    anchor[run[members]] = subscription[members]
    subscription = np.where(is_sound & ~is_found, anchor[run], subscription)
    joined = components(np.stack([subscription[members], anchor[run[members]]]), subscription.max(initial=0) + 1)
    return np.where(subscription >= 0, joined[subscription], -1)


def are_habits(payer: Array, size: Array, subscription: Array, labels: pa.Table) -> Array:
    """Tell the charges of a few round amounts, among others at a filling station or the like, from a subscription's."""
    group = subscription + 1
    charges, payer = np.bincount(group)[group], np.cumsum(starts_run(payer))
    is_round = np.bincount(group, size % WHOLE == 0)[group] > charges / 2
    is_among_others = np.bincount(payer, subscription < 0)[payer] >= charges
    category = labels["merchant_category"]
    may_be_habit = pc.and_(labels["product"].is_null(), pc.is_in(category, pa.array([*HABITS, None])))
    is_fuel = to_numpy(pc.equal(category, "fuel").fill_null(False))
    habits = is_round & to_numpy(may_be_habit) & (is_fuel | ((charges < FEWEST_BILLS) & is_among_others))
    are_mostly_habits: Array = np.bincount(group, habits)[group] > charges / 2
    return are_mostly_habits


def goes_on(payer: Array, size: Array, subscription: Array) -> Array:
    """Tell whose subscription is followed by two or more other charges, most of them like its last one."""
    found = np.flatnonzero(subscription >= 0)
    latest = np.maximum.accumulate(np.where(subscription >= 0, np.arange(len(payer)), 0))
    later = np.flatnonzero((subscription < 0) & (subscription[latest] >= 0) & (payer[latest] == payer))
    is_similar = np.abs(np.log(size[later] / size[latest[later]])) <= np.log(LARGEST_PRICE_CHANGE)
    followers, similar = (np.bincount(latest[later], weights, len(payer)) for weights in (None, is_similar))
    last = np.zeros(subscription.max(initial=0) + 1, np.int64)
    last[subscription[found]] = found
    is_followed: Array = ((similar >= 2) & (similar > 0.7 * followers))[last[subscription]]
    return is_followed
