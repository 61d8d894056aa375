"""How often words occur. They are counted by hash, so that the table is small enough to give to every worker."""

import numpy as np

from gpumatch.compute.string_index import hash_strings
from gpumatch.compute.words import Words
from gpumatch_kernels.primitives import Array


def word_slots(words: Words, slots: int) -> Array:
    """Return the slot in which each word is counted."""
    return hash_strings(words.text) % slots


def count_slots(words: Words, slots: int) -> Array:
    """Return how many of the words fall in each slot. The counts of several partitions add up."""
    return np.bincount(word_slots(words, slots), minlength=slots)
