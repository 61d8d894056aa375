"""String distances between two spans of UTF-8, as helpers for kernels. They count characters, and equal rapidfuzz's.

They are bit-parallel. The left span is taken in blocks of 64 characters, each character being one bit of a word, and
the right span is read once for each block. What a block hands to the next is kept as bits, a few for each character of
the right span. That memory has a fixed size, so only the first LONGEST characters of a span count.
"""

import numpy as np

from gpumatch_kernels.primitives import Array, count_bits, local_array
from gpumatch_kernels.text import decode

LONGEST = 4096
BLOCK = 64
BIT_WORDS = LONGEST // BLOCK
THREE_BIT_WORDS = 3 * BIT_WORDS
ASCII = 128
NO_BITS, ONE, TOP = np.uint64(0), np.uint64(1), np.uint64(BLOCK - 1)
WINKLER_PREFIX, WINKLER_FLOOR = 4, 0.7


def count_characters(data: Array, start: int, stop: int) -> int:
    """Return how many characters a span has."""
    count = 0
    for at in range(start, stop):
        if data[np.uint64(at)] & 0xC0 != 0x80:
            count += 1
    return count


def read_block(data: Array, start: int, size: int, places: Array) -> int:
    """Note in `places` where each ASCII character stands among the next `size` characters, and return their end."""
    for code in range(ASCII):
        places[code] = NO_BITS
    for place in range(size):
        code, start = decode(data, start)
        if code < ASCII:
            places[code] |= ONE << np.uint64(place)
    return start


def places_of(code: int, places: Array, data: Array, start: int, size: int) -> np.uint64:
    """Return the bits at which a block has a character. One beyond ASCII is not in the table, so the block is read."""
    if code < ASCII:
        return np.uint64(places[code])
    found = NO_BITS
    for place in range(size):
        other, start = decode(data, start)
        if other == code:
            found |= ONE << np.uint64(place)
    return found


def bit_at(bits: Array, position: int) -> np.uint64:
    """Return one bit of an array of words."""
    return np.uint64(bits[position >> 6]) >> np.uint64(position & 63) & ONE


def set_bit(bits: Array, position: int, value: np.uint64) -> None:
    """Set one bit of an array of words to 0 or 1."""
    shift = np.uint64(position & 63)
    bits[position >> 6] = bits[position >> 6] & ~(ONE << shift) | value << shift


def lcs_length(left: Array, left_start: int, left_stop: int, right: Array, right_start: int, right_stop: int) -> int:
    """Return the length of the longest common subsequence, by Hyyrö's method of 2004."""
    left_size = min(count_characters(left, left_start, left_stop), LONGEST)
    right_size = min(count_characters(right, right_start, right_stop), LONGEST)
    places, carries = local_array(ASCII, np.uint64), local_array(BIT_WORDS, np.uint64)
    length = 0
    for done in range(0, left_size, BLOCK):
        size = min(BLOCK, left_size - done)
        block_stop = read_block(left, left_start, size, places)
        # A zero marks each character of the block at which the subsequence grows.
        unused, at = ~NO_BITS, right_start
        for column in range(right_size):
            code, at = decode(right, at)
            matches = unused & places_of(code, places, left, left_start, size)
            total = unused + matches + (bit_at(carries, column) if done else NO_BITS)
            if done + BLOCK < left_size:
                set_bit(carries, column, (matches | unused & ~total) >> TOP)
            unused = total | (unused ^ matches)
        length += count_bits(~unused)
        left_start = block_stop
    return length


def osa_distance(left: Array, left_start: int, left_stop: int, right: Array, right_start: int, right_stop: int) -> int:
    """Return the fewest insertions, deletions, replacements and swaps of neighbours, by Hyyrö's method of 2003."""
    left_size = min(count_characters(left, left_start, left_stop), LONGEST)
    right_size = min(count_characters(right, right_start, right_stop), LONGEST)
    places, carries = local_array(ASCII, np.uint64), local_array(THREE_BIT_WORDS, np.uint64)
    distance = right_size
    for done in range(0, left_size, BLOCK):
        size = min(BLOCK, left_size - done)
        block_stop = read_block(left, left_start, size, places)
        # Bits mark the cells of a column of the usual table that are one more than the cell above, one less than it,
        # and the same as the cell above and to the left.
        rises, falls, same = ~NO_BITS, NO_BITS, NO_BITS
        matches_before, at = NO_BITS, right_start
        for column in range(right_size):
            code, at = decode(right, at)
            matches = places_of(code, places, left, left_start, size)
            gain, loss, swap = ONE, NO_BITS, NO_BITS
            if done:
                gain, loss = bit_at(carries, 3 * column), bit_at(carries, 3 * column + 1)
                swap = bit_at(carries, 3 * column + 2)
            may_swap = ~same & matches
            swaps = (may_swap << ONE | swap) & matches_before
            free = matches | loss
            same = (((free & rises) + rises) ^ rises) | free | falls | swaps
            # These mark the cells that are one more, and one less, than the cell to the left.
            gains, losses = falls | ~(same | rises), same & rises
            if done + BLOCK < left_size:
                set_bit(carries, 3 * column, gains >> TOP)
                set_bit(carries, 3 * column + 1, losses >> TOP)
                set_bit(carries, 3 * column + 2, may_swap >> TOP)
            gains, losses = gains << ONE | gain, losses << ONE | loss
            rises, falls, matches_before = losses | ~(same | gains), gains & same, matches
        in_block = ~NO_BITS >> np.uint64(BLOCK - size)
        distance += count_bits(rises & in_block) - count_bits(falls & in_block)
        left_start = block_stop
    return distance


def jaro_winkler(
    left: Array, left_start: int, left_stop: int, right: Array, right_start: int, right_stop: int
) -> float:
    """Return the Jaro-Winkler similarity, from 0 to 1."""
    left_size = min(count_characters(left, left_start, left_stop), LONGEST)
    right_size = min(count_characters(right, right_start, right_stop), LONGEST)
    places = local_array(ASCII, np.uint64)
    left_paired, right_paired = local_array(BIT_WORDS, np.uint64), local_array(BIT_WORDS, np.uint64)
    for word in range((right_size + BLOCK - 1) // BLOCK):
        right_paired[word] = NO_BITS

    # Each character on the right pairs with the first free one on the left that is equal and within reach.
    reach = max(max(left_size, right_size) // 2 - 1, 0)
    pairs, block_start = 0, left_start
    for done in range(0, left_size, BLOCK):
        size = min(BLOCK, left_size - done)
        block_stop = read_block(left, block_start, size, places)
        paired, at = NO_BITS, right_start
        for column in range(right_size):
            code, at = decode(right, at)
            lowest, highest = max(column - reach - done, 0), min(column + reach - done, size - 1)
            if lowest <= highest and not bit_at(right_paired, column):
                window = (~NO_BITS << np.uint64(lowest)) & (~NO_BITS >> np.uint64(BLOCK - 1 - highest))
                free = places_of(code, places, left, block_start, size) & window & ~paired
                if free:
                    paired |= free & ~(free - ONE)
                    set_bit(right_paired, column, ONE)
        left_paired[done // BLOCK] = paired
        pairs += count_bits(paired)
        block_start = block_stop
    if not pairs:
        return 0.0 if left_size or right_size else 1.0

    crossed, column, left_at, right_at = 0, 0, left_start, right_start
    for place in range(left_size):
        code, left_at = decode(left, left_at)
        is_waiting = bit_at(left_paired, place) == ONE
        while is_waiting:
            other, right_at = decode(right, right_at)
            if bit_at(right_paired, column):
                is_waiting = False
                if other != code:
                    crossed += 1
            column += 1
    jaro = (pairs / left_size + pairs / right_size + (pairs - crossed // 2) / pairs) / 3

    prefix = 0
    while jaro > WINKLER_FLOOR and prefix < min(left_size, right_size, WINKLER_PREFIX):
        code, left_start = decode(left, left_start)
        other, right_start = decode(right, right_start)
        if code != other:
            break
        prefix += 1
    # Dividing last keeps a GPU from fusing the product with the sum, which would round differently.
    return jaro + prefix * (1 - jaro) / 10
