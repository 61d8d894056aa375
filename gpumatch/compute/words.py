"""Names split into words."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import lengths_of
from gpumatch.compute.text import STRING, Text, as_strings
from gpumatch_kernels.primitives import Array


@dataclass(frozen=True)
class Words:
    """The words lie end to end with no spaces, so any run of them is one span of bytes."""

    offsets: Array
    """Where each name's words start among `text`."""
    text: Text

    @staticmethod
    def of(names: Any) -> "Words":
        """From names with one space between words. An empty name has one empty word."""
        lists = pc.ascii_split_whitespace(as_strings(names))
        return Words(lists.offsets.to_numpy().astype(np.int64), Text.of(lists.values))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def counts(self) -> Array:
        return lengths_of(self.offsets)

    @cached_property
    def owners(self) -> Array:
        """The name that each word is in."""
        return np.repeat(np.arange(len(self)), self.counts)

    @cached_property
    def places(self) -> Array:
        """Each word's position in its name."""
        places: Array = np.arange(len(self.text)) - self.offsets[self.owners]
        return places

    @cached_property
    def joined(self) -> Text:
        """Each name without its spaces."""
        return Text(self.text.offsets[self.offsets], self.text.data)

    def runs(self, length: int) -> Array:
        """The first word of every run of `length` words within a name."""
        return np.flatnonzero(self.places + length <= self.counts[self.owners])

    def any(self, marked: Array) -> Array:
        """Which names have a marked word."""
        return np.bincount(self.owners[marked], minlength=len(self)) > 0


def join_words(offsets: Array, words: pa.Array) -> pa.Array:
    """Each run of words as one string, with spaces."""
    return pc.binary_join(pa.LargeListArray.from_arrays(offsets, words), pa.scalar(" ", STRING))
