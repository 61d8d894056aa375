"""Families of names. A stem is a run of words that starts a name, and its family is the names that start with it."""

from typing import NamedTuple

from gpumatch_kernels.grouping.facts import HAS_NUMBER, TELLING, NameBuffers
from gpumatch_kernels.primitives import Array, atomic_add, atomic_max

LARGEST = (1 << 63) - 1
"""A maximum of LARGEST less some numbers finds their minimum, in memory that starts out as zeros."""


class FamilyColumns(NamedTuple):
    """Where each figure stands in a family's row. Zero means that no name has added to it."""

    names: int
    continuations: int
    """How many different words follow the stem."""
    alone: int
    """How many descriptors spell just the stem."""
    branches: int
    """How many names add only places, numbers or filler."""
    trading: int
    """How many names add a trade."""
    numbered: int
    highest_trade: int
    lowest_trade: int
    """LARGEST less the trade."""
    leader: int
    """LARGEST less the lowest rank."""
    whole: int
    """One more than the row of the name that is just the stem."""


FAMILY_WIDTH = len(FamilyColumns._fields)
FAMILY = FamilyColumns(*range(FAMILY_WIDTH))


class Families(NamedTuple):
    """For each word, the family of the stem that ends with it; and the families' rows of figures, end to end."""

    of_word: Array
    figures: Array


def count_families(first: int, last: int, names: NameBuffers, families: Families) -> None:
    """Kernel: add each name to the figures of each of its stems."""
    offsets, figures = names.words.offsets, families.figures
    for name in range(first, last):
        start, stop = offsets[name], offsets[name + 1]
        says_more, next_trade = False, -1
        for word in range(stop - 1, start - 1, -1):
            row = families.of_word[word] * FAMILY_WIDTH
            atomic_add(figures, row + FAMILY.names, 1)
            atomic_max(figures, row + FAMILY.leader, LARGEST - names.of_name.rank[name])
            if names.of_name.flags[name] & HAS_NUMBER:
                atomic_add(figures, row + FAMILY.numbered, 1)
            if word == stop - 1:
                figures[row + FAMILY.alone], figures[row + FAMILY.whole] = names.of_name.descriptors[name], name + 1
            else:
                # The names are sorted, so one that goes on in the same way comes just before.
                twin = offsets[max(name - 1, 0)] + word + 1 - start
                if twin >= start or families.of_word[twin] != families.of_word[word + 1]:
                    atomic_add(figures, row + FAMILY.continuations, 1)
                if not says_more:
                    atomic_add(figures, row + FAMILY.branches, 1)
            if next_trade >= 0:
                atomic_add(figures, row + FAMILY.trading, 1)
                atomic_max(figures, row + FAMILY.highest_trade, next_trade)
                atomic_max(figures, row + FAMILY.lowest_trade, LARGEST - next_trade)
            says_more |= names.of_word.kinds[word] & TELLING != 0
            if names.of_word.trade[word] >= 0:
                next_trade = names.of_word.trade[word]
