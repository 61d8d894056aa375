"""How one word can stand for another that is spelt differently, and what share of its weight that costs."""

from typing import NamedTuple

import numpy as np

from gpumatch_kernels.distances import osa_distance
from gpumatch_kernels.names.normalizing import LETTER_O, A, E, S
from gpumatch_kernels.names.word_traits import CONTRAST, GENERIC, LETTER, LIGHT, NUMBER, WordTraits, Y, is_vowel
from gpumatch_kernels.primitives import Array, count_bits
from gpumatch_kernels.text import common_prefix

# The kinds of link between words, from the surest to none.
SAME, GLUED, PLURAL, SOUNDS_ALIKE, CUT_OFF, MISSPELT, ACRONYM, SHORTENED, INITIAL, AKIN, MISSING = range(11)
WHOLE, AKIN_COST = 100, 60
"""Costs are in percent of a word's weight."""
LONGEST_WORD = 32
"""Longer words are equal or not."""
IN_USE = 5
"""A word that so many names have is not taken for a slip."""


class Word(NamedTuple):
    """A word's position among the traits, and the span of its bytes."""

    number: int
    start: int
    stop: int


def is_contraction(data: Array, short: Word, long: Word) -> bool:
    """Tell whether a word is a longer one without its vowels and more: MGMT and RPR are, ESS for EXPRESS is not."""
    at, skipped = short.start + 1, 0
    for position in range(long.start + 1, long.stop):
        if at < short.stop and data[at] == data[position]:
            if is_vowel(data[at]) and at > short.start + 1:
                return False
            at += 1
        elif at == short.start + 1:
            skipped += not is_vowel(data[position])
    return at == short.stop and skipped < 2


def slip_cost(data: Array, traits: WordTraits, short: Word, long: Word, shared: int) -> int:
    """Return what it costs to take one word for a misspelling of another that is not shorter, or WHOLE if it is none.

    The words start with `shared` bytes in common.
    """
    size, long_size, last_letter = traits.sizes[short.number], traits.sizes[long.number], data[long.stop - 1]
    if size < 3 or long_size - size > 3 or not (shared or data[short.stop - 1] == last_letter):
        return WHOLE
    if size > 5 and count_bits(np.uint64(traits.bigrams[short.number] & traits.bigrams[long.number])) < 3:
        return WHOLE
    edits, after = osa_distance(data, short.start, short.stop, data, long.start, long.stop), shared + 1
    is_swap = edits == 1 and short.start + after < short.stop and data[short.start + after] != data[long.start + after]
    is_replaced = size == long_size and not is_swap
    # MARK and MARY, MARIA and MARIO, and INDIA and INDIANA where both are in use, are no slips for each other.
    is_another = size < 4 + is_replaced or (size < 8 and shared >= long_size - 1 and last_letter in (A, LETTER_O))
    if not is_another and min(traits.counts[short.number], traits.counts[long.number]) < IN_USE:
        if edits <= 1 + (size > 7) and (shared or size > 5):
            return (120 if is_replaced else 90) * edits // long_size  # type: ignore[no-any-return]
        if edits == 2 and size > 5 and shared and traits.consonants[short.number] == traits.consonants[long.number]:
            return 20
    return AKIN_COST if 3 * edits <= long_size else WHOLE


def relate(data: Array, traits: WordTraits, short: Word, long: Word, may_be_cut: bool) -> tuple[int, int]:
    """Return the link and the cost between two unequal words, of which the first is not the longer."""
    kind, long_kind = traits.kinds[short.number], traits.kinds[long.number]
    is_opposed = kind == CONTRAST and long_kind == CONTRAST
    if kind == NUMBER or long_kind == NUMBER or is_opposed or long.stop - long.start > LONGEST_WORD:
        return MISSING, WHOLE
    size, short_bytes = traits.sizes[short.number], short.stop - short.start
    extra = traits.sizes[long.number] - size
    shared = common_prefix(data, short.start, short.stop, data, long.start, long.stop)
    is_prefix = shared == short_bytes
    if size > 2 and data[long.stop - 1] == S:
        is_es = extra == 2 and data[long.stop - 2] == E
        is_ies = is_es and shared == short_bytes - 1 and data[short.stop - 1] == Y
        if is_ies or (is_prefix and (extra == 1 or is_es)):
            return PLURAL, 5
    if size > 3 and traits.sounds[short.number] == traits.sounds[long.number]:
        return SOUNDS_ALIKE, 8
    if is_prefix and kind == GENERIC and long_kind == GENERIC:
        return AKIN, AKIN_COST
    if is_prefix and may_be_cut and size + extra > 3:
        return CUT_OFF, 10
    if is_prefix and (extra > 2 or kind == LETTER):
        # TECH is short for something, but GAZPROM is a word of its own beside GAZPROMBANK.
        return (INITIAL, 45) if size < 3 else (SHORTENED, 25 if size < 6 else 45)
    cost = slip_cost(data, traits, short, long, shared)
    if cost < AKIN_COST:
        return MISSPELT, cost
    if shared and size > 1 and extra > 0 and kind != LIGHT and is_contraction(data, short, long):
        return (INITIAL, 45) if size < 3 else (SHORTENED, 25)
    return (AKIN, AKIN_COST) if cost < WHOLE or (shared > 3 and 2 * shared > short_bytes) else (MISSING, WHOLE)
