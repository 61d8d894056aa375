"""A hash table of byte spans. It is never stored, so it hashes and compares eight bytes at a time."""

from typing import Any, NamedTuple

import numpy as np

from gpumatch_kernels.primitives import Array, atomic_min, compare_and_swap, prefetch

FREE = -1
AHEAD = 16
WORD = 8
KEY_MASK = 0xFFFFFFFF
NO_VALUE = -(2**63)
MOST_PROBES = 48


class IndexBuffers(NamedTuple):
    """Some keys and their hash table. A slot is FREE, or holds the top of a key's hash above the key's position."""

    offsets: Array
    data: Array
    table: Array


def word_at(data: Array, at: int) -> np.uint64:
    """Return eight bytes as a number. The compiler makes one load of this."""
    word = np.uint64(0)
    for byte in range(WORD):
        word |= np.uint64(data[np.uint64(at + byte)]) << np.uint64(8 * byte)
    return word


def last_word(data: Array, start: int, stop: int) -> np.uint64:
    """Return the last eight bytes of a span, which may overlap the eight before, or all of a shorter span."""
    if stop - start >= WORD:
        return word_at(data, stop - WORD)
    word = np.uint64(0)
    for at in range(start, stop):
        word = (word << np.uint64(8)) | np.uint64(data[np.uint64(at)])
    return word


def mix(state: np.uint64) -> np.uint64:
    state *= np.uint64(0x9E3779B97F4A7C15)
    return state ^ (state >> np.uint64(32))


def quick_hash(data: Array, start: int, stop: int) -> Any:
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


def holds(index: IndexBuffers, held: int, hashed: int, data: Array, start: int, stop: int) -> bool:
    """Tell whether a slot that is in use holds the key that a span spells."""
    key = held & KEY_MASK
    if held >> 32 != hashed >> 32:
        return False
    return equal_spans(data, start, stop, index.data, index.offsets[key], index.offsets[key + 1])


def fill_table(first: int, last: int, index: IndexBuffers, keys_before: int) -> None:
    """Kernel: give each key a slot. Equal keys share one, which holds the first of them."""
    for key in range(keys_before + first, keys_before + last):
        start, stop = index.offsets[key], index.offsets[key + 1]
        hashed = quick_hash(index.data, start, stop)
        entry, slot = (hashed >> 32 << 32) | key, hashed & (len(index.table) - 1)
        while True:
            # Atomic steps are slow, and most copies of a key need none.
            held = index.table[slot]
            if held == FREE:
                held = compare_and_swap(index.table, slot, FREE, entry)
            if held == FREE:
                break
            if holds(index, held, hashed, index.data, start, stop):
                if entry < held:
                    atomic_min(index.table, slot, entry)
                break
            slot = (slot + 1) & (len(index.table) - 1)


def find_hashed(index: IndexBuffers, hashed: int, data: Array, start: int, stop: int) -> int:
    slot = hashed & (len(index.table) - 1)
    while index.table[slot] != FREE:
        held: int = index.table[slot]
        if holds(index, held, hashed, data, start, stop):
            return held & KEY_MASK
        slot = (slot + 1) & (len(index.table) - 1)
    return -1


def find_key(index: IndexBuffers, data: Array, start: int, stop: int) -> int:
    """Return the position of the first key equal to a span, or -1."""
    return find_hashed(index, quick_hash(data, start, stop), data, start, stop)


def find_spans(
    first: int, last: int, index: IndexBuffers, data: Array, starts: Array, stops: Array, found: Array
) -> None:
    """Kernel: find the position of the first key equal to each span, or -1."""
    for span in range(first, last):
        found[span] = quick_hash(data, starts[span], stops[span])
    for span in range(first, last):
        if span + 3 * AHEAD < last:
            # A large table is three cache misses deep: slot, offset, bytes.
            prefetch(index.table, found[span + 3 * AHEAD] & (len(index.table) - 1))
            prefetch(index.offsets, likely_key(index.table, found[span + 2 * AHEAD]))
            key = likely_key(index.table, found[span + AHEAD])
            prefetch(index.data, index.offsets[np.uint64(key)])
            prefetch(index.data, index.offsets[np.uint64(min(key + 1, len(index.offsets) - 1))] - 1)
        found[span] = find_hashed(index, found[span], data, starts[span], stops[span])


def likely_key(table: Array, hashed: int) -> int:
    """Return the key in a hash's slot or, if that is another's, in the next one. It takes no branch."""
    slot = hashed & (len(table) - 1)
    held: int = table[np.uint64(slot)]
    following: int = table[np.uint64((slot + 1) & (len(table) - 1))]
    return max(held if held >> 32 == hashed >> 32 else following, 0) & KEY_MASK


def place_values(first: int, last: int, values: Array, table: Array, slots: Array, is_crowded: Array) -> None:
    """Kernel: give each int64 value a slot in a table, which equal values share, or else say that it is too small."""
    for at in range(first, last):
        if at + AHEAD < last:
            prefetch(table, slot_of(table, values[at + AHEAD]))
        value, slot, probes = values[at], slot_of(table, values[at]), 0
        while table[slot] != value:
            held = compare_and_swap(table, slot, NO_VALUE, value) if table[slot] == NO_VALUE else table[slot]
            if held in (NO_VALUE, value):
                break
            slot, probes = (slot + 1) & (len(table) - 1), probes + 1
            if probes == MOST_PROBES or is_crowded[0]:
                is_crowded[0] = True
                return
        slots[at] = slot


def slot_of(table: Array, value: int) -> int:
    return int(np.int64(mix(mix(np.uint64(value))))) & (len(table) - 1)


def renumber(first: int, last: int, numbers: Array, new_numbers: Array) -> None:
    """Kernel: replace each number in place. Indexing would first copy them all to int64."""
    for at in range(first, last):
        numbers[at] = new_numbers[np.uint64(numbers[at])]
