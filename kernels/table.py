"""A hash table of byte spans. It is never stored, so it hashes and compares eight bytes at a time."""

import numpy as np

from gpumatch_kernels.primitives import Array, prefetch

FREE = -1
AHEAD = 16
WORD = 8


def word_at(data: Array, at: int) -> np.uint64:
    """The compiler makes one load of this."""
    word = np.uint64(0)
    for byte in range(WORD):
        word |= np.uint64(data[np.uint64(at + byte)]) << np.uint64(8 * byte)
    return word


def last_word(data: Array, start: int, stop: int) -> np.uint64:
    """It may overlap the word before it."""
    if stop - start >= WORD:
        return word_at(data, stop - WORD)
    word = np.uint64(0)
    for at in range(start, stop):
        word = (word << np.uint64(8)) | np.uint64(data[np.uint64(at)])
    return word


def mix(state: np.uint64) -> np.uint64:
    state *= np.uint64(0x9E3779B97F4A7C15)
    return state ^ (state >> np.uint64(32))


def quick_hash(data: Array, start: int, stop: int) -> np.int64:
    state = mix(np.uint64(stop - start))
    for at in range(start, stop - WORD, WORD):
        state = mix(state ^ word_at(data, at))
    return np.int64(mix(mix(state ^ last_word(data, start, stop))) >> np.uint64(1))


def equal_spans(left: Array, left_start: int, left_stop: int, right: Array, right_start: int, right_stop: int) -> bool:
    if left_stop - left_start != right_stop - right_start:
        return False
    difference = last_word(left, left_start, left_stop) ^ last_word(right, right_start, right_stop)
    for at in range(0, left_stop - left_start - WORD, WORD):
        difference |= word_at(left, left_start + at) ^ word_at(right, right_start + at)
    return not difference


def fill_table(first: int, last: int, offsets: Array, data: Array, keys_before: int, table: Array) -> None:
    """Kernel, for one thread: each slot takes the top of a key's hash above the key's position."""
    for key in range(keys_before + first, keys_before + last):
        hashed = quick_hash(data, offsets[key], offsets[key + 1])
        slot = hashed & (len(table) - 1)
        while table[slot] != FREE:
            slot = (slot + 1) & (len(table) - 1)
        table[slot] = (hashed >> 32 << 32) | key


def find_spans(
    first: int,
    last: int,
    data: Array,
    starts: Array,
    stops: Array,
    key_offsets: Array,
    key_data: Array,
    table: Array,
    found: Array,
) -> None:
    """Kernel: the position of the first key equal to each span, or -1."""
    for span in range(first, last):
        found[span] = quick_hash(data, starts[span], stops[span])
    for span in range(first, last):
        if span + 3 * AHEAD < last:
            # A large table is three cache misses deep: slot, offset, bytes.
            prefetch(table, found[span + 3 * AHEAD] & (len(table) - 1))
            prefetch(key_offsets, first_key_tried(table, found[span + 2 * AHEAD]))
            prefetch(key_data, key_offsets[first_key_tried(table, found[span + AHEAD])])
        hashed, found[span] = found[span], -1
        slot = hashed & (len(table) - 1)
        while table[slot] != FREE:
            key = table[slot] & 0xFFFFFFFF
            if table[slot] >> 32 == hashed >> 32 and equal_spans(
                data, starts[span], stops[span], key_data, key_offsets[key], key_offsets[key + 1]
            ):
                found[span] = key
                break
            slot = (slot + 1) & (len(table) - 1)


def first_key_tried(table: Array, hashed: int) -> int:
    held: int = table[hashed & (len(table) - 1)]
    return max(held, 0) & 0xFFFFFFFF


def number_values(first: int, last: int, values: Array, table: Array, distinct: Array, numbers: Array) -> None:
    """Kernel, for one thread: number values in order of appearance, and put their count last in `numbers`.

    It stops when `distinct` is full. The table holds numbers, and must have more room than that.
    """
    count = 0
    for at in range(first, last):
        if at + AHEAD < last:
            prefetch(table, slot_of(table, values[at + AHEAD]))
        slot = slot_of(table, values[at])
        while table[slot] != FREE and distinct[table[slot]] != values[at]:
            slot = (slot + 1) & (len(table) - 1)
        if table[slot] == FREE:
            table[slot], distinct[count] = count, values[at]
            count += 1
            if count == len(distinct):
                break
        numbers[at] = table[slot]
    numbers[len(values)] = count


def slot_of(table: Array, value: int) -> int:
    return int(np.int64(mix(mix(np.uint64(value))))) & (len(table) - 1)
