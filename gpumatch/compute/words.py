"""Names split into words."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import lengths_of, offsets_of, spread
from gpumatch.compute.text import STRING, Text
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.words import WordBuffers, count_words, split_words


@dataclass(frozen=True)
class Words:
    """The words lie end to end with no spaces, so any run of them is one span of bytes."""

    offsets: Array
    """Where each name's words start among `text`."""
    text: Text

    @staticmethod
    def of(names: Any) -> "Words":
        """Split names that have one space between words. Text stays on its device. An empty name has one word."""
        text = names if isinstance(names, Text) else Text.of(names)
        device, xp = text.device, text.device.xp
        counts = xp.empty(len(text), np.int64)
        device.launch(count_words, len(text), text.buffers, counts, grain=1 << 14)
        offsets = offsets_of(counts)
        total = int(offsets[-1])
        spaces = total - len(text)
        words = Words(offsets, Text(xp.zeros(total + 1, np.int64), xp.empty(len(text.data) - spaces, np.uint8), device))
        device.launch(split_words, len(text), text.buffers, words.buffers, grain=1 << 14)
        return words

    @property
    def buffers(self) -> WordBuffers:
        """The words as a kernel's argument."""
        return WordBuffers(self.offsets, self.text.offsets, self.text.data)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def counts(self) -> Array:
        return lengths_of(self.offsets)

    @cached_property
    def owners(self) -> Array:
        """The name that each word is in."""
        return spread(self.counts)[0]

    @cached_property
    def places(self) -> Array:
        """Each word's position in its name."""
        places: Array = np.arange(len(self.text), like=self.offsets) - self.offsets[self.owners]
        return places

    @cached_property
    def joined(self) -> Text:
        """Each name without its spaces."""
        return Text(self.text.offsets[self.offsets], self.text.data, self.text.device)

    def runs(self, length: int) -> Array:
        """Return the first word of every run of `length` words within a name."""
        return np.flatnonzero(self.places + length <= self.counts[self.owners])

    def any(self, marked: Array) -> Array:
        """Mark the names that have a marked word."""
        return np.bincount(self.owners[marked], minlength=len(self)) > 0


def join_words(offsets: Array, words: pa.Array) -> pa.Array:
    """Return each run of words as one string, with spaces."""
    return pc.binary_join(pa.LargeListArray.from_arrays(offsets, words), pa.scalar(" ", STRING))
