"""Finding the words of names in an index, where they lie."""

from typing import NamedTuple

import numpy as np

from gpumatch.compute.arrays import spread
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.words import Words
from gpumatch_kernels.primitives import Array


class Runs(NamedTuple):
    """Runs of words, and the entry of an index that each spells."""

    first: Array
    stop: Array
    entry: Array

    @staticmethod
    def found(first: Array, stop: Array, entry: Array) -> "Runs":
        """Without those whose entry is -1."""
        return Runs(first, stop, entry).where((entry >= 0).nonzero()[0])

    def where(self, kept: Array) -> "Runs":
        return Runs(*(column[kept] for column in self))

    @staticmethod
    def join(*parts: "Runs") -> "Runs":
        return Runs(*map(np.concatenate, zip(*parts, strict=True)))


def find_words(index: StringIndex, words: Words) -> Array:
    """Each word's entry, or -1."""
    return index.find_spans(words.text.data, words.text.offsets[:-1], words.text.offsets[1:])


def find_runs(index: StringIndex, words: Words, shortest: int, longest: int) -> Runs:
    """Every run of so many words within a name that, without its spaces, is in the index."""
    room = np.minimum(words.counts[words.owners] - words.places, longest)
    first, more = spread(np.maximum(room - (shortest - 1), 0))
    stop, bounds = first + more + shortest, words.text.offsets
    return Runs.found(first, stop, index.find_spans(words.text.data, bounds[first], bounds[stop]))
