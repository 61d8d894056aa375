"""How many descriptors each merchant has, and how many rows each descriptor."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize_scalar
from scipy.special import ndtri

from benchmarks.synthetic.draws import Floats, Integers

MERCHANTS_PER_DESCRIPTOR = 1.1 / 4
GINI_OF_ROWS = 0.94
# Both counts are log-normal over merchants; these are standard deviations of the logarithm.
SPREAD_OF_VARIANTS = 2.2
SPREADS_OF_ROWS = (1.0, 4.0)


@dataclass(frozen=True)
class Skew:
    variants: Integers  # per merchant
    merchant: Integers  # per descriptor, in random order
    rows: Integers  # per descriptor


def draw_skew(rng: Generator, rows: int, distinct: int) -> Skew:
    """Draw how rows fall on descriptors. Under about five rows for each, the skew falls short of GINI_OF_ROWS."""
    merchants = max(1, round(distinct * MERCHANTS_PER_DESCRIPTOR))
    size = ndtri((np.arange(merchants) + 0.5) / merchants)
    variants = 1 + apportion(distinct - merchants, np.exp(SPREAD_OF_VARIANTS * size))
    repeats = rows - distinct

    def popularity(spread: float) -> Floats:
        weights: Floats = np.exp(spread * size)
        return weights / float(weights.sum())

    def gini_error(spread: float) -> float:
        return (gini_of_ascending(variants + repeats * popularity(spread)) - GINI_OF_ROWS) ** 2

    spread = minimize_scalar(gini_error, bounds=SPREADS_OF_ROWS, options={"xatol": 0.01}).x
    merchant = np.repeat(np.arange(merchants), variants)
    use = rng.lognormal(0, 1.5, distinct)
    weights = use * (popularity(spread) / np.bincount(merchant, use))[merchant]
    order = rng.permutation(distinct)
    return Skew(variants, merchant[order], 1 + apportion(repeats, weights)[order])


def apportion(total: int, weights: Floats) -> Integers:
    """Whole numbers in proportion to `weights` that add up to `total`."""
    running = np.cumsum(weights)
    ends: Integers = np.rint(running / running[-1] * total).astype(np.int64)
    return np.diff(ends, prepend=0)


def gini_of_ascending(values: Floats) -> float:
    lorenz = np.cumsum(values) / values.sum()
    return float(1 + 1 / len(values) - 2 * lorenz.mean())
