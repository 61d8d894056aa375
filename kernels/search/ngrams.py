"""Character trigrams of strings, and their TF-IDF weights."""

import math

import numpy as np

from gpumatch_kernels.primitives import Array
from gpumatch_kernels.search.entries import pack, sort_span
from gpumatch_kernels.text import SPACE, decode

CODE_POINT_BITS = 21
TWO_CHARACTERS = (1 << 2 * CODE_POINT_BITS) - 1
REPEAT = -1
"""Stands for the n-gram before it, so that counting codes counts each name once. It is also its own feature."""


def write_ngrams(
    first: int, last: int, offsets: Array, data: Array, ngram_offsets: Array, codes: Array, kinds: Array
) -> None:
    """Kernel: write each string's trigrams as sorted codes, one per character, and how many kinds there are.

    A string is padded with a space at each end, so the shortest has one too.
    """
    for row in range(first, last):
        start, stop = ngram_offsets[row], ngram_offsets[row + 1]
        kinds[row] = stop - start
        if start == stop:
            continue
        character, at = decode(data, offsets[row])
        window = (SPACE << CODE_POINT_BITS) | character
        for position in range(start, stop):
            character = SPACE
            if at < offsets[row + 1]:
                character, at = decode(data, at)
            window = ((window & TWO_CHARACTERS) << CODE_POINT_BITS) | character
            codes[position] = window
        sort_span(codes, start, stop)
        for position in range(stop - 1, start, -1):
            if codes[position] == codes[position - 1]:
                codes[position] = REPEAT
                kinds[row] -= 1


def weigh_ngrams(
    first: int,
    last: int,
    ngram_offsets: Array,
    ngrams: Array,
    features: Array,
    idfs: Array,
    offsets: Array,
    entries: Array,
) -> None:
    """Kernel: write unit TF-IDF rows. `features` and `idfs` are by n-gram."""
    for row in range(first, last):
        start, stop = ngram_offsets[row], ngram_offsets[row + 1]
        # IDFs are whole numbers, so the norm does not depend on how a device rounds or fuses.
        mass = weight = idf = 0
        for at in range(start, stop):
            if features[ngrams[at]] != REPEAT:
                weight, idf = 0, idfs[ngrams[at]]
            mass += idf * (2 * weight + idf)
            weight += idf

        position, count = offsets[row], 1
        for at in range(stop - 1, start - 1, -1):
            if features[ngrams[at]] == REPEAT:
                count += 1
                continue
            entries[position] = pack(features[ngrams[at]], count * idfs[ngrams[at]] / math.sqrt(np.float64(mass)))
            position, count = position + 1, 1
        sort_span(entries, offsets[row], offsets[row + 1])
