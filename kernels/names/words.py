"""How well each word of one ASCII name is accounted for by another name.

Words are in capitals. A word in small letters is a syllable, as of Chinese, which is too short to be cut or misspelt.
"""

import numpy as np

from gpumatch_kernels.primitives import LANES, Array, local_array, lowest_bit
from gpumatch_kernels.search.lanes import in_every_lane, load, reaching, store
from gpumatch_kernels.table import equal_spans

SMALL = 0x20
"""The bit that makes a capital a small letter. Digits have it too."""
NO_INITIAL, STARTS_THREE_BYTES = 1, 0xE0
SAME, SPELT_OUT, INSIDE, MISSPELT, SHORTENED, INITIAL = 1.0, 0.9, 0.8, 0.75, 0.6, 0.45


def align_words(
    first: int,
    last: int,
    rows: Array,
    offsets: Array,
    bounds: Array,
    data: Array,
    other_rows: Array,
    other_offsets: Array,
    other_bounds: Array,
    other_data: Array,
    places: Array,
    likeness: Array,
) -> None:
    """Kernel: for each pair of rows, each word's likeness to the best part of the other row, from `places` on."""
    initials = local_array(LANES, np.uint16)
    for pair in range(first, last):
        head, tail = offsets[rows[pair]], offsets[rows[pair] + 1]
        other_head, other_tail = other_offsets[other_rows[pair]], other_offsets[other_rows[pair] + 1]
        shift = places[pair] - head
        for word in range(head, tail):
            likeness[word + shift] = 0
        for group in range(other_head, other_tail, LANES):
            # Only words with the same initial are compared, and one instruction finds those.
            store(initials, 0, in_every_lane(NO_INITIAL))
            for other in range(group, min(group + LANES, other_tail)):
                initials[np.uint64(other - group)] = initial_of(other_data, other_bounds, other, NO_INITIAL)
            theirs = load(initials, 0)
            for word in range(head, tail):
                ours = in_every_lane(initial_of(data, bounds, word, 0))
                alike = reaching(ours, theirs) & reaching(theirs, ours)
                while alike:
                    other = group + lowest_bit(alike)
                    alike &= alike - 1
                    best, covered = compare_words(data, bounds, word, tail, other_data, other_bounds, other, other_tail)
                    for at in range(word + shift, word + shift + covered):
                        likeness[np.uint64(at)] = max(likeness[np.uint64(at)], best)


def initial_of(data: Array, bounds: Array, word: int, if_empty: int) -> int:
    """The first byte, or for Chinese, where that says little, the next two."""
    start, stop = bounds[np.uint64(word)], bounds[np.uint64(word + 1)]
    if start == stop:
        return if_empty
    initial: int = data[np.uint64(start)] | SMALL
    if data[np.uint64(start)] >= STARTS_THREE_BYTES:
        initial = (data[np.uint64(start + 1)] | SMALL) << 8 | data[np.uint64(start + 2)] | SMALL
    return initial


def compare_words(
    data: Array,
    bounds: Array,
    word: int,
    tail: int,
    other_data: Array,
    other_bounds: Array,
    other: int,
    other_tail: int,
) -> tuple[float, int]:
    """The likeness of two words with the same initial, and how many of our words it holds for."""
    start, stop = bounds[np.uint64(word)], bounds[np.uint64(word + 1)]
    begin, end = other_bounds[np.uint64(other)], other_bounds[np.uint64(other + 1)]
    if equal_spans(data, start, stop, other_data, begin, end):
        return SAME, 1
    best = compare_spellings(data, start, stop, other_data, begin, end)
    if best == SAME or is_digit(data[start]):
        return best, 1
    run = glued_words(other_data, begin, end, data, bounds, word, tail)
    if run > 0:
        return SAME, run
    if glued_words(data, start, stop, other_data, other_bounds, other, other_tail) > 0:
        return SAME, 1
    if is_initialism(data, start, stop, other_data, other_bounds, other, other_tail):
        return SPELT_OUT, 1
    if is_initialism(other_data, begin, end, data, bounds, word, tail):
        return SPELT_OUT, end - begin
    return best, 1


def is_digit(byte: int) -> bool:
    return 0x30 <= byte <= 0x39


def compare_spellings(left: Array, start: int, stop: int, right: Array, begin: int, end: int) -> float:
    """Of two words with the same first letter."""
    shorter, longer = min(stop - start, end - begin), max(stop - start, end - begin)
    front = back = 0
    while front < shorter and left[start + front] | SMALL == right[begin + front] | SMALL:
        front += 1
    if front == longer:
        return SAME
    if (left[start] | right[begin]) & SMALL:
        return 0.0
    if front == shorter:
        return INSIDE if shorter >= 3 else INITIAL
    while back < shorter - front and left[stop - 1 - back] == right[end - 1 - back]:
        back += 1
    if shorter >= 4 and longer - front - back <= 1 + (shorter >= 5) + (shorter >= 9):
        return MISSPELT
    kept = 0  # letters of the shorter word that the longer has in the same order
    for at in range(longer):
        x, y = (kept, at) if stop - start == shorter else (at, kept)
        if kept < shorter and left[start + x] == right[begin + y]:
            kept += 1
    return SHORTENED if kept == shorter >= 3 else 0.0


def glued_words(word: Array, start: int, stop: int, data: Array, bounds: Array, first: int, last: int) -> int:
    """How many words from `first` on spell this one when they are glued together, or 0."""
    after = first + 1
    while after < last and bounds[after] - bounds[first] < stop - start:
        after += 1
    if bounds[after] - bounds[first] != stop - start:
        return 0
    for at in range(stop - start):
        if word[start + at] | SMALL != data[bounds[first] + at] | SMALL:
            return 0
    return after - first


def is_initialism(word: Array, start: int, stop: int, data: Array, bounds: Array, first: int, last: int) -> bool:
    if not 2 <= stop - start <= last - first or word[start] & SMALL:
        return False
    at = 1
    while at < stop - start and word[start + at] == data[bounds[first + at]]:
        at += 1
    return at == stop - start
