"""Posting lists that leave out what cannot reach the threshold.

A row's reach at a feature is the norm of its entries from that feature on. If f is the first feature that two rows
share, their score is at most the product of their reaches at f. So a row is posted only under its rarest features,
while its reach is enough, and a list is sorted by falling reach. Features from `tail` on are so common that they
share one list, in which a row stands once.

A posting is one int64, and sorting them builds the index: the list, then the reach inverted, then the row.
"""

import math

import numpy as np

from gpumatch_kernels.primitives import Array
from gpumatch_kernels.search.entries import LEVEL_SHIFT, feature_of, weight_of

ROW_BITS = 28
LIST_SHIFT = ROW_BITS + 8
MAX_LISTS = 1 << (63 - LIST_SHIFT)
MAX_REACH = 255


def list_of(posting: int) -> int:
    return posting >> LIST_SHIFT


def reach_of(posting: int) -> int:
    """Return a posting's reach in levels, rounded up."""
    return MAX_REACH - ((posting >> ROW_BITS) & MAX_REACH)


def row_of(posting: int) -> int:
    return posting & ((1 << ROW_BITS) - 1)


def post_rows(
    first: int, last: int, offsets: Array, entries: Array, tail: int, least_reach: int, ends: Array, postings: Array
) -> None:
    """Kernel: write each row's postings, up to `ends[row]`. With no room for them, put their count there instead."""
    least_mass = ((least_reach - 1) << LEVEL_SHIFT) ** 2
    for row in range(first, last):
        mass = count = 0
        for at in range(offsets[row + 1] - 1, offsets[row] - 1, -1):
            mass += weight_of(entries[at]) * weight_of(entries[at])
            if mass < least_mass or (at > offsets[row] and feature_of(entries[at - 1]) >= tail):
                continue
            count += 1
            if len(postings):
                reach = (np.int64(math.sqrt(np.float64(mass))) >> LEVEL_SHIFT) + 1
                posted_under = min(feature_of(entries[at]), tail)
                postings[ends[row] - count] = (posted_under << LIST_SHIFT) | ((MAX_REACH - reach) << ROW_BITS) | row
        if not len(postings):
            ends[row] = count
