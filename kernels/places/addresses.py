"""The parts of a normalized address: its house number, the name of its street, and its unit.

`houses` tells how the text is laid out.
"""

from typing import NamedTuple

import numpy as np

from gpumatch_kernels.hashing import hash_span
from gpumatch_kernels.names.normalizing import is_digit
from gpumatch_kernels.places.houses import (
    ALL_BITS,
    BEFORE_STREET,
    BEFORE_TOWN,
    COMMA,
    DROPPED,
    HOUSE_BEFORE,
    LEADS,
    LONGEST_STREET_NUMBER,
    NO_HOUSE,
    NUMBER_BITS,
    PLAIN,
    QUALIFIER,
    STREET,
    UNIT,
    ZERO,
    A,
    Z,
    after_dashes,
    count_digits,
    find_house,
    house_number,
    is_letter,
    is_ordinal,
    is_street_type,
    mark_units,
    settle_house,
    value_of,
)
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

COMPASS_POINTS = tuple(b"NSEW")


class AddressBuffers(NamedTuple):
    streets: Rewritten
    """All the words but the unit's. An ordinal becomes its number."""
    unit_codes: Array
    houses: Array
    anchors: Array
    """Which of the words in `streets` starts the street's own name, or NO_WORD."""
    street_ends: Array
    """Which of them ends that name, or NO_WORD. It is the surname in Via Giuseppe Verdi."""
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
            roles[word] = PLAIN if is_digit(data[start]) else listed_roles[find_key(listed, data, start, stop)]
            parts[word] = STREET if data[start] >= ZERO and roles[word] != HOUSE_BEFORE else DROPPED
        mark_units(data, starts, count, roles, parts)
        house, rank, road = find_house(data, starts, count, roles, parts)
        out.houses[row] = NO_HOUSE
        if house != NO_WORD:
            house = settle_house(data, starts, count, parts, house, rank)
            out.houses[row] = house_number(data, starts, house, count)
        name_follows = house == NO_WORD or rank in (BEFORE_TOWN, LEADS, BEFORE_STREET)
        name_start, name_end = find_street_name(data, starts, count, roles, parts, house, name_follows)

        out.anchors[row], out.street_ends[row] = NO_WORD if road == NO_WORD else road - 2, NO_WORD
        out.streets.stops[row], out.qualifiers[row], unit, written = text.offsets[row], 0, np.uint64(0), 0
        for word in range(count):
            start, stop = starts[word], starts[word + 1] - 1 - 2 * is_ordinal(data, starts, word)
            if parts[word] == STREET:
                append_word(data, start, stop, out.streets, row, text.offsets[row])
                if word != house:
                    out.qualifiers[row] |= qualifier_of(data, start, stop, roles[word], name_follows)
                if word == name_start and road == NO_WORD:
                    out.anchors[row] = written
                if word == name_end:
                    out.street_ends[row] = written
                written += 1
            elif parts[word] == UNIT and data[start] >= ZERO:
                while start + 1 < stop and data[start] == ZERO:
                    start += 1
                unit = unit * np.uint64(31) + hash_span(data, start, stop, 0)
        out.unit_codes[row] = code_of(unit) if unit else 0


def qualifier_of(data: Array, start: int, stop: int, role: int, has_lettered_streets: bool) -> int:
    """Return a word's bit among the qualifiers, or 0. Where houses follow streets, most letters are abbreviations."""
    if role >= QUALIFIER:
        return 1 << role - QUALIFIER
    could_qualify = has_lettered_streets or data[start] in COMPASS_POINTS
    if stop - start == 1 and A <= data[start] <= Z and could_qualify:
        return 1 << np.int64(data[start]) - A  # type: ignore[return-value]
    if stop - start <= LONGEST_STREET_NUMBER and count_digits(data, start, stop) == stop - start:
        return 1 << NUMBER_BITS + value_of(data, start, stop) % (ALL_BITS - NUMBER_BITS)
    return 0


def find_street_name(
    data: Array, starts: Array, count: int, roles: Array, parts: Array, house: int, name_follows: bool
) -> tuple[int, int]:
    """Return the first and last word of the street's name, which runs from the house to a comma or a street type."""
    nearest = farthest = NO_WORD
    word = 0
    if house != NO_WORD:
        word = after_dashes(data, starts, house, count) if name_follows else house - 1
    while 0 <= word < count:
        initial = data[starts[word]]
        if is_syllable(initial):
            return NO_WORD, NO_WORD
        if nearest != NO_WORD and (initial == COMMA or is_street_type(roles[word])):
            break
        if parts[word] == STREET and roles[word] == PLAIN and not is_letter(data, starts, word):
            nearest, farthest = word if nearest == NO_WORD else nearest, word
        word += 1 if name_follows else -1
    return min(nearest, farthest), max(nearest, farthest)
