"""Which block a key is in, and which of its spellings says most."""

import numpy as np

from gpumatch_kernels.hashing import hash_span
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.text import SPACE, TextBuffers, common_prefix, decode

PREFIX = 3
"""Only names that start with the same few characters are compared."""
APOSTROPHE, AMPERSAND = b"'&"
COMPANY = tuple(b" COMPANY")
MOST_DESCRIPTORS = (1 << 30) - 1
TIE_BITS = 24
TIE_MASK = (1 << TIE_BITS) - 1


def hash_prefixes(first: int, last: int, keys: TextBuffers, hashes: Array) -> None:
    """Kernel: hash each key's first PREFIX characters. Catalogs store these hashes, so they must never change."""
    for row in range(first, last):
        stop = keys.offsets[row]
        for _ in range(PREFIX):
            if stop < keys.offsets[row + 1]:
                stop = decode(keys.data, stop)[1]
        hashes[row] = hash_span(keys.data, keys.offsets[row], stop, 0) >> np.uint64(1)


def count_boundaries(first: int, last: int, keys: TextBuffers, boundaries: TextBuffers, counts: Array) -> None:
    """Kernel: count the sorted boundaries up to each key, and those up to the last string that starts with the key.

    The two counts of key n go to `counts[2 * n]` and `counts[2 * n + 1]`.
    """
    for item in range(2 * first, 2 * last):
        key = item >> 1
        counts[item] = count_sorted(boundaries, keys.data, keys.offsets[key], keys.offsets[key + 1], item & 1 == 1)


def count_sorted(strings: TextBuffers, data: Array, start: int, stop: int, takes_longer: bool) -> int:
    """Return how many sorted strings come no later than a span or, with `takes_longer`, start with it."""
    low, high = 0, len(strings.offsets) - 1
    while low < high:
        middle = (low + high) // 2
        at, end = strings.offsets[middle], strings.offsets[middle + 1]
        shared = common_prefix(data, start, stop, strings.data, at, end)
        if at + shared == end:
            is_counted = True
        elif start + shared == stop:
            is_counted = takes_longer
        else:
            is_counted = strings.data[at + shared] < data[start + shared]
        low, high = (middle + 1, high) if is_counted else (low, middle)
    return low


def mark_companies(first: int, last: int, texts: TextBuffers, rows: Array, names: TextBuffers, marks: Array) -> None:
    """Kernel: mark each name that its row of the texts starts with, if COMPANY comes next."""
    for name in range(first, last):
        start = texts.offsets[rows[name]] + names.offsets[name + 1] - names.offsets[name]
        same = 0
        for at in range(min(len(COMPANY), texts.offsets[rows[name] + 1] - start)):
            same += texts.data[start + at] == COMPANY[at]
        marks[name] = same == len(COMPANY)


def rate_spellings(
    first: int, last: int, names: TextBuffers, words: TextBuffers, descriptors: Array, hashes: Array, costs: Array
) -> None:
    """Kernel: give the lowest cost to a spelling in whole words, then with accents, with marks, and in most use."""
    for row in range(first, last):
        spaces, is_plain, is_unmarked = 0, 1, 1
        for at in range(words.offsets[row], words.offsets[row + 1]):
            spaces += words.data[at] == SPACE
        for at in range(names.offsets[row], names.offsets[row + 1]):
            if names.data[at] >= 0x80:
                is_plain = 0
            if names.data[at] == APOSTROPHE or names.data[at] == AMPERSAND:
                is_unmarked = 0
        is_abbreviated = names.offsets[row + 1] - names.offsets[row] < words.offsets[row + 1] - words.offsets[row]
        flaws = 8 * (spaces == 0) + (4 if is_abbreviated else 0) + 2 * is_plain + is_unmarked
        rarity = MOST_DESCRIPTORS - min(descriptors[row], MOST_DESCRIPTORS)
        cost = (flaws << 30 | rarity) << 4 | 15 - min(spaces, 15)
        costs[row] = cost << TIE_BITS | hashes[row] & TIE_MASK
