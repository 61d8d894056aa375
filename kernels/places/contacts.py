"""Reading phone numbers and the hosts of websites."""

import numpy as np

from gpumatch_kernels.names.normalizing import is_digit
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.table import IndexBuffers, find_key
from gpumatch_kernels.text import SPACE, TextBuffers

PLUS, COMMA, DOT, SLASH, ZERO, COLON, AT, QUESTION, HASH, M, W = b"+,./0:@?#mw"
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


def find_hosts(first: int, last: int, text: TextBuffers, shared: IndexBuffers, starts: Array, stops: Array) -> None:
    """Kernel: find the span of each website's host without `www.`. It is empty for a shared host, or for no host."""
    data = text.data
    for row in range(first, last):
        start, end = text.offsets[row], text.offsets[row + 1]
        while start < end and data[start] <= SPACE:
            start += 1
        stop = end_of_host(data, start, end)
        if stop + 2 < end and data[stop] == COLON and data[stop + 1] == SLASH and data[stop + 2] == SLASH:
            start = stop + 3
            stop = end_of_host(data, start, end)
        dot = next_dot(data, start, stop)
        is_www = 3 <= dot - start <= 4 and data[start] == W and data[start + 1] == W and data[start + 2] == W
        if dot < stop and (
            (is_www and (dot - start == 3 or is_digit(data[dot - 1]))) or (dot - start == 1 and data[start] == M)
        ):
            start = dot + 1
        starts[row], stops[row] = start, stop if is_own_host(data, start, stop, shared) else start


def end_of_host(data: Array, start: int, end: int) -> int:
    while (
        start < end and data[np.uint64(start)] > SPACE and data[np.uint64(start)] not in (SLASH, COLON, QUESTION, HASH)
    ):
        start += 1
    return start


def next_dot(data: Array, start: int, stop: int) -> int:
    while start < stop and data[np.uint64(start)] != DOT:
        start += 1
    return start


def is_own_host(data: Array, start: int, stop: int, shared: IndexBuffers) -> bool:
    """Tell whether a span is a host of which no part between dots, and no ending, is listed as shared."""
    before = DOT
    for at in range(start, stop):
        if data[np.uint64(at)] == AT or data[np.uint64(at)] == before == DOT:
            return False
        before = data[np.uint64(at)]
    if next_dot(data, start, stop) == stop or data[stop - 1] == DOT or data[stop - 2] == DOT:
        return False
    while start < stop:
        dot = next_dot(data, start, stop)
        if find_key(shared, data, start, stop) >= 0 or find_key(shared, data, start, dot) >= 0:
            return False
        start = dot + 1
    return True
