"""Writing out the parts of some lines."""

import numpy as np

from gpumatch_kernels.merchants.reading.parts import PartBuffers
from gpumatch_kernels.merchants.reading.splitting import is_lost_apostrophe
from gpumatch_kernels.merchants.reading.tokens import APOSTROPHE, BLANK
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.text import SPACE, TextBuffers, copy_bytes

QUOTE, SMALL_A, SMALL_Z = b"'az"


def write_parts(
    first: int, last: int, data: Array, classes: Array, parts: PartBuffers, additions: TextBuffers, texts: TextBuffers
) -> None:
    """Kernel: write each text in upper case with single spaces. With no room, only put its size after it in `texts`."""
    has_room = len(texts.data) > 0
    for text in range(first, last):
        span, addition = data[parts.starts[text] : parts.stops[text]], parts.additions[text]
        origin = texts.offsets[text] if has_room else 0
        position, needs_space = origin, False
        for at in range(len(span)):
            byte = np.int64(span[at])
            if classes[byte] == BLANK:
                needs_space = position > origin
                continue
            if has_room:
                is_quote = classes[byte] == APOSTROPHE or (at > 0 and is_lost_apostrophe(span, at, classes))
                texts.data[position] = SPACE
                texts.data[position + needs_space] = QUOTE if is_quote else byte - 32 * (SMALL_A <= byte <= SMALL_Z)
            position, needs_space = position + needs_space + 1, False
        if addition >= 0:
            start, stop = additions.offsets[addition], additions.offsets[addition + 1]
            if has_room:
                copy_bytes(additions.data, start, stop, texts.data, position)
            position += stop - start
        if not has_room:
            texts.offsets[text + 1] = position
