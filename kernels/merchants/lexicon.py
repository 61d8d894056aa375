"""What the word lists say of each word of a name."""

from typing import NamedTuple

import numpy as np

from gpumatch_kernels.primitives import Array
from gpumatch_kernels.table import IndexBuffers, find_key
from gpumatch_kernels.words import WordBuffers

LONGEST_PLACE = 3
"""In words."""
NOT_ENGLISH = 5
"""The band after the rarest English words'."""
TOWN, REGION = 1, 2
ZERO, NINE = b"09"


class LexiconBuffers(NamedTuple):
    """Every list's words are in one index. Each array has a value for each entry, and a last one for entry -1."""

    words: IndexBuffers
    band: Array
    trade: Array
    expansion: Array
    in_full: Array
    """The entry of the word once it is spelled out."""
    place: Array
    """TOWN and REGION, as bits."""
    is_person: Array
    is_filler: Array
    is_connective: Array


class WordMeanings(NamedTuple):
    """Each array has a value for each word of some names."""

    band: Array
    """From 1 for the commonest English words up to NOT_ENGLISH."""
    trade: Array
    """What the word says that a business does, or -1."""
    expansion: Array
    """Which of the lexicon's expansions the word is short for, or -1."""
    is_person: Array
    is_filler: Array
    is_connective: Array
    has_digit: Array
    is_region: Array
    is_place: Array
    """A trade is no place, though there are towns called Cars and Bar."""
    continues_place: Array
    """Marks ROSA in SANTA ROSA."""
    is_incidental: Array
    """The word says where or how one paid, not whom."""
    is_coined: Array
    """The word is in no list, as invented names are."""


def has_digit(data: Array, start: int, stop: int) -> bool:
    digits = 0
    for at in range(start, stop):
        digits += ZERO <= data[np.uint64(at)] <= NINE
    return digits > 0


def look_up_words(first: int, last: int, names: WordBuffers, lexicon: LexiconBuffers, meanings: WordMeanings) -> None:
    """Kernel: fill in the meanings of each name's words. The marks of places must start out false."""
    for name in range(first, last):
        name_stop = names.offsets[name + 1]
        for word in range(names.offsets[name], name_stop):
            start, entry = names.bounds[word], -1
            # The word itself is looked up last, so that its entry is the one that remains.
            for stop in range(min(word + LONGEST_PLACE, name_stop), word, -1):
                entry = find_key(lexicon.words, names.data, start, names.bounds[stop])
                if lexicon.place[entry]:
                    for part in range(word, stop):
                        meanings.is_place[part] = True
                        meanings.is_region[part] |= lexicon.place[entry] & REGION > 0
                        meanings.continues_place[part] |= part > word
            band, trade = lexicon.band[lexicon.in_full[entry]], lexicon.trade[lexicon.in_full[entry]]
            meanings.band[word], meanings.trade[word] = band, trade
            meanings.expansion[word] = lexicon.expansion[entry]
            meanings.is_person[word] = lexicon.is_person[entry]
            meanings.is_filler[word] = lexicon.is_filler[entry]
            meanings.is_connective[word] = lexicon.is_connective[entry]
            meanings.has_digit[word] = has_digit(names.data, start, names.bounds[word + 1])
            meanings.is_place[word] &= trade < 0
            is_incidental = meanings.is_place[word] or lexicon.is_filler[entry] or meanings.has_digit[word]
            is_listed = band < NOT_ENGLISH or trade >= 0 or lexicon.expansion[entry] >= 0 or lexicon.is_person[entry]
            meanings.is_incidental[word] = is_incidental
            meanings.is_coined[word] = not (is_listed or is_incidental)
