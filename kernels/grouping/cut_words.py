"""What the last word of a name may have been before a field cut it."""

from typing import NamedTuple

from gpumatch_kernels.grouping.facts import (
    COINED,
    CONTINUES_PLACE,
    CUT_PLACE,
    DIGIT,
    IS_CUT,
    MARKS,
    TOWN,
    TRADE,
    NameBuffers,
)
from gpumatch_kernels.grouping.spellings import count_sorted
from gpumatch_kernels.merchants.lexicon import LONGEST_PLACE, NOT_ENGLISH
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.text import TextBuffers

SHORTEST_FRAGMENT = 4
"""So many letters must be left of a word, or one fewer of a place's later word."""


class WholeWords(NamedTuple):
    """Three lists of words, each in sorted order. A fragment is taken for a word of the first list that fits it."""

    often_cut: TextBuffers
    english: TextBuffers
    places: TextBuffers


def starting_with(listed: TextBuffers, data: Array, start: int, stop: int) -> tuple[int, int]:
    """Return the range of the sorted words that start with some letters and go on after them."""
    return count_sorted(listed, data, start, stop, False), count_sorted(listed, data, start, stop, True)


def mark_cut_places(first: int, last: int, names: NameBuffers, whole: WholeWords) -> None:
    """Kernel: give the kinds of a town to a cut name's last words if they start a place, as BIRMING and SAN ANT do."""
    words, facts = names.words, names.of_word
    for name in range(first, last):
        stop = words.offsets[name + 1]
        is_cut, last_kinds = names.of_name.flags[name] & IS_CUT, facts.kinds[stop - 1]
        if not is_cut or last_kinds & (TOWN | TRADE | DIGIT) or facts.band[stop - 1] < NOT_ENGLISH - 1:
            continue
        for word in range(max(stop - LONGEST_PLACE, words.offsets[name] + 1), stop):
            start, end, is_alone = words.bounds[word], words.bounds[stop], word == stop - 1
            if words.bounds[stop] - words.bounds[stop - 1] < SHORTEST_FRAGMENT - (not is_alone):
                break
            low, high = starting_with(whole.places, words.data, start, end)
            english_low, english_high = starting_with(whole.english, words.data, start, end)
            if low < high and (not is_alone or (last_kinds & COINED and english_low == english_high)):
                for part in range(word, stop):
                    facts.kinds[part] = facts.kinds[part] & MARKS | TOWN | CONTINUES_PLACE * (part > word)
                    facts.band[part] = NOT_ENGLISH
                facts.kinds[stop - 1] |= CUT_PLACE * is_alone
                break
