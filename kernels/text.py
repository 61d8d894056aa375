"""Strings as Arrow and cuDF hold them: UTF-8 bytes, and the offset at which each string starts."""

from typing import NamedTuple

import numpy as np

from gpumatch_kernels.primitives import Array

SPACE = 0x20


class TextBuffers(NamedTuple):
    """A column of strings. String n lies in `data` from `offsets[n]` up to `offsets[n + 1]`."""

    offsets: Array
    data: Array


def copy_bytes(source: Array, start: int, stop: int, target: Array, position: int) -> int:
    """Copy a span of bytes to a position, and return the position after the copy."""
    for at in range(stop - start):
        target[np.uint64(position + at)] = source[np.uint64(start + at)]
    return position + stop - start


def copy_spans(first: int, last: int, data: Array, starts: Array, copies: TextBuffers) -> None:
    """Kernel: fill each string of `copies` with the bytes from its start on."""
    for span in range(first, last):
        size = copies.offsets[span + 1] - copies.offsets[span]
        copy_bytes(data, starts[span], starts[span] + size, copies.data, copies.offsets[span])


def decode(data: Array, at: int) -> tuple[int, int]:
    """Return the code point at a position, and the position after it."""
    code = np.int64(data[np.uint64(at)])
    at += 1
    if code >= 0x80:
        more = 1 + (code >= 0xE0) + (code >= 0xF0)
        code &= 0x3F >> more
        for _ in range(more):
            code = (code << 6) | (np.int64(data[at]) & 0x3F)
            at += 1
    return code, at  # type: ignore[return-value]


def mark_characters(first: int, last: int, offsets: Array, data: Array, present: Array) -> None:
    """Kernel: flag each code point beyond ASCII that occurs."""
    at = offsets[first]
    while at < offsets[last]:
        code, at = decode(data, at)
        if code >= 0x80:
            present[code] = True


def translate(
    first: int,
    last: int,
    offsets: Array,
    data: Array,
    spelling_of: Array,
    spelling_offsets: Array,
    spellings: Array,
    written: TextBuffers,
) -> None:
    """Kernel: respell each code point, with one space between words and none around them.

    `spelling_of` gives the byte that spells it or, inverted, the number of a longer or empty spelling.
    With no room in `written`, only put each string's new size after it there.
    """
    new_offsets, new_data = written
    for row in range(first, last):
        at, stop, after_space = offsets[row], offsets[row + 1], True
        start, end = (new_offsets[row], new_offsets[row + 1]) if len(new_data) else (0, 0)
        position = start
        while at < stop:
            code, at = decode(data, at)
            spelling = spelling_of[np.uint64(code)]
            if spelling >= 0:
                position, after_space = append(new_data, position, end, spelling, after_space)
                continue
            for part in range(spelling_offsets[~spelling], spelling_offsets[~spelling + 1]):
                position, after_space = append(new_data, position, end, spellings[part], after_space)
        if not len(new_data):
            new_offsets[row + 1] = max(position - after_space, 0)


def append(data: Array, position: int, end: int, byte: int, after_space: bool) -> tuple[int, bool]:
    """Append a byte. A second space is written too, and then written over, so that no branch depends on the text."""
    if position < end:
        data[np.uint64(position)] = byte
    return position + 1 - (after_space & (byte == SPACE)), byte == SPACE


def find_first_bytes(
    first: int, last: int, offsets: Array, data: Array, class_of: Array, classes: int, positions: Array
) -> None:
    """Kernel: find where each class of byte first occurs in each string, or -1."""
    for row in range(first, last):
        for kind in range(classes):
            positions[row * classes + kind] = -1
        for at in range(offsets[row + 1] - 1, offsets[row] - 1, -1):
            positions[row * classes + class_of[data[at]]] = at - offsets[row]


def common_prefix(left: Array, left_start: int, left_stop: int, right: Array, right_start: int, right_stop: int) -> int:
    length, limit = 0, min(left_stop - left_start, right_stop - right_start)
    while length < limit and left[np.uint64(left_start + length)] == right[np.uint64(right_start + length)]:
        length += 1
    return length


def common_prefixes(
    first: int, last: int, offsets: Array, data: Array, left: Array, right: Array, lengths: Array
) -> None:
    """Kernel: count the bytes that each pair of strings starts with in common."""
    for pair in range(first, last):
        x, y = left[pair], right[pair]
        lengths[pair] = common_prefix(data, offsets[x], offsets[x + 1], data, offsets[y], offsets[y + 1])
