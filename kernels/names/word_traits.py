"""What is known of each word of a name before it is compared with another."""

from typing import NamedTuple

import numpy as np

from gpumatch_kernels.names.normalizing import LETTER_O, A, E, H, S, U, Z, is_digit
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.table import IndexBuffers, find_key
from gpumatch_kernels.words import WordBuffers

# The kinds of word. `data/word_kinds.txt` explains those that it lists.
PLAIN, GENERIC, FILLER, LIGHT, CONTRAST, LETTER, NUMBER, IDEOGRAPH = range(8)
FIRST_WIDE_BYTE = 0xE3
"""Chinese and Japanese characters start with this byte or a higher one. Each is a word, and is equal or not."""
MOST_WORDS = 47
"""In a name of more words, the last of these stands for all the rest."""
C, F, LETTER_I, J, K, P, Q, V, W, Y = b"CFIJKPQVWY"


class WordTraits(NamedTuple):
    """Each array has a value for each word of some names."""

    counts: Array
    """How often the word occurs in the register."""
    kinds: Array
    sizes: Array
    """In characters."""
    sounds: Array
    """A hash that is the same for the usual transliterations of a word."""
    consonants: Array
    """The same hash without the vowels."""
    bigrams: Array
    """A bit for each pair of neighbouring letters."""


class ComparedNames(NamedTuple):
    """Names as the comparison reads them. The other arrays have a value for each name."""

    words: WordBuffers
    traits: WordTraits
    forms: Array
    asides: Array
    sizes: Array
    spellings: Array
    """A hash of the name as it was written, but for case, accents and punctuation."""


class NamePairs(NamedTuple):
    """Pairs of a left name and a right one, which is in the register."""

    left: Array
    right: Array
    register_size: int
    left_is_counted: int
    """1 if the left names are in the register too. Their own words are then taken off the counts."""


def is_vowel(letter: int) -> bool:
    return (letter == A) | (letter == E) | (letter == LETTER_I) | (letter == LETTER_O) | (letter == U) | (letter == Y)


def sound_of(letter: int, following: int) -> int:
    """Return one letter for each set that transliterations mix up: YURIY and IURII, GAZPROM and GASPROM."""
    if letter in (Y, J):
        return LETTER_I
    if letter == P and following == H:
        return F
    if letter == Q or (letter == C and following != H):
        return K
    if letter == LETTER_O and following == U:
        return U
    return V if letter == W else S if letter == Z else letter


def describe_words(
    first: int, last: int, words: WordBuffers, listed: IndexBuffers, kinds: Array, out: WordTraits
) -> None:
    """Kernel: fill in each word's traits, but for its count. `kinds` ends with the kind of an unlisted word."""
    for word in range(first, last):
        start, stop = words.bounds[word], words.bounds[word + 1]
        size = sound = consonants = bigrams = before = 0
        for at in range(start, stop):
            letter: int = np.int64(words.data[np.uint64(at)])  # type: ignore[assignment]
            size += letter & 0xC0 != 0x80
            heard = sound_of(letter, words.data[np.uint64(at + 1)] if at + 1 < stop else 0)
            if heard != before and not (heard == H and before in (K, F)):
                sound = (sound * 131 + heard) & 0x7FFFFFFF
                if not is_vowel(heard):
                    consonants = (consonants * 131 + heard) & 0x7FFFFFFF
            bigrams |= 1 << ((before * 29 + heard) * 0x9E3779B1 >> 16) % 63
            before = heard
        kind = kinds[find_key(listed, words.data, start, stop)]
        if size and is_digit(words.data[start]):
            kind = NUMBER
        elif stop - start == 1 and kind == PLAIN:
            kind = LETTER
        elif size == 1 and words.data[start] >= FIRST_WIDE_BYTE and kind == PLAIN:
            kind = IDEOGRAPH
        out.kinds[word], out.sizes[word] = kind, size
        out.sounds[word], out.consonants[word], out.bigrams[word] = sound, consonants, bigrams
