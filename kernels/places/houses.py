"""Finding the house number and the unit among the words of a normalized address.

The text is as in `names`, except that some marks are words too: a comma, a hash sign, and a dash or slash that joins
the parts of a number. Word w lies in `data` from `starts[w]` up to `starts[w + 1] - 1`. A clause is what stands between
two commas.
"""

import numpy as np

from gpumatch_kernels.names.normalizing import is_digit, is_ordinal_ending
from gpumatch_kernels.places.names import NO_WORD, is_syllable
from gpumatch_kernels.primitives import Array

HASH, COMMA, DASH, SLASH, ZERO, A, Z = b"#,-/0AZ"
PLAIN, UNIT_BEFORE, FLOOR, UNIT_AFTER, BASEMENT, HOUSE_BEFORE, HOUSE_AFTER = range(7)
"""These roles tell what a word says of the number beside it."""
ROAD, NUMBERED_STREET, STREET_TYPE, FILLER, QUALIFIER = range(7, 12)
"""These are about the street. ROAD is a syllable, a NUMBERED_STREET is named by the number before it, and a FILLER is
a word such as DE. A role of QUALIFIER + n sets bit n of the qualifiers."""
LONGEST_HOUSE, LONGEST_LABEL = 5, 4
"""In digits. Except at the start of an address, a longer number than a label is a postcode."""

# Qualifiers are the short words that tell like streets apart. They take a bit each: first the letters (E Main St,
# K St) and the four diagonals, then the types of street, and then numbers (5th St) by their remainder.
DIAGONAL_BITS, TYPE_BITS, NUMBER_BITS, ALL_BITS = 26, 30, 44, 63
DROPPED, STREET, UNIT = range(3)
"""Each word goes to one of these parts of the address."""
NO_HOUSE = -1
LEAST_REGISTERED = 300
"""In a Czech address such as Křemencova 1651/11, a number this high is the land register's and not the door's."""

# Where a number stands, from the least to the most likely to be the house's. Of equals, the first is taken.
NO_RANK = 0
AMONG_WORDS = 1  # Rua 25 de Março
AFTER_HASH = 2  # Calle 60 #450
BEFORE_TOWN = 3  # 1010 Wien, Wollzeile 5; but also 1010 Broadway, Oakland
ENDS_CLAUSE = 4  # Hauptstraße 5, Berlin
ANNOUNCED = 5  # Jalan Sudirman No. 45
LEADS = 6  # 12 rue Carnot
BEFORE_STREET = 7  # Tower 2, 48 Parliament St
BEFORE_HAO = 8  # 中山路18号

LONGEST_STREET_NUMBER = 3


def count_digits(data: Array, start: int, stop: int) -> int:
    """Return how many digits a span starts with."""
    at = start
    while at < stop and is_digit(data[at]):
        at += 1
    return at - start


def value_of(data: Array, start: int, stop: int) -> int:
    """Return the number that a span starts with, as far as a house's goes."""
    value = 0
    for at in range(start, start + min(count_digits(data, start, stop), LONGEST_HOUSE)):
        value = 10 * value + np.int64(data[at]) - ZERO  # type: ignore[assignment]
    return value


def is_numeral(data: Array, start: int, stop: int, longest: int) -> bool:
    """Tell whether a span is like 12, 12B or 12K2."""
    digits = count_digits(data, start, stop)
    return 0 < digits <= longest and stop - start - digits <= 1 + count_digits(data, start + digits + 1, stop)


def is_letter(data: Array, starts: Array, word: int) -> bool:
    return bool(starts[word + 1] - starts[word] == 2 and A <= data[starts[word]] <= Z)


def is_mark(data: Array, starts: Array, word: int, count: int, mark: int) -> bool:
    """Tell whether there is such a word, and it is this mark."""
    return 0 <= word < count and data[starts[word]] == mark


def after_dashes(data: Array, starts: Array, word: int, count: int) -> int:
    """Return the word that follows 12, or all of 12-14 or 12/14."""
    while word + 2 < count and data[starts[word + 1]] in (DASH, SLASH):
        word += 2
    return word + 1


def is_street_type(role: int) -> bool:
    return role in (NUMBERED_STREET, STREET_TYPE) or role >= QUALIFIER + TYPE_BITS


def is_ordinal(data: Array, starts: Array, word: int) -> bool:
    start, stop = starts[word], starts[word + 1] - 1
    return 0 < count_digits(data, start, stop) == stop - start - 2 and is_ordinal_ending(data[stop - 2], data[stop - 1])


def is_label(data: Array, starts: Array, word: int) -> bool:
    """Tell whether a word is like 12, 12B, B12 or B."""
    start, stop = starts[word], starts[word + 1] - 1
    return is_letter(data, starts, word) or is_numeral(data, start + (not is_digit(data[start])), stop, LONGEST_LABEL)


def mark_units(data: Array, starts: Array, count: int, roles: Array, parts: Array) -> None:
    """Put the labels of suites and floors in the UNIT, and drop the words that announce them."""
    for word in range(count):
        role = roles[word]
        if role == FLOOR and word > 0 and is_ordinal(data, starts, word - 1):
            parts[word - 1], parts[word] = UNIT, DROPPED
        elif role in (UNIT_BEFORE, FLOOR):
            has_sign = word + 1 < count and (data[starts[word + 1]] == HASH or roles[word + 1] == HOUSE_BEFORE)
            label = word + 1 + has_sign
            if label < count and is_label(data, starts, label):
                parts[word] = DROPPED
                for piece in range(label, after_dashes(data, starts, label, count)):
                    if data[starts[piece]] == SLASH:  # Level 1/42 Shotover St
                        break
                    parts[piece] = UNIT
        elif role == UNIT_AFTER and word > 0 and is_label(data, starts, word - 1):
            parts[word - 1], parts[word] = UNIT, DROPPED
            if word > 1 and roles[word - 2] == BASEMENT:
                parts[word - 2] = DROPPED


def find_house(data: Array, starts: Array, count: int, roles: Array, parts: Array) -> tuple[int, int, int]:
    """Return the word that is the house number, its rank, and the place of the syllable for road among the STREET's."""
    has_syllables = False
    for word in range(count):
        has_syllables |= is_syllable(data[starts[word]])
    house, its_road, road, place, best, after = NO_WORD, NO_WORD, NO_WORD, -1, NO_RANK, 0
    for word in range(count):
        place += parts[word] == STREET
        if roles[word] == ROAD and place > 1:
            road, its_road = place, place if its_road == NO_WORD else its_road
        if (word < after and parts[word] == parts[word - 2]) or not is_digit(data[starts[word]]):
            continue
        after, is_first = after_dashes(data, starts, word, count), place == 0 and parts[word] == STREET
        if not is_numeral(data, starts[word], starts[word + 1] - 1, LONGEST_HOUSE if is_first else LONGEST_LABEL):
            continue
        if not has_syllables:
            rank = rank_in_alphabet(data, starts, count, roles, parts, word, is_first, best)
        elif parts[word] != STREET:
            rank = NO_RANK
        elif after < count and roles[after] == HOUSE_AFTER:
            rank = BEFORE_HAO
        elif is_first or place == road + 1:
            rank = LEADS
        else:
            rank = ENDS_CLAUSE if after > word + 1 else NO_RANK
        if rank > best:
            best, house, its_road = rank, word, road
    return house, best, its_road


def rank_in_alphabet(
    data: Array, starts: Array, count: int, roles: Array, parts: Array, word: int, is_first: bool, best: int
) -> int:
    """Return how likely a number is to be the house's, given the best rank of those before it."""
    after = after_dashes(data, starts, word, count)
    if parts[word] == UNIT:
        is_plain_hash = is_mark(data, starts, word - 1, count, HASH) and (word < 2 or roles[word - 2] != UNIT_BEFORE)
        # #12-34 is a floor and a shop in Singapore, and a house on a numbered street in Colombia.
        is_house = is_plain_hash and data[starts[word]] != ZERO and (after == word + 1 or best == AMONG_WORDS)
        return AFTER_HASH if is_house else NO_RANK
    if names_street(data, starts, count, roles, word):
        return AMONG_WORDS
    if is_first or is_mark(data, starts, word - 1, count, COMMA):
        for later in range(after, count):
            if data[starts[later]] == COMMA:
                break
            if later > after and roles[later] >= QUALIFIER + TYPE_BITS:
                return BEFORE_STREET
    could_be_postcode = count_digits(data, starts[word], starts[word + 1] - 1) >= LONGEST_LABEL
    if is_first:
        return BEFORE_TOWN if could_be_postcode and is_mark(data, starts, word + 2, count, COMMA) else LEADS
    if word > 0 and roles[word - 1] == HOUSE_BEFORE:
        return ANNOUNCED
    if could_be_postcode and best > AMONG_WORDS:
        return NO_RANK
    if after == count or parts[after] != STREET or is_letter(data, starts, after):
        return ENDS_CLAUSE
    return AMONG_WORDS


def names_street(data: Array, starts: Array, count: int, roles: Array, word: int) -> bool:
    """Tell whether a number is a street's, as in 1453 Sokak, in Calle 60 #450 and in Avenue 3, 20."""
    if word + 1 < count and roles[word + 1] == NUMBERED_STREET:
        return True
    if word == 0 or not is_street_type(roles[word - 1]):
        return False
    if word == 1 or data[starts[word - 2]] == COMMA:
        return True
    is_before_last = word + 3 == count and data[starts[word + 1]] == COMMA
    return is_before_last and is_numeral(data, starts[word + 2], starts[word + 3] - 1, LONGEST_STREET_NUMBER)


def settle_house(data: Array, starts: Array, count: int, parts: Array, house: int, rank: int) -> int:
    """Put the house's words in the STREET and a unit that is joined to its front in the UNIT, and return the house."""
    after = after_dashes(data, starts, house, count)
    for word in range(house, after, 2):
        parts[word] = STREET
    if after == house + 3:
        one = value_of(data, starts[house], starts[house + 1] - 1)
        other = value_of(data, starts[house + 2], starts[house + 3] - 1)
        if rank in (LEADS, BEFORE_STREET):
            if other > 2 * one + 10:  # 3/45 George St and 101-1234 Robson St, but not the range 9-11
                parts[house] = UNIT
                return house + 2
        elif data[starts[house + 1]] == SLASH and 0 < other < LEAST_REGISTERED <= one:
            return house + 2
    return house


def house_number(data: Array, starts: Array, house: int, count: int) -> int:
    """Return a house's number. A Japanese district, block and building, such as 3-34-11, become one number."""
    has_three_parts = house + 4 < count and data[starts[house + 1]] == data[starts[house + 3]] == DASH
    number = 0
    for word in range(house, house + (5 if has_three_parts else 1), 2):
        number = 100 * number + value_of(data, starts[word], starts[word + 1] - 1)
    return number
