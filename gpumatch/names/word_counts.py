"""How much words say: how often they occur, and of what kind they are.

They are counted by hash, so that the table is small enough to give to every worker.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa

from gpumatch.compute.device import CPU, Device
from gpumatch.compute.records import Columns
from gpumatch.compute.string_index import StringIndex, hash_strings
from gpumatch.compute.text import STRING, Text
from gpumatch.compute.words import Words
from gpumatch.names.normalizer import company_normalizer, list_lines, shipped_list
from gpumatch_kernels.names import word_traits
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.table import IndexBuffers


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


@cache
def word_kinds(device: Device) -> tuple[IndexBuffers, Array]:
    """Return the words of `data/word_kinds.txt`, and the kind of each with one more for a word that is not there."""
    lines = list_lines(shipped_list("word_kinds"))
    listed = [(word, getattr(word_traits, kind.upper())) for kind, words in lines for word in words.split(",")]
    words, kinds = zip(*listed, strict=True)
    index = StringIndex(company_normalizer()(Text.of(pa.array(words, STRING))).words).buffers
    return device.take_from(CPU, index), device.xp.asarray(np.array([*kinds, word_traits.PLAIN], np.int8))
