"""Sparse rows as the search holds them: one int64 per entry, the feature above a fixed-point weight.

Integer sums do not depend on their order, so every device gets the same score to the last bit. Rows are sorted by
feature, and features are numbered rarest first.
"""

import math
from typing import NamedTuple

import numpy as np

from gpumatch_kernels.primitives import LANES, Array, local_array

LEVELS = 254
"""The level of a weight of 1. A level is a weight rounded up to a byte."""
LEVEL_SHIFT = 22
ONE = LEVELS << LEVEL_SHIFT
"""A weight of 1 in fixed point."""
MOST_RANKED, RANKED_AT_ONCE = 256, 32


class RowBuffers(NamedTuple):
    """Row n has the entries from `offsets[n]` up to `offsets[n + 1]`."""

    offsets: Array
    entries: Array


def pack(feature: int, weight: float) -> int:
    return (np.int64(feature) << 32) | (np.int64(np.float64(weight) * ONE) & 0xFFFFFFFF)  # type: ignore[return-value]


def feature_of(entry: int) -> int:
    return entry >> 32


def weight_of(entry: int) -> int:
    return (entry << 32) >> 32


def level_of(entry: int) -> int:
    return (abs(weight_of(entry)) >> LEVEL_SHIFT) + 1


def dot(queries: RowBuffers, query: int, index: RowBuffers, row: int) -> np.float32:
    """Return the exact score of two rows. No branch depends on the data but the last."""
    at_left, left_stop = queries.offsets[query], queries.offsets[query + 1]
    at_right, right_stop, total = index.offsets[row], index.offsets[row + 1], 0
    while at_left < left_stop and at_right < right_stop:
        x, y = queries.entries[np.uint64(at_left)], index.entries[np.uint64(at_right)]
        total += weight_of(x) * weight_of(y) * (feature_of(x) == feature_of(y))
        at_left += feature_of(x) <= feature_of(y)
        at_right += feature_of(x) >= feature_of(y)
    return as_score(total)


def as_score(total: int) -> np.float32:
    return np.float32(np.float64(total) / (ONE * ONE))


def sort_span(values: Array, start: int, stop: int) -> None:
    """Sort a span of values that are not negative."""
    if LANES > 1 and stop - start <= MOST_RANKED:
        sort_by_rank(values, start, stop)
    else:
        shell_sort(values, start, stop)


def sort_by_rank(values: Array, start: int, stop: int) -> None:
    """Sort by counting what belongs before each value. That vectorizes, and has no branch to mispredict."""
    count, held, ranks = stop - start, local_array(MOST_RANKED, np.int64), local_array(RANKED_AT_ONCE, np.int64)
    for group in range(0, count, RANKED_AT_ONCE):
        for lane in range(RANKED_AT_ONCE):
            held[np.uint64(group + lane)] = values[np.uint64(start + group + lane)] if group + lane < count else 0
    for group in range(0, count, RANKED_AT_ONCE):
        for lane in range(RANKED_AT_ONCE):
            ranks[lane] = 0
        for other in range(count):
            for lane in range(RANKED_AT_ONCE):
                ranks[lane] += held[other] - (other < group + lane) < held[np.uint64(group + lane)]
        for lane in range(min(count - group, RANKED_AT_ONCE)):
            values[np.uint64(start + ranks[lane])] = held[np.uint64(group + lane)]


def shell_sort(values: Array, start: int, stop: int) -> None:
    """Sort in place. For a name of ordinary length, this is one pass of insertion sort."""
    gap = 1
    while gap * 64 < stop - start:
        gap = 3 * gap + 1
    while gap > 0:
        for unsorted in range(start + gap, stop):
            value, hole = values[np.uint64(unsorted)], unsorted
            while hole - gap >= start and values[np.uint64(hole - gap)] > value:
                values[np.uint64(hole)] = values[np.uint64(hole - gap)]
                hole -= gap
            values[np.uint64(hole)] = value
        gap //= 3


def pack_rows(
    first: int, last: int, offsets: Array, columns: Array, weights: Array, features: Array, entries: Array, norms: Array
) -> None:
    """Kernel: turn rows of a CSR matrix into entries, and write each row's norm, or -1 if it repeats a column."""
    for row in range(first, last):
        mass = 0.0
        for at in range(offsets[row], offsets[row + 1]):
            entries[at] = pack(features[columns[at]], weights[at])
            mass += weights[at] * weights[at]
        norms[row] = math.sqrt(mass)
        sort_span(entries, offsets[row], offsets[row + 1])
        for at in range(offsets[row] + 1, offsets[row + 1]):
            if feature_of(entries[at]) == feature_of(entries[at - 1]):
                norms[row] = -1
