"""Lines split into tokens, on a device."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gpumatch.compute.arrays import offsets_of, spread
from gpumatch.compute.text import Text
from gpumatch_kernels.merchants.reading.describing import describe_tokens
from gpumatch_kernels.merchants.reading.splitting import split_lines
from gpumatch_kernels.merchants.reading.tokens import (
    FIRST,
    MOST_TOKENS,
    PADDING,
    STEP,
    LearnedBuffers,
    TokenBuffers,
    VocabularyBuffers,
)
from gpumatch_kernels.primitives import Array

LINES_AT_ONCE = {"cpu": 1 << 12, "gpu": 1 << 18}
"""A line's tokens take some 3 KB. On the CPU, so many lines stay in its cache."""
GRAIN = 512


@dataclass(frozen=True)
class SplitLines:
    lines: Text
    buffers: TokenBuffers

    @staticmethod
    def of(lines: Text, vocabulary: VocabularyBuffers, learned: LearnedBuffers) -> "SplitLines":
        """Split and describe some lines."""
        device, xp = lines.device, lines.device.xp
        offsets = offsets_of(np.minimum(lines.sizes() // 2 + 2, MOST_TOKENS) * STEP + 2 * PADDING)
        cells, stops = xp.empty(int(offsets[-1]), np.int32), xp.empty(len(lines), np.int64)
        buffers = TokenBuffers(offsets, cells, stops, xp.empty(len(lines.data), np.uint8))
        device.launch(split_lines, len(lines), lines.buffers, vocabulary, learned, buffers, grain=GRAIN)
        device.launch(describe_tokens, len(lines), lines.buffers, vocabulary, buffers, grain=GRAIN)
        return SplitLines(lines, buffers)

    def positions(self) -> tuple[Array, Array]:
        """Return each token's line, and where its cells start."""
        line, place = spread((self.buffers.stops - FIRST) // STEP)
        return line, self.buffers.offsets[line] + FIRST + place * STEP


def in_batches(lines: Text) -> Iterator[Text]:
    """Yield the lines in as many batches as it takes to keep their tokens small. No lines make one batch."""
    size = LINES_AT_ONCE[lines.device.name]
    for first in range(0, max(len(lines), 1), size):
        yield lines if len(lines) <= size else slice_of(lines, first, first + size)


def slice_of(text: Text, first: int, stop: int) -> Text:
    """Return the strings from `first` up to `stop`, without copying them."""
    offsets = text.offsets[first : stop + 1]
    start, end = int(offsets[0]), int(offsets[-1])
    return Text(offsets - start, text.data[start:end], text.device)
