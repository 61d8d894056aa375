"""Strings in the order of their bytes."""

import numpy as np

from gpumatch_kernels.primitives import Array
from gpumatch_kernels.text import TextBuffers

CHUNK = 7
SIZE_BITS = 4
GOES_ON = CHUNK + 1


def pack_chunks(first: int, last: int, text: TextBuffers, rows: Array, depth: int, chunks: Array) -> None:
    """Kernel: pack each row's CHUNK bytes from `depth` on into a number that sorts as they do.

    Its lowest SIZE_BITS bits say how many of those bytes the string has, or are GOES_ON if more follow.
    """
    for item in range(first, last):
        start = text.offsets[rows[item]] + depth
        size, chunk = text.offsets[rows[item] + 1] - start, np.int64(0)
        for at in range(CHUNK):
            chunk <<= 8
            if at < size:
                chunk |= np.int64(text.data[start + at])
        chunks[item] = chunk << SIZE_BITS | min(size, GOES_ON)
