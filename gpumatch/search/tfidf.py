"""Character trigram TF-IDF, in three steps that suit partitions: count, merge the counts, weigh.

A name is padded with a space at each end. A trigram weighs its count times `1 + ln((1 + N) / (1 + n))`, where `n` of
the `N` distinct names on both sides hold it.
"""

from dataclasses import dataclass

import numpy as np

from gpumatch.compute.arrays import count_values, offsets_of, take_or
from gpumatch.compute.device import Device
from gpumatch.compute.records import Columns
from gpumatch.compute.text import Text
from gpumatch.search.vectors import Vectors, number_rarest_first
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.search.ngrams import REPEAT, weigh_ngrams, write_ngrams

IDF_STEPS = 1 << 14
"""IDFs are whole numbers of these steps."""


@dataclass(frozen=True, eq=False)
class Vocabulary(Columns):
    """In how many of some distinct names each n-gram occurs, in the order of the codes."""

    codes: Array
    frequencies: Array


@dataclass(frozen=True)
class Ngrams:
    """The n-grams of some strings, before they are weighed."""

    device: Device
    offsets: Array
    ngrams: Array
    """Positions in `codes`."""
    kinds: Array
    """How many different n-grams each string has."""
    codes: Array
    """Distinct and sorted."""

    @staticmethod
    def of(text: Text) -> "Ngrams":
        """Return the trigrams of some text."""
        device, xp = text.device, text.device.xp
        offsets = offsets_of(text.lengths())
        codes, kinds = xp.empty(int(offsets[-1]), np.int64), xp.empty(len(text), np.int64)
        device.launch(write_ngrams, len(text), text.offsets, text.data, offsets, codes, kinds, grain=256)
        distinct, ngrams = device.factorize(codes)
        return Ngrams(device, offsets, ngrams, kinds, distinct)

    def vocabulary(self) -> Vocabulary:
        """Return in how many of the strings each n-gram occurs."""
        first = int(len(self.codes) and self.codes[0] == REPEAT)  # it sorts before every n-gram
        frequencies = count_values(self.ngrams, len(self.codes))
        return Vocabulary(self.codes[first:], frequencies[first:], device=self.device)

    def weigh(self, vocabulary: Vocabulary, names: int) -> Vectors:
        """Return unit TF-IDF vectors. The vocabulary is of so many names, and has every n-gram of these."""
        device, xp = self.device, self.device.xp
        vocabulary = vocabulary.to(device)
        numbers, first_common = number_rarest_first(vocabulary.frequencies, names)
        found = np.searchsorted(vocabulary.codes, self.codes, side="right") - 1  # REPEAT sorts first, and gets -1
        features = take_or(numbers, found, REPEAT)
        frequencies = take_or(vocabulary.frequencies, found, 0)
        idfs = np.rint((np.log((1 + names) / (1 + frequencies)) + 1) * IDF_STEPS).astype(np.int64)

        offsets = offsets_of(self.kinds)
        entries = xp.empty(int(offsets[-1]), np.int64)
        device.launch(
            weigh_ngrams, len(self.kinds), self.offsets, self.ngrams, features, idfs, offsets, entries, grain=256
        )
        return Vectors(device, offsets, entries, first_common)
