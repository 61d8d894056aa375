"""Names as runs of words."""

from typing import NamedTuple

import numpy as np

from gpumatch_kernels.primitives import Array
from gpumatch_kernels.text import SPACE, TextBuffers


class WordBuffers(NamedTuple):
    """Name n has the words from `offsets[n]` up to `offsets[n + 1]`.

    Word w lies in `data` from `bounds[w]` up to `bounds[w + 1]`. There are no spaces, so a run of words is one span.
    """

    offsets: Array
    bounds: Array
    data: Array


def count_words(first: int, last: int, names: TextBuffers, counts: Array) -> None:
    """Kernel: count each name's words, which are one more than its spaces."""
    for name in range(first, last):
        count = 1
        for at in range(names.offsets[name], names.offsets[name + 1]):
            count += names.data[np.uint64(at)] == SPACE
        counts[name] = count


def split_words(first: int, last: int, names: TextBuffers, words: WordBuffers) -> None:
    """Kernel: copy each name without its spaces, and note where each of its words ends."""
    for name in range(first, last):
        word = words.offsets[name]
        spaces_before = word - name
        position = names.offsets[name] - spaces_before
        for at in range(names.offsets[name], names.offsets[name + 1]):
            byte = names.data[np.uint64(at)]
            if byte == SPACE:
                word += 1
                words.bounds[word] = position
            else:
                words.data[np.uint64(position)] = byte
                position += 1
        words.bounds[word + 1] = position
