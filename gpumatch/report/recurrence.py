"""Which charges recur.

A charge links to the one that comes a period later. A chain of links is a subscription if it keeps to one schedule
and accounts for most of the charges like it. Habits fail both tests: their dates wander, and they have extra visits.
Bills of varying amounts are looked for first, and then fixed prices in each of `PERIODS`.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from gpumatch.compute.arrays import best_in_group, starts_run
from gpumatch_kernels.primitives import Array

DAY_BITS = 17
"""Days are counted from 1970, up to the year 2328."""
LAST_DAY = (1 << DAY_BITS) - 1
MOST_PERIODS_APART = 3
LARGEST_PRICE_CHANGE = 1.6
LARGEST_BILL_CHANGE = 2.0
FEWEST_CHARGES, FEWEST_BILLS = 3, 6


@dataclass(frozen=True)
class Period:
    name: str
    months: int
    days: int
    tolerance: int
    """How many days early or late a charge may be."""
    fewest: int
    """The charges that it takes."""

    def after(self, day: Array, times: Array | int) -> Array:
        """Return the day so many periods later. The 31st is followed by the last day of a shorter month."""
        if not self.months:
            return day + self.days * times
        month_of, starts = _calendar()
        month = month_of[day]
        later = month + self.months * times
        due: Array = np.minimum(starts[later] + day - starts[month], starts[later + 1] - 1)
        return due


MONTHLY = Period("monthly", 1, 0, 4, FEWEST_CHARGES)
PERIODS = (
    MONTHLY,
    Period("every 30 days", 0, 30, 2, 6),
    Period("every 4 weeks", 0, 28, 2, 5),
    Period("every 2 weeks", 0, 14, 2, 6),
    Period("weekly", 0, 7, 1, 8),
    Period("quarterly", 3, 0, 5, FEWEST_CHARGES),
    Period("every 6 months", 6, 0, 5, FEWEST_CHARGES),
    Period("yearly", 12, 0, 6, FEWEST_CHARGES),
)


@dataclass(frozen=True)
class Recurring:
    rows: Array
    subscription: Array
    """A number that the charges of one subscription share: one of their rows."""
    period: Array
    """A position in PERIODS."""


def find_recurring(payer: Array, day: Array, size: Array) -> Recurring:
    """Find the charges that recur.

    `payer` is an integer for each account, merchant and currency. Sizes are positive, and days from 1970.
    """
    rows = np.flatnonzero(may_repeat(payer, FEWEST_CHARGES))
    payer = np.unique(payer[rows], return_inverse=True)[1]
    by_day = np.argsort(payer << DAY_BITS | day[rows])
    rows, payer = rows[by_day], payer[by_day]
    day, size = day[rows].astype(np.int64), size[rows]
    subscription, period = np.full(len(rows), -1), np.zeros(len(rows), np.int64)

    def claim(among: Array, chain: Array, kind: Period) -> None:
        found = among[chain >= 0]
        subscription[found], period[found] = rows[among[chain[chain >= 0]]], PERIODS.index(kind)

    billed = _billed_like_a_utility(payer, day)
    claim(billed, _bills(payer[billed], day[billed], size[billed]), MONTHLY)

    free = np.flatnonzero(subscription < 0)
    priced, price = _repeated_prices(payer[free], day[free], size[free])
    priced = free[priced]
    fits = [_fixed_prices(payer[priced], price, day[priced], size[priced], kind) for kind in PERIODS]
    best = np.argmax([merit for _, merit in fits], axis=0)
    for position, (kind, (chain, _)) in enumerate(zip(PERIODS, fits, strict=True)):
        wins = np.bincount(chain + 1, best == position) > np.bincount(chain + 1) / 2
        claim(priced, np.where(wins[chain + 1], chain, -1), kind)
    is_found = subscription >= 0
    return Recurring(rows[is_found], subscription[is_found], period[is_found])


def may_repeat(keys: Array, times: int) -> Array:
    """Tell which keys come that often. A few others pass too, since counting by hash is quicker than sorting."""
    bits = (2 * len(keys) + 1).bit_length()
    slots = (keys.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - bits)).view(np.int64)
    repeats: Array = (np.bincount(slots) >= times)[slots]
    return repeats


def _billed_like_a_utility(payer: Array, day: Array) -> Array:
    """Return the rows of payers with enough charges for monthly bills, most of them weeks apart."""
    is_spaced = np.diff(day, prepend=0) >= 28 - MONTHLY.tolerance
    counts = np.bincount(payer)
    return np.flatnonzero(((counts >= FEWEST_BILLS) & (np.bincount(payer, is_spaced) >= 0.8 * counts))[payer])


def _bills(payer: Array, day: Array, size: Array) -> Array:
    """Return each row's monthly bill or -1. Similar amounts count if they are nearly all that the payer is charged."""
    everyone = np.arange(len(payer))
    links = _link(payer, day, everyone, everyone, MONTHLY)
    chains = _Chains(links[:, _is_near(size, links, LARGEST_BILL_CHANGE)], day, MONTHLY)
    swing = chains.total(np.abs(np.log(size[chains.later] / size[chains.earlier]))) / chains.charges
    is_sound = chains.is_regular & (chains.charges >= FEWEST_BILLS) & (swing <= 0.25)
    is_sound &= (chains.total(chains.later - chains.earlier - 1) == 0) & (_group_mean(payer, is_sound) >= 0.8)
    return _first_rows(np.where(is_sound, payer, -1))


def _repeated_prices(payer: Array, day: Array, size: Array) -> tuple[Array, Array]:
    """Return the rows whose amount the payer was charged on another day too, and a number for each payer and amount.

    The last row of such a payer is included, since its price may be new. A charge taken twice on one day counts once.
    """
    is_last = np.roll(starts_run(payer), -1)
    rows = np.flatnonzero(is_last | may_repeat(payer * 1_000_003 + size, 2))
    rows = rows[np.lexsort((size[rows], payer[rows]))]
    rows = rows[starts_run(payer[rows], size[rows], day[rows])]
    price = np.cumsum(starts_run(payer[rows], size[rows]))
    repeats = np.bincount(price)[price] > 1
    has_repeats = np.bincount(payer[rows], repeats)[payer[rows]] >= 2
    kept = repeats | (is_last[rows] & has_repeats)
    return rows[kept], price[kept]


def _fixed_prices(payer: Array, price: Array, day: Array, size: Array, period: Period) -> tuple[Array, Array]:
    """Return each charge's subscription or -1, and how well this period explains it. Rows are by price, then day."""
    everyone = np.arange(len(price))
    links = _link(price, day, everyone, everyone, period)
    continues, follows = np.isin(everyone, links[0]), np.isin(everyone, links[1])
    is_single = np.bincount(price)[price] == 1
    ends, starts = np.flatnonzero(follows & ~continues), np.flatnonzero((continues & ~follows) | is_single)
    changes = _link(payer, day, ends, starts[np.lexsort((day[starts], payer[starts]))], period)
    changes = changes[:, _is_near(size, changes, LARGEST_PRICE_CHANGE)]

    chains = _Chains(np.hstack([links, changes]), day, period)
    is_same_price = price[chains.later] == price[chains.earlier]
    strays = chains.total((chains.later - chains.earlier - 1) * is_same_price)
    is_sound = chains.is_regular & (strays <= chains.charges / 2) & (chains.total(is_same_price) >= 2)
    is_clockwork = (chains.wobble <= 0.5) & (chains.charges > period.fewest)
    is_sound &= is_clockwork | (chains.mean(_group_mean(price, is_sound)) >= 0.7)

    # Chains at one price are one subscription that lapsed and came back.
    sound = np.flatnonzero(is_sound)
    resumed = np.stack([sound[:-1], sound[1:]])[:, price[sound[:-1]] == price[sound[1:]]]
    joined = components(np.hstack([np.stack([chains.earlier, chains.later]), resumed]), len(price))
    merit = np.where(is_sound, chains.charges - strays - chains.skips / 2 - chains.wobble / 10, -np.inf)
    return _first_rows(np.where(is_sound, joined, -1)), merit


def _link(series: Array, day: Array, sources: Array, targets: Array, period: Period) -> Array:
    """Return the earlier row, later row and periods apart of each link. Targets come by series, then day."""
    keys = np.concatenate([[-LAST_DAY], series[targets] << DAY_BITS + 1 | day[targets], [1 << 62]])
    found = []
    for apart in range(1, MOST_PERIODS_APART + 1):
        due = series[sources] << DAY_BITS + 1 | period.after(day[sources], apart)
        after = np.searchsorted(keys, due)
        nearest = np.where(keys[after] - due <= due - keys[after - 1], after, after - 1)
        error = np.abs(keys[nearest] - due)
        hit = error <= period.tolerance
        found.append([sources[hit], targets[nearest[hit] - 1], np.full(hit.sum(), apart), error[hit]])
        sources = sources[~hit]
    links = np.hstack(found)
    return links[:3, best_in_group(links[1], links[2], links[3])]


class _Chains:
    """Linked charges. Each figure is the whole chain's, given for each of its rows."""

    def __init__(self, links: Array, day: Array, period: Period) -> None:
        self.earlier, self.later, apart = links
        self._chain = components(links, len(day))
        self.charges = np.bincount(self._chain)[self._chain]
        self.skips = self.total(apart > 1)
        order = np.lexsort((day, self._chain))
        first = np.maximum.accumulate(np.where(starts_run(self._chain[order]), np.arange(len(day)), 0))
        periods = np.cumsum(np.bincount(self.later, apart, len(day))[order]).astype(np.int64)
        lateness = np.empty(len(day))
        lateness[order] = day[order] - period.after(day[order[first]], periods - periods[first])
        self.wobble = np.sqrt(self.mean((lateness - self.mean(lateness)) ** 2))
        # The shorter the chain and its period, the likelier that chance made it.
        evidence = (self.charges - period.fewest + 1) * max(period.months, 1) ** 0.5
        allowed = np.minimum(period.tolerance / 2, 0.6 * evidence)
        most_skips = (self.charges - 1) * (0.25 if 0 < period.days < 28 else 0.5)
        self.is_regular = (self.charges >= period.fewest) & (self.wobble <= allowed) & (self.skips <= most_skips)

    def total(self, by_link: Array) -> Array:
        """Return the sum over the links of each row's chain."""
        totals: Array = np.bincount(self._chain[self.later], by_link, len(self._chain))[self._chain]
        return totals

    def mean(self, by_row: Array) -> Array:
        """Return the mean over the rows of each row's chain."""
        return _group_mean(self._chain, by_row)


def _is_near(size: Array, links: Array, factor: float) -> Array:
    near: Array = np.abs(np.log(size[links[1]] / size[links[0]])) <= np.log(factor)
    return near


def _group_mean(group: Array, values: Array) -> Array:
    """Return the mean of each row's group."""
    means: Array = np.bincount(group, values)[group] / np.bincount(group)[group]
    return means


def components(links: Array, size: int) -> Array:
    """Return the lowest row that each row is linked to, however indirectly. SciPy's takes 0.1 s to import."""
    lowest = np.arange(size)
    while ((ends := lowest[links[:2]])[0] != ends[1]).any():
        np.minimum.at(lowest, ends.max(axis=0), ends.min(axis=0))
        while (lowest[lowest] != lowest).any():
            lowest = lowest[lowest]
    return lowest


def _first_rows(group: Array) -> Array:
    """Return the first row of each row's group, or -1 for the group -1."""
    _, first, inverse = np.unique(group, return_index=True, return_inverse=True)
    return np.where(group < 0, -1, first[inverse])


@cache
def _calendar() -> tuple[Array, Array]:
    """Return the month of each day, and the first day of each month."""
    months = np.arange(LAST_DAY + 1).astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    return months, np.arange(2 * months[-1]).astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)
