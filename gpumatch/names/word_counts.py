"""How often words occur. They are counted by hash, so that the table is small enough to give to every worker."""

from dataclasses import dataclass

import numpy as np

from gpumatch.compute.records import Columns
from gpumatch.compute.string_index import hash_strings
from gpumatch.compute.text import Text
from gpumatch.compute.words import Words
from gpumatch_kernels.primitives import Array


def word_slots(words: Words, slots: int) -> Array:
    """Return the slot in which each word is counted."""
    return hash_strings(words.text) % slots


def count_slots(words: Words, slots: int) -> Array:
    """Return how many of the words fall in each slot. The counts of several partitions add up."""
    return np.bincount(word_slots(words, slots), minlength=slots)


@dataclass(frozen=True, eq=False)
class SlotCounts(Columns):
    """How many words fall in each slot."""

    count: Array

    @staticmethod
    def of(names: Text, slots: int) -> "SlotCounts":
        return SlotCounts(count_slots(Words.of(names), slots).astype(np.int32), device=names.device)


def slots_for(names: int) -> int:
    """Return how many slots keep most of the words of so many names apart."""
    return 1 << min(max(names.bit_length() + 6, 12), 22)


@dataclass(frozen=True)
class RegisterWords:
    """How often a register's names use each word."""

    size: int
    """How many distinct names it has."""
    slots: SlotCounts

    def counts_of(self, words: Words) -> Array:
        """Return the count of each word, on the words' device."""
        counts: Array = self.slots.to(words.text.device).count[word_slots(words, len(self.slots))]
        return counts
