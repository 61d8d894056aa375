"""Character trigram TF-IDF, in three steps that suit partitions: count, merge the counts, weigh."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpumatch.compute.arrays import count_values, offsets_of, starts_run
from gpumatch.compute.device import Device
from gpumatch.compute.text import Text
from gpumatch.search.vectors import Vectors, number_rarest_first
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.search.ngrams import REPEAT, weigh_ngrams, write_ngrams

IDF_STEPS = 1 << 14
"""IDFs are whole numbers of these steps."""


@dataclass(frozen=True)
class Vocabulary:
    """In how many of some distinct names each n-gram occurs."""

    codes: Array
    """Sorted."""
    frequencies: Array
    names: int

    @staticmethod
    def merge(parts: Sequence["Vocabulary"]) -> "Vocabulary":
        if len(parts) == 1:
            return parts[0]
        codes = np.concatenate([part.codes for part in parts])
        order = np.argsort(codes, kind="stable")
        starts = np.flatnonzero(starts_run(codes[order]))
        frequencies = np.add.reduceat(np.concatenate([part.frequencies for part in parts])[order], starts)
        return Vocabulary(codes[order[starts]], frequencies, sum(part.names for part in parts))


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
    """On the host."""

    @staticmethod
    def of(text: Text, blocks: Array | None = None) -> "Ngrams":
        """Strings in different `blocks`, which are 63-bit hashes, share no n-gram."""
        device, xp = text.device, text.device.xp
        offsets = offsets_of(text.lengths())
        salts = xp.zeros(len(text), np.int64) if blocks is None else xp.asarray(blocks)
        codes, kinds = xp.empty(int(offsets[-1]), np.int64), xp.empty(len(text), np.int64)
        device.launch(write_ngrams, len(text), text.offsets, text.data, salts, offsets, codes, kinds, grain=256)
        distinct, ngrams = device.factorize(codes)
        return Ngrams(device, offsets, ngrams, kinds, device.to_host(distinct))

    @cached_property
    def _order(self) -> Array:
        return np.argsort(self.codes)

    def vocabulary(self) -> Vocabulary:
        frequencies = self.device.to_host(count_values(self.ngrams, len(self.codes)))
        order = self._order[self.codes[self._order] != REPEAT]
        return Vocabulary(self.codes[order], frequencies[order], len(self.kinds))

    def weigh(self, vocabulary: Vocabulary) -> Vectors:
        """N-grams that the vocabulary lacks weigh as much as the rarest could, so they count in the norm."""
        device, xp = self.device, self.device.xp
        numbers, first_common = number_rarest_first(vocabulary.frequencies, vocabulary.names)
        at = np.empty(len(self.codes), np.int64)
        at[self._order] = np.searchsorted(vocabulary.codes, self.codes[self._order])
        seen = np.append(vocabulary.codes, REPEAT - 1)[at] == self.codes
        # Unseen n-grams are numbered after the rest, and so match nothing that the vocabulary was counted on.
        features = np.where(seen, np.append(numbers, 0)[at], len(numbers) + np.arange(len(at))).astype(np.int32)
        features[self.codes == REPEAT] = REPEAT
        frequencies = np.append(vocabulary.frequencies, 0)[at] * seen
        idfs = np.rint((np.log((1 + vocabulary.names) / (1 + frequencies)) + 1) * IDF_STEPS).astype(np.int64)

        offsets = offsets_of(self.kinds)
        entries = xp.empty(int(offsets[-1]), np.int64)
        by_ngram = xp.asarray(features), xp.asarray(idfs)
        device.launch(weigh_ngrams, len(self.kinds), self.offsets, self.ngrams, *by_ngram, offsets, entries, grain=256)
        return Vectors(device, offsets, entries, first_common)
