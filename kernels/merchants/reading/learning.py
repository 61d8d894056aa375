"""What each line of a corpus shows of its words, for learning which are wording."""

from typing import Any, NamedTuple

import numpy as np

from gpumatch_kernels.merchants.compared import packed
from gpumatch_kernels.merchants.reading.context import is_wording, starts_brand
from gpumatch_kernels.merchants.reading.plain import SHORTEST_STAMP, is_company, is_telling
from gpumatch_kernels.merchants.reading.tokens import (
    BLANK,
    BRAND,
    COLUMN,
    CURATED,
    CURRENCY,
    DASH,
    DOT,
    FIRST,
    FLAGS,
    FORM,
    IS_CONNECTIVE,
    IS_ENGLISH,
    IS_FILLER,
    IS_LAST_SUFFIX,
    IS_PERSON,
    IS_PREFIX,
    IS_SUFFIX,
    IS_TRADE,
    IS_WEB_ENDING,
    KEY,
    KIND,
    LENDER,
    LETTERS,
    MARK,
    MIXED,
    MONTH,
    NUMBER,
    PLACE,
    PREFIX_STOP,
    SLASH,
    STAR,
    START,
    STEP,
    TAKES_NOTHING,
    VERY_WIDE,
    WEB,
    WIDE,
    WORD,
    TokenBuffers,
    size_of,
)
from gpumatch_kernels.primitives import Array

HASH_BITS = (1 << 62) - 1
COMPARED = 3
"""Words that start with so many of the same letters may be one word, cut short or mistyped."""
SHORTEST_NAME, SELLER_SIZE = 6, 7
PP, SQ, SP = (int.from_bytes(prefix) for prefix in (b"PP", b"SQ", b"SP"))
"""The common prefixes of two letters. Any other has three."""
NEVER, RELUCTANTLY, AS_COMMON, ON_EVIDENCE, FREELY, BEFORE_STAR = range(6)
"""How a word may be learned: not at all; only if it comes before other names in most lines, as a bank's own name may;
as common, but not from the names after it; from the brands after it; from any known name; or as a facilitator."""


class LineNotes(NamedTuple):
    """What is noted of each line. It must start out as zeros."""

    name: Array
    """A hash of the words that could tell its merchant from another, or 0."""
    whole: Array
    """A hash of all of its words."""
    column: Array
    """Where the first word after a very wide gap starts, or 0."""
    ends_in_place: Array
    has_wording: Array
    """Whether it opens with wording, a date or a reference, or has telling wording anywhere."""
    star: Array
    """1 if it has a star, -1 if a well-known facilitator opens it without one, and otherwise 0."""
    seller: Array
    """The first letters after any listed facilitator, as `packed` gives them, or 0 if there are too few."""
    glued_prefix: Array
    """The first two or three letters of an unlisted first word, if they could be a facilitator's prefix, or 0."""
    glued_seller: Array
    """What `seller` would be if they were one."""


class WordNotes(NamedTuple):
    """What is noted of each token. It must start out as zeros."""

    key_start: Array
    key_stop: Array
    use: Array
    """How the token may be learned."""
    rest: Array
    """A hash of the words after the token, if they could be a name, or 0."""
    evidence: Array
    """A hash of the next brand after the token, or 0."""
    evidence_apart: Array
    """A hash of a brand beyond a number or punctuation, or of a trade beyond a date or a long number."""
    sign: Array
    """A hash of what suggests that the token is no part of the name: a brand or a trade after it, or a break."""


def note_words(
    first: int, last: int, offsets: Array, tokens: TokenBuffers, first_words: Array, lines: LineNotes, words: WordNotes
) -> None:
    """Kernel: take notes on each line, from its last token to its first."""
    for row in range(first, last):
        cells, stop = tokens.cells[tokens.offsets[row] : tokens.offsets[row + 1]], tokens.stops[row]
        name, rest, letters, column, brand, trade, apart, ends_in_place = 0, 0, 0, 0, 0, 0, 0, False
        keys, is_parted = tokens.keys[offsets[row] : offsets[row + 1]], False
        for token in range(stop - STEP, FIRST - STEP, -STEP):
            flags, kind, size = cells[token + FLAGS], cells[token + KIND], size_of(cells, token)
            if cells[token + MARK] == VERY_WIDE and cells[token + FORM] <= NUMBER and size > 3:
                column = cells[token + START] if cells[token + COLUMN] > 12 else column
            if cells[token + STEP + MARK] > WIDE or cells[token + STEP + FORM] > MIXED:
                apart, is_parted = brand if brand != 0 else apart, True
            if cells[token + FORM] != LETTERS:
                is_date = cells[token + STEP + FORM] == NUMBER and cells[token + STEP + MARK] in (DOT, DASH, SLASH)
                if cells[token + FORM] > MIXED and (is_date or size >= SHORTEST_STAMP):
                    apart = trade
                continue
            key = cells[token + KEY]
            at = first_words[row] + (token - FIRST) // STEP
            words.key_start[at] = offsets[row] + key
            words.key_stop[at] = words.key_start[at] + size
            words.use[at] = use_of(cells, token)
            words.rest[at] = rest if name != 0 and letters >= SHORTEST_NAME else 0
            words.evidence[at], words.evidence_apart[at] = brand, apart
            words.sign[at] = brand if brand != 0 else trade if trade != 0 else -1 if is_parted or name == 0 else 0

            word: Any = np.int64(cells[token + WORD]) + 1
            is_place = cells[token + PLACE] > 0
            is_banks = 0 < kind < LENDER or MONTH <= kind <= CURRENCY
            ends_in_place |= is_place and name == 0 and trade == 0 and token > FIRST and not flags & IS_WEB_ENDING
            if size > 2 and not (is_place or is_banks or flags & (IS_TRADE | IS_FILLER | IS_SUFFIX | IS_CONNECTIVE)):
                name, is_parted = chained(name, packed(keys, key, key + COMPARED)), False
            rest, letters = chained(rest, word), letters + size
            brand = word if starts_brand(cells, token) and not flags & IS_PREFIX else brand
            trade = word if flags & IS_TRADE else trade
        lines.name[row], lines.whole[row] = name, rest
        lines.column[row], lines.ends_in_place[row] = column, ends_in_place
        note_opening(keys, cells, stop, row, lines)


def note_opening(keys: Array, cells: Array, stop: int, row: int, lines: LineNotes) -> None:
    """Note whether a line has wording or a star, and how its seller's name could start."""
    has_wording = is_wording(cells, FIRST) and not is_company(cells, stop)
    has_wording |= cells[FIRST + FORM] > MIXED and cells[FIRST + STEP + FORM] > MIXED
    lines.star[row] = -1 if cells[FIRST + FLAGS] & TAKES_NOTHING else 0
    for token in range(FIRST, stop, STEP):
        has_wording |= is_telling(cells, token)
        if cells[token + MARK] == STAR:
            lines.star[row] = 1
    lines.has_wording[row], key_stop = has_wording, cells[stop + KEY]
    seller = cells[max(cells[FIRST + PREFIX_STOP], FIRST) + KEY]
    if seller + SELLER_SIZE <= key_stop:
        lines.seller[row] = packed(keys, seller, seller + SELLER_SIZE)
    is_unlisted = cells[FIRST + FORM] == LETTERS and cells[FIRST + FLAGS] == 0 and cells[FIRST + KIND] == 0
    if is_unlisted and size_of(cells, FIRST) >= SHORTEST_NAME and key_stop >= 3 + SELLER_SIZE:
        size = 2 if packed(keys, 0, 2) in (PP, SQ, SP) else 3
        lines.glued_prefix[row], lines.glued_seller[row] = packed(keys, 0, size), packed(keys, size, size + SELLER_SIZE)


def chained(state: int, word: int) -> int:
    """Return a hash of one more word and those that `state` stands for."""
    return ((state >> 31) * 0x2F0B4A87 + (state & 0x7FFFFFFF) * 0x510E527F + word * 0x3C6EF373) & HASH_BITS


def use_of(cells: Array, token: int) -> int:
    """Return how a word may be learned. The words that names are made of are common in any corpus."""
    flags, kind, is_brand = cells[token + FLAGS], cells[token + KIND], cells[token + BRAND] > CURATED
    is_listed_wording = 0 < kind < LENDER
    if cells[token + STEP + MARK] == STAR and cells[token + STEP + FORM] == LETTERS:
        return NEVER if is_brand or flags & IS_PREFIX or is_listed_wording or size_of(cells, token) < 4 else BEFORE_STAR
    if flags & (IS_WEB_ENDING | IS_PREFIX) or MONTH <= kind <= CURRENCY or kind == WEB:
        return NEVER
    is_in_names = (
        is_brand or flags & IS_TRADE or (cells[token + STEP + FLAGS] & IS_TRADE and cells[token + STEP + MARK] == BLANK)
    )
    if flags & (IS_SUFFIX | IS_LAST_SUFFIX | IS_CONNECTIVE) or (is_in_names and not is_listed_wording):
        return RELUCTANTLY
    if cells[token + PLACE] > 0 or size_of(cells, token) == 1:
        return AS_COMMON
    return ON_EVIDENCE if flags & (IS_ENGLISH | IS_PERSON) and not is_listed_wording else FREELY
