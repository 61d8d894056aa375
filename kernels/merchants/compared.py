"""Names as they are compared, without the words that come and go."""

import numpy as np

from gpumatch_kernels.primitives import Array
from gpumatch_kernels.table import IndexBuffers, find_key
from gpumatch_kernels.text import SPACE, TextBuffers, copy_bytes

THE, AND, OF, S, STN = (int.from_bytes(word) for word in (b"THE", b"AND", b"OF", b"S", b"STN"))
A = ord("A")
STARTS_GLUED_WORD = sum(1 << (letter - A) for letter in b"BCDFGHJKLNPQSTVWX")
"""The letters that show THE before them to be a word of its own: THEBOOKSHOP, but not THEATRE or THERMOS."""


def packed(data: Array, start: int, stop: int) -> int:
    """Return a short word's bytes as one number, or -1 for a word of more than seven."""
    number = 0
    for at in range(start, min(stop, start + 7)):
        number = number << 8 | np.int64(data[np.uint64(at)])  # type: ignore[assignment]
    return number if stop - start < 8 else -1


def word_stop(data: Array, start: int, end: int) -> int:
    """Return where the word that begins at `start` stops."""
    while start < end and data[np.uint64(start)] != SPACE:
        start += 1
    return start


def write_compared(
    first: int, last: int, names: TextBuffers, short: IndexBuffers, in_full: TextBuffers, written: TextBuffers
) -> None:
    """Kernel: copy folded names without a leading THE or any later AND, and join a lone S to the word before it.

    A first word that is in `short` is spelled out. With no room in `written`, only put each name's size after it there.
    """
    data, has_room = names.data, len(written.data) > 0
    for row in range(first, last):
        start, end = names.offsets[row], names.offsets[row + 1]
        origin = written.offsets[row] if has_room else 0
        position, may_own = origin, False
        while start < end:
            stop = word_stop(data, start, end)
            word, after, source = packed(data, start, stop), stop + 1, data
            is_dropped = word == AND and position > origin
            if start == names.offsets[row]:
                is_dropped = word == THE and stop < end
                if stop - start >= 6 and packed(data, start, start + 3) == THE and A <= data[start + 3] < A + 26:
                    start += 3 * (STARTS_GLUED_WORD >> (np.int64(data[start + 3]) - A) & 1)
            entry = find_key(short, data, start, stop) if position == origin and stop < end else -1
            if entry >= 0:
                source, start, stop = in_full.data, in_full.offsets[entry], in_full.offsets[entry + 1]
            if not is_dropped:
                # Some publishers blank apostrophes, but ASSOCIATION OF S is cut, and S/S is a service station.
                following = packed(data, after, word_stop(data, after, end)) if word == S else 0
                has_space = position > origin and not (word == S and may_own and following not in (S, STN))
                if has_room:
                    if has_space:
                        written.data[position] = SPACE
                    copy_bytes(source, start, stop, written.data, position + has_space)
                position += has_space + stop - start
                may_own = stop - start > 1 and word != OF
            start = after
        if not has_room:
            written.offsets[row + 1] = position
