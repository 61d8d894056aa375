"""The parts of a normalized address: its street, its unit and its house number.

The text is as in `names`, except that a hash sign, and a dash that joins the parts of a number, are words too.
"""

from typing import NamedTuple

import numpy as np

from gpumatch_kernels.hashing import hash_span
from gpumatch_kernels.names.normalizing import is_digit, is_ordinal_ending
from gpumatch_kernels.places.names import (
    MOST_WORDS,
    NO_WORD,
    WORD_STARTS,
    Rewritten,
    append_word,
    code_of,
    find_word_starts,
    is_syllable,
)
from gpumatch_kernels.primitives import Array, local_array
from gpumatch_kernels.table import IndexBuffers, find_key
from gpumatch_kernels.text import TextBuffers

HASH, DASH, ZERO, A, Z = b"#-0AZ"

PLAIN, UNIT_BEFORE, FLOOR, UNIT_AFTER, BASEMENT, HOUSE_AFTER, ROAD, QUALIFIER = range(8)
"""What a word of an address says of the number beside it. A role of QUALIFIER + n sets bit n of the qualifiers."""
LONGEST_ROLE = 7
DROPPED, STREET, UNIT = range(3)
"""The part of an address that a word goes to."""
NO_HOUSE = -1
LONGEST_HOUSE, LONGEST_LABEL = 6, 4
"""In digits. Except at the start of an address, a longer number than a label is a postcode."""

# Qualifiers are the short words that tell like streets apart. They take a bit each: first the letters (E Main St,
# K St) and the four diagonals, then the types of street, and then numbers (5th St) by their remainder.
DIAGONAL_BITS, TYPE_BITS, NUMBER_BITS, ALL_BITS = 26, 30, 44, 63
LONGEST_STREET_NUMBER = 3


class AddressBuffers(NamedTuple):
    streets: Rewritten
    """All the words but the unit's. An ordinal becomes its number."""
    unit_codes: Array
    houses: Array
    anchors: Array
    """The word of the street that a Chinese address names it by, or NO_WORD."""
    qualifiers: Array


def read_addresses(
    first: int, last: int, text: TextBuffers, listed: IndexBuffers, listed_roles: Array, out: AddressBuffers
) -> None:
    """Kernel: take each address apart. `listed_roles` has the role of each listed word, and PLAIN last."""
    starts, data = local_array(WORD_STARTS, np.int64), text.data
    roles, parts = local_array(MOST_WORDS, np.int64), local_array(MOST_WORDS, np.int64)
    for row in range(first, last):
        count = find_word_starts(text, row, starts)
        for word in range(count):
            start, stop = starts[word], starts[word + 1] - 1
            could_be_listed = stop - start <= LONGEST_ROLE and not is_digit(data[start])
            roles[word] = listed_roles[find_key(listed, data, start, stop)] if could_be_listed else PLAIN
            parts[word] = STREET if data[start] >= ZERO else DROPPED
        mark_units(data, starts, count, roles, parts)
        house, road = find_house(data, starts, count, roles, parts)
        out.houses[row] = NO_HOUSE if house == NO_WORD else value_of(data, starts[house], starts[house + 1] - 1)
        out.anchors[row] = NO_WORD if road == NO_WORD else road - 2
        out.streets.stops[row], out.qualifiers[row], unit = text.offsets[row], 0, np.uint64(0)
        for word in range(count):
            start, stop = starts[word], starts[word + 1] - 1 - 2 * is_ordinal(data, starts, word)
            if parts[word] == STREET:
                append_word(data, start, stop, out.streets, row, text.offsets[row])
                out.qualifiers[row] |= 0 if word == house else qualifier_of(data, start, stop, roles[word])
            elif parts[word] == UNIT and data[start] >= ZERO:
                while start + 1 < stop and data[start] == ZERO:
                    start += 1
                unit = unit * np.uint64(31) + hash_span(data, start, stop, 0)
        out.unit_codes[row] = code_of(unit) if unit else 0


def qualifier_of(data: Array, start: int, stop: int, role: int) -> int:
    """Return a word's bit among the qualifiers, or 0."""
    if role >= QUALIFIER:
        return 1 << role - QUALIFIER
    if stop - start == 1 and A <= data[start] <= Z:
        return 1 << np.int64(data[start]) - A  # type: ignore[return-value]
    if stop - start <= LONGEST_STREET_NUMBER and count_digits(data, start, stop) == stop - start:
        return 1 << NUMBER_BITS + value_of(data, start, stop) % (ALL_BITS - NUMBER_BITS)
    return 0


def count_digits(data: Array, start: int, stop: int) -> int:
    """Return how many digits a span starts with."""
    at = start
    while at < stop and is_digit(data[at]):
        at += 1
    return at - start


def value_of(data: Array, start: int, stop: int) -> int:
    """Return the number that a span starts with."""
    value = 0
    for at in range(start, start + count_digits(data, start, stop)):
        value = 10 * value + np.int64(data[at]) - ZERO  # type: ignore[assignment]
    return value


def is_ordinal(data: Array, starts: Array, word: int) -> bool:
    start, stop = starts[word], starts[word + 1] - 1
    return 0 < count_digits(data, start, stop) == stop - start - 2 and is_ordinal_ending(data[stop - 2], data[stop - 1])


def is_numeral(data: Array, start: int, stop: int, longest: int) -> bool:
    """Tell whether a span is like 12 or 12B."""
    digits = count_digits(data, start, stop)
    return 0 < digits <= longest and stop - start - digits <= 1


def is_label(data: Array, starts: Array, word: int) -> bool:
    """Tell whether a word is like 12, 12B, B12 or B."""
    start, stop = starts[word], starts[word + 1] - 1
    if stop - start == 1 and A <= data[start] <= Z:
        return True
    return is_numeral(data, start + (not is_digit(data[start])), stop, LONGEST_LABEL)


def after_dashes(data: Array, starts: Array, word: int, count: int) -> int:
    """Return the word that follows 12, or all of 12-14."""
    while word + 2 < count and data[starts[word + 1]] == DASH:
        word += 2
    return word + 1


def mark_units(data: Array, starts: Array, count: int, roles: Array, parts: Array) -> None:
    """Put the labels of suites and floors in the UNIT, and drop the words that announce them."""
    for word in range(count):
        role = roles[word]
        if role == FLOOR and word > 0 and is_ordinal(data, starts, word - 1):
            parts[word - 1], parts[word] = UNIT, DROPPED
        elif role in (UNIT_BEFORE, FLOOR):
            label = word + 1 + (word + 1 < count and data[starts[word + 1]] == HASH)
            if label < count and is_label(data, starts, label):
                parts[word] = DROPPED
                for piece in range(label, after_dashes(data, starts, label, count)):
                    parts[piece] = UNIT
        elif role == UNIT_AFTER and word > 0 and is_label(data, starts, word - 1):
            parts[word - 1], parts[word] = UNIT, DROPPED
            if word > 1 and roles[word - 2] == BASEMENT:
                parts[word - 2] = DROPPED


def find_house(data: Array, starts: Array, count: int, roles: Array, parts: Array) -> tuple[int, int]:
    """Return the word that is the house number, and the place of the syllable for road among the STREET's words.

    The number is the one before 号, or else at the start or after the syllable for road. In an alphabet it may also be
    the last word, or else the first number.
    """
    while count > 0 and parts[count - 1] != STREET:
        count -= 1
    has_syllables = False
    for word in range(count):
        has_syllables |= is_syllable(data[starts[word]])
    house, its_road, road, place, best, after = NO_WORD, NO_WORD, NO_WORD, -1, 0, 0
    for word in range(count):
        if parts[word] != STREET:
            continue
        place += 1
        if roles[word] == ROAD and place > 1:
            road, its_road = place, place if its_road == NO_WORD else its_road
        longest = LONGEST_LABEL if place else LONGEST_HOUSE
        if word < after or not is_numeral(data, starts[word], starts[word + 1] - 1, longest):
            continue
        after = after_dashes(data, starts, word, count)
        if after < count and roles[after] == HOUSE_AFTER:
            rank = 4
        elif place == 0 or place == road + 1:
            rank = 3
        else:
            rank = 0 if has_syllables else 1 + (after == count)
        if rank > best:
            best, house, its_road = rank, word, road
    return house, its_road
