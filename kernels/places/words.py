"""The words of a place's name and address, read one string at a time.

Words lie end to end in `data`. `bounds` says where each word starts, and `offsets` where each string's words do.
"""

import numpy as np

from gpumatch_kernels.names.words import SMALL, is_digit
from gpumatch_kernels.primitives import Array

SPACE, HASH, BRACKET, DASH, ZERO = b" #(-0"
ST, ND, RD, TH = (first << 8 | second for first, second in (b"ST", b"ND", b"RD", b"TH"))

PLAIN, UNIT_BEFORE, FLOOR, UNIT_AFTER, BASEMENT, HOUSE_AFTER, ROAD = range(7)
"""What a word of an address says of the number beside it."""
DROPPED, STREET, UNIT = range(3)
"""The part of an address that a word goes to."""
NO_HOUSE, NO_WORD = -1, -1
LONGEST_HOUSE, LONGEST_LABEL = 6, 4
"""In digits. Except at the start of an address, a longer number than a label is a postcode."""


def split_words(
    first: int, last: int, starts: Array, text: Array, spelling: Array, offsets: Array, bounds: Array, data: Array
) -> None:
    """Kernel, for one thread: respell each byte, dropping those spelt 0. A mark such as # is a word of its own."""
    size = count = 0
    for row in range(first, last):
        before = SPACE
        for at in range(starts[row], starts[row + 1]):
            byte = spelling[text[np.uint64(at)]]
            if byte == DASH:
                byte = read_dash(before, text[at + 1] if at + 1 < starts[row + 1] else SPACE)
            if byte:
                bounds[np.uint64(count)], data[np.uint64(size)] = size, byte
                count += (byte != SPACE) & ((byte < ZERO) | (before < ZERO))
                size += byte != SPACE
                before = byte
        offsets[row + 1] = count
    bounds[count] = size


def read_dash(before: int, after: int) -> int:
    """Between spaces it starts an aside, and beside a digit it joins the parts of a number."""
    if before == SPACE or after == SPACE:
        return BRACKET if before == after else SPACE
    return DASH if is_digit(before) or is_digit(after) else SPACE


def keep_words(
    first: int,
    last: int,
    offsets: Array,
    bounds: Array,
    data: Array,
    is_kept: Array,
    new_offsets: Array,
    new_bounds: Array,
    new_data: Array,
) -> None:
    """Kernel, for one thread: the kept words that are not marks. An ordinal becomes its number."""
    size = count = 0
    for row in range(first, last):
        for word in range(offsets[row], offsets[row + 1]):
            if is_kept[word] and data[bounds[word]] >= ZERO:
                for at in range(bounds[word], bounds[word + 1] - 2 * is_ordinal(bounds, data, word)):
                    new_data[np.uint64(size)] = data[np.uint64(at)]
                    size += 1
                count += 1
                new_bounds[count] = size
        new_offsets[row + 1] = count


def count_digits(data: Array, start: int, stop: int) -> int:
    at = start
    while at < stop and is_digit(data[at]):
        at += 1
    return at - start


def is_ordinal(bounds: Array, data: Array, word: int) -> bool:
    start, stop = bounds[word], bounds[word + 1]
    if not 0 < count_digits(data, start, stop) == stop - start - 2:
        return False
    return (np.int64(data[stop - 2]) << 8 | data[stop - 1]) in (ST, ND, RD, TH)


def is_numeral(data: Array, start: int, stop: int, longest: int) -> bool:
    """As 12 and 12B are."""
    digits = count_digits(data, start, stop)
    return 0 < digits <= longest and stop - start - digits <= 1


def is_label(bounds: Array, data: Array, word: int) -> bool:
    """As 12, 12B and B12 are."""
    start = bounds[word] + (not is_digit(data[bounds[word]]))
    return is_numeral(data, start, bounds[word + 1], LONGEST_LABEL)


def after_dashes(bounds: Array, data: Array, word: int, tail: int) -> int:
    """The word that follows 12, or all of 12-14."""
    while word + 2 < tail and data[bounds[word + 1]] == DASH:
        word += 2
    return word + 1


def find_units(first: int, last: int, offsets: Array, bounds: Array, data: Array, roles: Array, parts: Array) -> None:
    """Kernel: put each word of each address in its part."""
    for row in range(first, last):
        head, tail = offsets[row], offsets[row + 1]
        for word in range(head, tail):
            parts[word] = STREET if data[bounds[word]] >= ZERO else DROPPED
        for word in range(head, tail):
            role = roles[word]
            if role == PLAIN:
                continue
            if role == FLOOR and word > head and is_ordinal(bounds, data, word - 1):
                parts[word - 1], parts[word] = UNIT, DROPPED
            elif role in (UNIT_BEFORE, FLOOR):
                label = word + 1 + (word + 1 < tail and data[bounds[word + 1]] == HASH)
                if label < tail and (is_label(bounds, data, label) or is_letter(bounds, data, label)):
                    parts[word] = DROPPED
                    for piece in range(label, after_dashes(bounds, data, label, tail)):
                        parts[piece] = UNIT
            elif role == UNIT_AFTER and word > head and is_label(bounds, data, word - 1):
                parts[word - 1], parts[word] = UNIT, DROPPED
                if word > head + 1 and roles[word - 2] == BASEMENT:
                    parts[word - 2] = DROPPED


def is_letter(bounds: Array, data: Array, word: int) -> bool:
    return bool(bounds[word + 1] - bounds[word] == 1 and not data[bounds[word]] & SMALL)


def is_syllable(byte: int) -> bool:
    return byte > 0x60


def find_houses(
    first: int,
    last: int,
    offsets: Array,
    bounds: Array,
    data: Array,
    roles: Array,
    parts: Array,
    houses: Array,
    roads: Array,
) -> None:
    """Kernel: each address's house number, and the place of its word for road among the words of its STREET.

    The number is the one before 号, or else at the start or after the word for road. In an alphabet it may also be
    the last word, or else the first number.
    """
    for row in range(first, last):
        head, tail = offsets[row], offsets[row + 1]
        while tail > head and parts[tail - 1] != STREET:
            tail -= 1
        has_syllables = False
        for word in range(head, tail):
            has_syllables |= is_syllable(data[bounds[word]])
        houses[row], roads[row] = NO_HOUSE, NO_WORD
        place, road, best, after = -1, NO_WORD, 0, head
        for word in range(head, tail):
            if parts[word] != STREET:
                continue
            place += 1
            if roles[word] == ROAD and place > 1:
                road = place
                roads[row] = road if roads[row] == NO_WORD else roads[row]
            longest = LONGEST_LABEL if place else LONGEST_HOUSE
            if word < after or not is_numeral(data, bounds[word], bounds[word + 1], longest):
                continue
            after = after_dashes(bounds, data, word, tail)
            if after < tail and roles[after] == HOUSE_AFTER:
                rank = 4
            elif place == 0 or place == road + 1:
                rank = 3
            else:
                rank = 0 if has_syllables else 1 + (after == tail)
            if rank > best:
                best, houses[row], roads[row] = rank, value_of(data, bounds[word], bounds[word + 1]), road


def value_of(data: Array, start: int, stop: int) -> int:
    value = 0
    for at in range(start, start + count_digits(data, start, stop)):
        value = 10 * value + np.int64(data[at]) - ZERO  # type: ignore[assignment]
    return value


def find_anchors(
    first: int, last: int, offsets: Array, bounds: Array, data: Array, is_generic: Array, firsts: Array, seconds: Array
) -> None:
    """Kernel: the first two distinctive words of each string, or failing any, its first two words.

    Syllables are taken two at a time.
    """
    for row in range(first, last):
        head, tail = offsets[row], offsets[row + 1]
        one = two = NO_WORD
        for word in range(tail - 1, head - 1, -1):
            initial = data[bounds[word]]
            if is_syllable(initial):
                is_distinctive = (word - head) % 2 == 0
            else:
                is_house = is_digit(initial) and word == head
                is_distinctive = not (is_generic[word] or is_house or bounds[word + 1] - bounds[word] == 1)
            if is_distinctive:
                one, two = word, one
        if one == NO_WORD and head < tail:
            one, two = head, head + 1 if head + 1 < tail else NO_WORD
        firsts[row], seconds[row] = one, two
