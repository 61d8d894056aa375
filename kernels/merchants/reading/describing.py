"""What a token looks like, and what the word lists say of it and of the phrases that it is in."""

from typing import Any

import numpy as np

from gpumatch_kernels.merchants.reading.tokens import (
    AMPERSAND,
    BAR,
    BLANK,
    BRAND,
    CASE,
    CLOSING,
    COLUMN,
    CURATED,
    CUT_TOWN,
    DASH,
    DOT,
    EDGE,
    ENDING,
    ENDS_COMPOUND,
    FIRST,
    FLAGS,
    FORM,
    FULL_STOP,
    GAP,
    GLUED,
    INSIDE,
    IS_ALWAYS_WORDING,
    IS_BRAND,
    IS_COMMON,
    IS_CONNECTIVE,
    IS_CURATED,
    IS_CUT_TOWN,
    IS_ENGLISH,
    IS_LOOKALIKE,
    IS_PERSON,
    IS_PHRASE,
    IS_PREFIX,
    IS_REGION,
    IS_SPLIT_SUFFIX,
    IS_SUFFIX,
    IS_TOWN,
    IS_TRADE,
    IS_WORDING,
    KEY,
    KIND,
    LEARNED,
    LENDER,
    LETTERS,
    LEXICAL,
    MARK,
    NUMBER,
    OPENING,
    PLACE,
    PREFIX,
    PREFIX_STOP,
    REGION_CODE,
    REGION_NAME,
    SHAPE,
    SIGN,
    SLASH,
    SORT,
    SPACED_DASH,
    START,
    STEP,
    STOP,
    SUFFIX_STOP,
    TRADE,
    VERY_WIDE,
    WALLET,
    WHOLE,
    WIDE,
    WORD,
    WORDING,
    TokenBuffers,
    VocabularyBuffers,
    size_of,
)
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.table import find_key
from gpumatch_kernels.text import TextBuffers

HASH_BITS = (1 << 30) - 1
BIG_A, BIG_Z, SMALL_A, SMALL_Z = b"AZaz"
VOWELS = sum(1 << (letter - BIG_A) for letter in b"AEIOUY")
SHORTEST_SPACED_WORD, SHORTEST_COMPOUND, LONGEST_COMPOUND_ENDING, LAST_COLUMN = 7, 7, 12, 45
LONGEST_GAP = 4
"""So many marks tell one gap from another."""


def describe_tokens(
    first: int, last: int, lines: TextBuffers, vocabulary: VocabularyBuffers, tokens: TokenBuffers
) -> None:
    """Kernel: fill in the cells that depend only on the line and the word lists."""
    for row in range(first, last):
        line = lines.data[lines.offsets[row] : lines.offsets[row + 1]]
        keys = tokens.keys[lines.offsets[row] : lines.offsets[row + 1]]
        cells, stop = tokens.cells[tokens.offsets[row] : tokens.offsets[row + 1]], tokens.stops[row]
        for token in range(FIRST, stop + STEP, STEP):
            gap, mark = measure_gap(line, cells[token - STEP + STOP], cells[token + START], vocabulary.classes)
            cells[token + GAP], cells[token + MARK] = gap, EDGE if token in (FIRST, stop) else mark
        is_leading = True
        for token in range(FIRST, stop, STEP):
            find_phrases(keys, cells, token, stop, vocabulary, is_leading)
            describe_look(line, keys, cells, token)
            cells[token + SORT] = sort_of(cells, token)
            is_leading &= cells[token + FORM] != LETTERS or cells[token + KIND] > 0


def hash_of(data: Array, start: int, stop: int) -> int:
    """Return a 30-bit hash of some bytes. The model's features are made of it."""
    state: Any = 0
    for at in range(start, stop):
        state = ((state ^ np.int64(data[np.uint64(at)])) * 0x2F0B4A87 + (state >> 15)) & HASH_BITS
    return state  # type: ignore[no-any-return]


def measure_gap(line: Array, start: int, stop: int, classes: Array) -> tuple[int, int]:
    """Return a number that stands for the first few marks between two tokens, and the strongest of them."""
    gap, strongest, blanks, marks, has_blank, previous = 0, GLUED, 0, 0, False, 0
    for at in range(start, stop):
        byte: Any = np.int64(line[at])
        mark: Any = np.int64(classes[line[at]])
        blanks = blanks + 1 if mark == BLANK else 0
        if blanks > 0:
            has_blank, mark = True, BLANK if blanks == 1 else WIDE if blanks < 4 else VERY_WIDE
            byte = mark
        mark = BAR if mark == SLASH and byte == previous else mark
        if byte != previous and marks < LONGEST_GAP:
            gap, marks = gap << 7 | byte, marks + 1
        strongest, previous = max(strongest, mark if mark < EDGE else SIGN), byte
    if has_blank and strongest == DOT:
        strongest = FULL_STOP
    return gap, SPACED_DASH if has_blank and strongest == DASH else strongest


def describe_look(line: Array, keys: Array, cells: Array, token: int) -> None:
    """Fill in a token's case, shape, word, ending and column."""
    start, key, size, form = cells[token + START], cells[token + KEY], size_of(cells, token), cells[token + FORM]
    big, small, vowels = 0, 0, 0
    for at in range(start, cells[token + STOP]):
        big += BIG_A <= line[at] <= BIG_Z
        small += SMALL_A <= line[at] <= SMALL_Z
    for at in range(key, key + size):
        vowels += keys[at] > BIG_Z or (keys[at] >= BIG_A and VOWELS >> (np.int64(keys[at]) - BIG_A) & 1 == 1)
    if form == LETTERS:
        cells[token + CASE] = 1 if small == 0 else 2 if big == 0 else 3 if line[start] <= BIG_Z and big == 1 else 4
    length = size if size <= 6 else 7 if size <= 8 else 8 if size <= 11 else 9 if size <= 15 else 10
    cells[token + SHAPE] = (form * 16 + length) * 2 + (vowels > 0 and form != NUMBER)
    cells[token + WORD] = hash_of(keys, key, key + size) if form < NUMBER else cells[token + SHAPE]
    if form == LETTERS and size > 4 and cells[token + FLAGS] == 0:
        cells[token + ENDING] = hash_of(keys, key + size - 3, key + size)
    cells[token + COLUMN] = min(start, LAST_COLUMN) + 1


def find_phrases(
    keys: Array, cells: Array, token: int, stop: int, vocabulary: VocabularyBuffers, is_leading: bool
) -> None:
    """Mark the longest wording, place, brand, prefix and suffix that start at a token, unless one already covers it."""
    key, end, earlier_kind = cells[token + KEY], token + STEP, cells[token + KIND]
    has_kind, has_place, has_brand = cells[token + KIND] > 0, cells[token + PLACE] > 0, cells[token + BRAND] > 0
    while end <= stop:
        entry = find_key(vocabulary.keys, keys, key, cells[end + KEY])
        if entry < 0:  # the start of every phrase is an entry too
            break
        flags, kind, size = vocabulary.flags[entry], np.int64(vocabulary.kinds[entry]), cells[end + KEY] - key
        is_word = end == token + STEP
        if size == 2 and not is_word and cells[end - STEP + MARK] == AMPERSAND:  # D&D is no direct debit
            flags, kind = flags & ~(IS_PREFIX | IS_REGION), np.int64(0)
        if is_word:
            cells[token + FLAGS], cells[token + LEXICAL] = flags, flags & (IS_TOWN - 1)
        elif flags & IS_SPLIT_SUFFIX and (cells[end - STEP + MARK] != BLANK or size > 2):
            cells[token + SUFFIX_STOP] = end
        if flags & (IS_PREFIX | IS_LOOKALIKE) and (is_word or flags & IS_PHRASE):
            cells[token + PREFIX], cells[token + PREFIX_STOP] = entry, end
        if is_word or flags & IS_PHRASE or size >= SHORTEST_SPACED_WORD:
            for part in range(token, end, STEP):
                position = WHOLE if is_word else OPENING if part == token else CLOSING if part == end - STEP else INSIDE
                if kind > 0 and (not has_kind or (not is_word and earlier_kind < kind < WALLET)):
                    cells[part + KIND], cells[part + WORDING] = kind, kind * 4 + position
                if flags & IS_ALWAYS_WORDING and is_leading:
                    cells[part + LEARNED] = IS_WORDING
                if flags & (IS_TOWN | IS_REGION | IS_CUT_TOWN) and not has_place:
                    region = REGION_CODE if size <= 3 else REGION_NAME
                    cells[part + PLACE] = region if flags & IS_REGION else position if flags & IS_TOWN else CUT_TOWN
                if flags & IS_BRAND and not has_brand:
                    cells[part + BRAND] = position + (CURATED if flags & IS_CURATED else 0)
        end += STEP
    size = size_of(cells, token)
    if cells[token + FLAGS] == 0 and cells[token + KIND] == 0 and cells[token + FORM] == LETTERS:
        for ending in range(min(size - 3, LONGEST_COMPOUND_ENDING) if size >= SHORTEST_COMPOUND else 0, 3, -1):
            entry = find_key(vocabulary.keys, keys, key + size - ending, key + size)
            if vocabulary.flags[entry] & ENDS_COMPOUND:  # KONTOFUHRUNGSGEBUHR
                kind = np.int64(vocabulary.kinds[entry])
                cells[token + KIND], cells[token + WORDING] = kind, kind * 4 + WHOLE
                break
    is_in_long_brand = cells[token + BRAND] not in (0, WHOLE, CURATED + WHOLE)
    if is_in_long_brand and cells[token + KIND] < WALLET and cells[token + WORDING] == 4 * cells[token + KIND] + WHOLE:
        cells[token + KIND] = cells[token + WORDING] = 0  # CHECK INTO CASH
    if cells[token + KIND] == TRADE:
        cells[token + FLAGS] |= IS_TRADE
        cells[token + LEXICAL] |= IS_TRADE


def sort_of(cells: Array, token: int) -> int:
    """Return a small number for the most telling thing that is known of a token."""
    flags, kind, place, size = cells[token + FLAGS], cells[token + KIND], cells[token + PLACE], size_of(cells, token)
    is_english = flags & IS_ENGLISH > 0
    if cells[token + FORM] == NUMBER:
        return 1 if size <= 2 else 2 if size <= 6 else 3
    if cells[token + FORM] != LETTERS:
        return 4 + min(cells[token + FORM], NUMBER) % 2
    if 0 < kind < LENDER and cells[token + WORDING] != kind * 4 + WHOLE:
        return 6
    if flags & IS_SUFFIX or cells[token + SUFFIX_STOP] > 0:
        return 7
    if cells[token + BRAND] > CURATED + WHOLE:
        return 8
    if place == REGION_CODE:
        return 9
    if flags & IS_CONNECTIVE:
        return 10
    if 0 < kind < LENDER:
        return 12 if is_english else 11
    if flags & IS_PREFIX:
        return 13
    if flags & IS_TRADE:
        return 14
    if kind > 0:
        return 32 + kind  # type: ignore[no-any-return]
    if place > WHOLE or (place == WHOLE and not flags & (IS_ENGLISH | IS_PERSON)):
        return 15
    if cells[token + BRAND] > 0 and not is_english:
        return 16
    if flags & IS_COMMON:
        return 17
    if flags & IS_PERSON:
        return 18 + (place > 0)  # type: ignore[no-any-return]
    if is_english:
        return 20
    return 21 if size == 1 else 22 if size <= 3 else 23
