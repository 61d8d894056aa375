"""Hashes of byte spans, and a hash table that finds them. Merchant ids are made of these hashes: never change them."""

import numpy as np

from .primitives import Array, prefetch

FREE = -1
AHEAD = 16


def hash_span(data: Array, start: int, stop: int, seed: int) -> np.uint64:
    """FNV-1a, finished with SplitMix64's mixer."""
    state = np.uint64(0xCBF29CE484222325) + np.uint64(seed)
    for at in range(start, stop):
        state = (state ^ np.uint64(data[np.uint64(at)])) * np.uint64(0x100000001B3)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


def hash_spans(first: int, last: int, data: Array, starts: Array, stops: Array, seed: int, hashes: Array) -> None:
    """Kernel: a 63-bit hash of each span."""
    for span in range(first, last):
        hashes[span] = hash_span(data, starts[span], stops[span], seed) >> np.uint64(1)


def fill_table(first: int, last: int, hashes: Array, keys_before: int, table: Array) -> None:
    """Kernel, for one thread: each slot takes the top of a key's hash above the key's position."""
    for key in range(first, last):
        slot = hashes[key] & (len(table) - 1)
        while table[slot] != FREE:
            slot = (slot + 1) & (len(table) - 1)
        table[slot] = (hashes[key] >> 32 << 32) | (keys_before + key)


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
    hash_spans(first, last, data, starts, stops, 0, found)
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


def common_prefix(left: Array, left_start: int, left_stop: int, right: Array, right_start: int, right_stop: int) -> int:
    length, limit = 0, min(left_stop - left_start, right_stop - right_start)
    while length < limit and left[np.uint64(left_start + length)] == right[np.uint64(right_start + length)]:
        length += 1
    return length


def equal_spans(left: Array, left_start: int, left_stop: int, right: Array, right_start: int, right_stop: int) -> bool:
    length = left_stop - left_start
    return (
        length == right_stop - right_start
        and common_prefix(left, left_start, left_stop, right, right_start, right_stop) == length
    )


def common_prefixes(
    first: int, last: int, offsets: Array, data: Array, left: Array, right: Array, lengths: Array
) -> None:
    """Kernel: how many bytes each pair of strings starts with in common."""
    for pair in range(first, last):
        x, y = left[pair], right[pair]
        lengths[pair] = common_prefix(data, offsets[x], offsets[x + 1], data, offsets[y], offsets[y + 1])
