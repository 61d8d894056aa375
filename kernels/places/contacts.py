"""Reading phone numbers."""

import numpy as np

from gpumatch_kernels.names.normalizing import is_digit
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.text import SPACE, TextBuffers

PLUS, COMMA, DOT, SLASH, ZERO = b"+,./0"
NO_PHONE, BAD_PHONE = 0, -1
SHORTEST_PHONE, LONGEST_PHONE, MOST_DIGITS = 6, 15, 18
COUNTING_UP = (123456789, 1234567890)


def read_phones(first: int, last: int, text: TextBuffers, code_lengths: Array, numbers: Array) -> None:
    """Kernel: read each string's first number, without country code, trunk prefix or extension.

    A comma stands for any letter. `code_lengths` gives the length of a country code from its first two digits.
    """
    for row in range(first, last):
        start, stop = text.offsets[row], text.offsets[row + 1]
        number, digits, has_plus = read_first_number(text.data, start, stop)
        if number > 0:
            size = count_places(number)
            if (has_plus or digits - size >= 2) and size > 3:
                number %= 10 ** (size - code_lengths[number // 10 ** (size - 2)])
        if 1_200_200_0000 <= number < 2_000_000_0000 and number // 10**9 % 10 > 1 and number // 10**6 % 10 > 1:
            number -= 10**10  # the trunk prefix of North America
        numbers[row] = number if is_plausible(number) else NO_PHONE if start == stop else BAD_PHONE


def read_first_number(data: Array, start: int, stop: int) -> tuple[int, int, bool]:
    """Return the first number or BAD_PHONE, how many digits it is written with, and whether a plus precedes it."""
    remaining = dots = 0
    for at in range(start, stop):
        remaining += is_digit(data[np.uint64(at)])
        dots += data[np.uint64(at)] == DOT
    if dots == 1 and remaining == stop - start - 1 > 1 and data[stop - 2] == DOT and data[stop - 1] == ZERO:
        stop -= 2  # it was stored as a float
    number, digits, has_plus = 0, 0, False
    for at in range(start, stop):
        byte = data[np.uint64(at)]
        if is_digit(byte):
            number, digits, remaining = 10 * number + np.int64(byte) - ZERO, digits + 1, remaining - 1  # type: ignore[assignment]
        elif digits == 0:
            has_plus |= byte == PLUS
        elif byte == COMMA and dots == 1 and data[start + 1] == DOT:  # a spreadsheet has rounded it: 2.12555E+09
            return BAD_PHONE, digits, has_plus
        elif (
            byte == COMMA or (byte == SLASH and digits >= 7) or (byte == SPACE and 9 <= digits <= 12 and remaining >= 8)
        ):
            break  # an extension or a second number follows
        if digits > MOST_DIGITS or (byte == PLUS and digits > 0):
            return BAD_PHONE, digits, has_plus
    return number, digits, has_plus


def count_places(number: int) -> int:
    size, limit = 1, 10
    while size < MOST_DIGITS and number >= limit:
        size, limit = size + 1, 10 * limit
    return size


def is_plausible(number: int) -> bool:
    """Tell whether a number has a phone's length, and is not a dummy such as 999999999 or 123456789."""
    if not 10 ** (SHORTEST_PHONE - 1) <= number < 10**LONGEST_PHONE or number in COUNTING_UP:
        return False
    rest = number
    while rest % 10 == number % 10 and rest > 0:
        rest //= 10
    return rest > 0
