"""How well each word of one ASCII text is accounted for by another.

Words are in capitals. A word in small letters is a syllable, as of Chinese, which is too short to be cut or misspelt.
"""

import numpy as np

from gpumatch_kernels.distances import osa_distance
from gpumatch_kernels.names.normalizing import is_digit
from gpumatch_kernels.places.names import SMALL
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.words import WordBuffers

SAME, SPELT_OUT, INSIDE, MISSPELT, SHORTENED, GARBLED, INITIAL = 1.0, 0.9, 0.8, 0.75, 0.6, 0.55, 0.45


def align_words(first: int, last: int, words: WordBuffers, rows: Array, other_rows: Array, likeness: Array) -> None:
    """Kernel: raise the likeness of each word of each row to that of the best part of its other row."""
    offsets, bounds, data = words
    for pair in range(first, last):
        head, tail = offsets[rows[pair]], offsets[rows[pair] + 1]
        other_head, other_tail = offsets[other_rows[pair]], offsets[other_rows[pair] + 1]
        if bounds[head] == bounds[tail] or bounds[other_head] == bounds[other_tail]:
            continue
        for word in range(head, tail):
            initial = data[np.uint64(bounds[np.uint64(word)])] | SMALL
            for other in range(other_head, other_tail):
                if data[np.uint64(bounds[np.uint64(other)])] | SMALL == initial:
                    best, covered = compare_words(data, bounds, word, tail, other, other_tail)
                    for at in range(word, word + covered):
                        likeness[np.uint64(at)] = max(likeness[np.uint64(at)], best)


def compare_words(data: Array, bounds: Array, word: int, tail: int, other: int, other_tail: int) -> tuple[float, int]:
    """Return the likeness of two words with the same initial, and for how many words from the first on it holds."""
    start, stop = bounds[np.uint64(word)], bounds[np.uint64(word + 1)]
    begin, end = bounds[np.uint64(other)], bounds[np.uint64(other + 1)]
    best = compare_spellings(data, start, stop, begin, end)
    if best == SAME or is_digit(data[start]):
        return best, 1
    run = count_glued(data, begin, end, bounds, word, tail)
    if run > 0:
        return SAME, run
    if count_glued(data, start, stop, bounds, other, other_tail) > 0:
        return SAME, 1
    if is_initialism(data, start, stop, bounds, other, other_tail):
        return SPELT_OUT, 1
    if is_initialism(data, begin, end, bounds, word, tail):
        return SPELT_OUT, end - begin
    return best, 1


def compare_spellings(data: Array, start: int, stop: int, begin: int, end: int) -> float:
    """Return the likeness of two words with the same first letter."""
    shorter, longer = min(stop - start, end - begin), max(stop - start, end - begin)
    front = back = 0
    while front < shorter and data[start + front] | SMALL == data[begin + front] | SMALL:
        front += 1
    if front == longer:
        return SAME
    if (data[start] | data[begin]) & SMALL:
        return 0.0
    if front == shorter:
        return INSIDE if shorter >= 3 else INITIAL
    while back < shorter - front and data[stop - 1 - back] == data[end - 1 - back]:
        back += 1
    if shorter >= 4 and longer - front - back <= 1 + (shorter >= 5) + (shorter >= 9):
        return MISSPELT
    kept = 0  # letters of the shorter word that the longer has in the same order
    for at in range(longer):
        x, y = (kept, at) if stop - start == shorter else (at, kept)
        if kept < shorter and data[start + x] == data[begin + y]:
            kept += 1
    if kept == shorter >= 3:
        return SHORTENED
    # Two slips far apart, as in CESAROLI for CERASOLI.
    could_be_garbled = shorter >= 7 and longer - shorter <= 2 and front + back > 1
    return GARBLED if could_be_garbled and osa_distance(data, start, stop, data, begin, end) <= 2 else 0.0


def count_glued(data: Array, start: int, stop: int, bounds: Array, first: int, last: int) -> int:
    """Return how many words from `first` on spell a span when they are glued together, or 0."""
    after = first + 1
    while after < last and bounds[after] - bounds[first] < stop - start:
        after += 1
    if bounds[after] - bounds[first] != stop - start:
        return 0
    for at in range(stop - start):
        if data[start + at] | SMALL != data[bounds[first] + at] | SMALL:
            return 0
    return after - first


def is_initialism(data: Array, start: int, stop: int, bounds: Array, first: int, last: int) -> bool:
    """Tell whether a span spells the initials of the words from `first` on."""
    if not 2 <= stop - start <= last - first or data[start] & SMALL:
        return False
    at = 1
    while at < stop - start and data[start + at] == data[bounds[first + at]]:
        at += 1
    return at == stop - start
