"""What is kept of a normalized name: its parts, the starts of its telling words, and a signature of its letters.

The text is ASCII, with one space between words. A word in small letters is a syllable, as of Chinese.
"""

from typing import NamedTuple

import numpy as np

from gpumatch_kernels.hashing import hash_span
from gpumatch_kernels.names.normalizing import is_digit
from gpumatch_kernels.primitives import Array, local_array
from gpumatch_kernels.table import IndexBuffers, find_key
from gpumatch_kernels.text import SPACE, TextBuffers, copy_bytes

SMALL = 0x20
"""The bit that makes a capital a small letter. Digits have it too."""
MOST_WORDS = 128
WORD_STARTS = MOST_WORDS + 1
LAST_ASIDE_BIT = 62
NO_WORD = -1
ANCHOR_BYTES = 4


class Rewritten(NamedTuple):
    """Room for a shorter version of each string of a text. It starts where the string does, and ends at its stop."""

    data: Array
    stops: Array


def is_syllable(initial: int) -> bool:
    return initial > 0x60


def find_word_starts(text: TextBuffers, row: int, starts: Array) -> int:
    """Note where each of a string's words starts, and return their number. Word w ends at `starts[w + 1] - 1`."""
    start, stop = text.offsets[row], text.offsets[row + 1]
    starts[0] = start
    count: int = 0
    for at in range(start, stop):
        starts[np.uint64(count + 1)] = at + 1
        count += 1 if text.data[np.uint64(at)] == SPACE else 0
        if count == MOST_WORDS:
            return count
    starts[count + 1] = stop + 1
    return count + 1 if stop > start else 0


def append_word(data: Array, start: int, stop: int, out: Rewritten, row: int, row_start: int) -> None:
    position = out.stops[row]
    if position > row_start:
        out.data[position] = SPACE
        position += 1
    out.stops[row] = copy_bytes(data, start, stop, out.data, position)


def code_of(hashed: np.uint64) -> np.int64:
    """Return a hash as 31 bits that are never 0, which stands for a missing value."""
    return np.int64(hashed >> np.uint64(34)) | 1 << 30


def split_asides(
    first: int, last: int, text: TextBuffers, asides: Array, names: Rewritten, branches: Rewritten
) -> None:
    """Kernel: write the words in brackets as the branch and the others as the name, which is never left empty."""
    starts = local_array(WORD_STARTS, np.int64)
    for row in range(first, last):
        start = names.stops[row] = branches.stops[row] = text.offsets[row]
        if asides[row]:
            for word in range(find_word_starts(text, row, starts)):
                is_aside = asides[row] >> min(word, LAST_ASIDE_BIT) & 1
                append_word(text.data, starts[word], starts[word + 1] - 1, branches if is_aside else names, row, start)
        if names.stops[row] == start:
            names.stops[row] = copy_bytes(text.data, start, text.offsets[row + 1], names.data, start)
            branches.stops[row] = start


def code_anchors(
    first: int, last: int, text: TextBuffers, generic: IndexBuffers, given: Array, firsts: Array, seconds: Array
) -> None:
    """Kernel: find codes for the starts of each string's first two telling words or, failing any, of its first two.

    Syllables are taken two at a time. A row's `given` word, unless it is NO_WORD, counts as its only telling one.
    """
    starts = local_array(WORD_STARTS, np.int64)
    for row in range(first, last):
        count = find_word_starts(text, row, starts)
        one, two, word = given[row], NO_WORD, 0
        while word < count and two == NO_WORD and given[row] == NO_WORD:
            if is_telling(text.data, starts[word], starts[word + 1] - 1, word, generic):
                one, two = (word, NO_WORD) if one == NO_WORD else (one, word)
            word += 1
        if one == NO_WORD:
            one, two = 0, 1
        firsts[row] = start_code(text.data, starts, one, count)
        second = start_code(text.data, starts, two, count)
        seconds[row] = 0 if second == firsts[row] else second


def is_telling(data: Array, start: int, stop: int, word: int, generic: IndexBuffers) -> bool:
    if is_syllable(data[start]):
        return word % 2 == 0
    is_house = word == 0 and is_digit(data[start])
    return not is_house and stop - start > 1 and find_key(generic, data, start, stop) < 0


def start_code(data: Array, starts: Array, word: int, count: int) -> np.int64:
    """Return the code of the start of a word or of two syllables, or 0 if there is no such word."""
    if not 0 <= word < count:
        return np.int64(0)
    start = starts[word]
    if is_syllable(data[start]):
        return code_of(hash_span(data, start, starts[min(word + 2, count)] - 1, 0))
    return code_of(hash_span(data, start, min(start + ANCHOR_BYTES, starts[word + 1] - 1), 0))


def sign_names(first: int, last: int, text: TextBuffers, codes: Array, low: Array, high: Array) -> None:
    """Kernel: find each name's code, which ignores spaces, and its signature of 128 bits.

    That has a bit for each pair of adjacent letters, and of adjacent initials, so that KFC is like its long form.
    """
    for row in range(first, last):
        halves, state = (np.uint64(0), np.uint64(0)), np.uint64(0)
        letter, initial, starts_word = 0, 0, True
        for at in range(text.offsets[row], text.offsets[row + 1]):
            byte = np.int64(text.data[np.uint64(at)])
            if byte != SPACE:
                if letter:
                    halves = with_bigram(halves, letter, byte)  # type: ignore[arg-type]
                if starts_word and initial:
                    halves = with_bigram(halves, initial, byte)  # type: ignore[arg-type]
                letter, initial = byte, byte if starts_word else initial  # type: ignore[assignment]
                state = (state + np.uint64(byte)) * np.uint64(0x9E3779B97F4A7C15)
            starts_word = byte == SPACE
        codes[row] = code_of(state) if letter else 0
        low[row], high[row] = halves


def with_bigram(halves: tuple[np.uint64, np.uint64], one: int, other: int) -> tuple[np.uint64, np.uint64]:
    bigram = np.uint64(one | SMALL) << np.uint64(8) | np.uint64(other | SMALL)
    position = (bigram * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(57)
    is_high, shift = position >> np.uint64(6), position & np.uint64(63)
    return halves[0] | (is_high ^ np.uint64(1)) << shift, halves[1] | is_high << shift
