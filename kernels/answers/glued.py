"""Splitting words that a web address or a payment service has glued together: HARROWBAKINGCOMPANY."""

import numpy as np

from gpumatch_kernels.grouping.facts import WordUseBuffers
from gpumatch_kernels.merchants.lexicon import NOT_ENGLISH, LexiconBuffers
from gpumatch_kernels.primitives import Array, local_array
from gpumatch_kernels.table import find_key

SHORTEST, LONGEST, LONGEST_PIECE = 8, 60, 16
POSITIONS = LONGEST + 1
# What a piece costs. The cheapest way to split a word has few pieces, and common ones.
BUSINESS_WORD, COMMON_WORD, RARE_WORD, UNLISTED, NO_WORD = 10, 12, 16, 24, 1000
VOWELS = sum(1 << (letter - ord("A")) for letter in b"AEIOUY")
A, Z, S = b"AZS"


def is_vowel(byte: int) -> bool:
    """Tell whether a byte is a capital vowel."""
    return bool(A <= byte <= Z and VOWELS >> (np.int64(byte) - A) & 1)


def cost_of(lexicon: LexiconBuffers, use: WordUseBuffers, data: Array, start: int, stop: int) -> int:
    """Return what some letters cost as one word, by the word lists or else by the corpus."""
    entry, size = find_key(lexicon.words, data, start, stop), stop - start
    band = lexicon.band[entry]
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
    lexicon: LexiconBuffers, use: WordUseBuffers, data: Array, start: int, stop: int, is_handle: bool
) -> int:
    """Return a bit for each letter before which a space belongs, or 0 if the letters may well be one word.

    A web address or an account's handle cannot hold spaces, so it takes less to split one.
    """
    size = stop - start
    costs, ends = local_array(POSITIONS, np.int32), local_array(POSITIONS, np.int32)
    costs[size], ends[size] = 0, size
    for at in range(size - 1, -1, -1):
        costs[at], ends[at] = NO_WORD, size
        for end in range(at + 2, min(at + LONGEST_PIECE, size) + 1):
            if costs[end] < NO_WORD:
                cost = costs[end] + cost_of(lexicon, use, data, start + at, start + end)
                if cost < costs[at]:
                    costs[at], ends[at] = cost, end

    # An invented word or initials may come first, if the name goes on to say what the business does.
    is_listed, has_vowel = costs[0] < NO_WORD, is_vowel(data[start])
    for end in range(2, size - 4):
        has_vowel |= is_vowel(data[start + end - 1])
        is_trade = costs[end] - costs[ends[end]] == BUSINESS_WORD and ends[end] - end > 4
        is_plain = costs[end] - costs[ends[end]] < RARE_WORD and ends[end] - end > 3
        fits = (is_trade and end > 2) if has_vowel else (is_plain and end <= 4)
        if fits and costs[end] + UNLISTED < costs[0]:
            costs[0], ends[0], is_listed = costs[end] + UNLISTED, end, False

    breaks, pieces, rare, at, last_cost = 0, 0, 0, 0, 0
    while at < size and costs[0] < NO_WORD:
        last_cost = costs[at] - costs[ends[at]]
        pieces, rare, at = pieces + 1, rare + (last_cost >= RARE_WORD), ends[at]
        breaks |= 1 << at if at < size else 0
    if pieces < 2 or 7 * pieces > 2 * size or 2 * rare > pieces + 1:
        return 0
    is_clear = last_cost == BUSINESS_WORD or pieces > 2
    if is_handle:
        return breaks if is_clear or not is_listed or size >= 10 + 2 * rare else 0
    return breaks if size >= 13 and (is_clear or (is_listed and not rare)) else 0
