"""Splitting words that a web address or a payment service has glued together: HARROWBAKINGCOMPANY."""

import numpy as np

from gpumatch_kernels.grouping.facts import WordUseBuffers
from gpumatch_kernels.merchants.lexicon import NOT_ENGLISH, LexiconBuffers
from gpumatch_kernels.primitives import Array, local_array
from gpumatch_kernels.table import find_key

SHORTEST, LONGEST, LONGEST_PIECE = 8, 60, 16
POSITIONS = LONGEST + 1
# What a piece costs. The cheapest way to split a word has few pieces, and common ones.
SMALL_WORD, BUSINESS_WORD, COMMON_WORD, RARE_WORD, UNLISTED, NO_WORD = 9, 10, 12, 16, 24, 1000
A, Z, S = b"AZS"


def letter_bits(letters: str) -> int:
    """Return a bit for each of some capitals."""
    return sum(1 << (ord(letter) - A) for letter in letters)


def all_packed(words: str) -> tuple[int, ...]:
    """Return the number that `packed` gives for each of some short words."""
    return tuple(int.from_bytes(word.encode()) for word in words.split())


VOWELS = letter_bits("AEIOUY")


def is_among(byte: int, letters: int) -> bool:
    """Tell whether a byte is one of some capitals, which are given as a bit each."""
    return bool(A <= byte <= Z and letters >> (np.int64(byte) - A) & 1)


def cost_of(lexicon: LexiconBuffers, use: WordUseBuffers, data: Array, start: int, stop: int) -> int:
    """Return what some letters cost as one word, by the word lists or else by the corpus."""
    entry, size = find_key(lexicon.words, data, start, stop), stop - start
    band = lexicon.band[entry]
    if lexicon.is_connective[entry] and band == 1:
        return SMALL_WORD
    if size < 3:
        return RARE_WORD if band == 1 else NO_WORD
    if lexicon.trade[entry] >= 0 or (lexicon.is_filler[entry] and size > 3):
        return BUSINESS_WORD
    if band <= 2:
        return COMMON_WORD + int(band) - 1
    if size > 3 and (band < NOT_ENGLISH or lexicon.is_person[entry] or lexicon.place[entry]):
        return RARE_WORD
    entry = find_key(use.words, data, start, stop) if size > 5 else -1
    return RARE_WORD + 2 if entry >= 0 and use.follows[entry] > 3 else NO_WORD


def find_breaks(
    lexicon: LexiconBuffers, use: WordUseBuffers, data: Array, start: int, stop: int, fragment: int, is_handle: bool
) -> int:
    """Return a bit for each letter before which a space belongs, or 0 if the letters may well be one word.

    The last `fragment` letters may be the start of a word. A web address or an account's handle cannot hold spaces, so
    it takes less to split one.
    """
    size = stop - start
    costs, ends = local_array(POSITIONS, np.int32), local_array(POSITIONS, np.int32)
    costs[size], ends[size] = 0, size
    for at in range(size - 1, -1, -1):
        costs[at], ends[at] = COMMON_WORD + 2 if size - at == fragment else NO_WORD, size
        for end in range(at + 2, min(at + LONGEST_PIECE, size) + 1):
            if costs[end] < NO_WORD:
                cost = costs[end] + cost_of(lexicon, use, data, start + at, start + end)
                if cost < costs[at]:
                    costs[at], ends[at] = cost, end

    # An invented word or initials may come first, if the name goes on to say what the business does.
    is_listed, has_vowel = costs[0] < NO_WORD, is_among(data[start], VOWELS)
    for end in range(2, size - 4):
        has_vowel |= is_among(data[start + end - 1], VOWELS)
        next_cost, next_size = costs[end] - costs[ends[end]], ends[end] - end
        follows_word = (next_cost == BUSINESS_WORD) & (next_size > 5) & (end > 2)
        follows_initials = (next_cost < RARE_WORD) & (next_size > 3) & (end <= 4)
        if (follows_word if has_vowel else follows_initials) and costs[end] + UNLISTED < costs[0]:
            costs[0], ends[0], is_listed = costs[end] + UNLISTED, end, False

    breaks, pieces, small, rare, at, last_cost = 0, 0, 0, 0, 0, 0
    while at < size and costs[0] < NO_WORD:
        last_cost = costs[at] - costs[ends[at]]
        pieces, small, rare = pieces + 1, small + (last_cost == SMALL_WORD), rare + (last_cost >= RARE_WORD)
        breaks, at = breaks | 1 << at, ends[at]
    has_long_pieces = 7 * pieces <= 2 * size + 3 * small
    if not (has_long_pieces and pieces - small > 1 and 2 * rare <= pieces + 1 and last_cost != SMALL_WORD):
        return 0
    is_clear = (last_cost == BUSINESS_WORD) | (pieces > 2)
    if is_handle:
        return breaks - 1 if is_clear or not is_listed or size >= 10 + rare else 0
    return breaks - 1 if size >= 13 and (is_clear or (is_listed and not rare)) else 0
