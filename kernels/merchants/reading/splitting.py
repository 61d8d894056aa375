"""Splitting a line into tokens: runs of letters and digits, parted again where two fields have run together."""

import numpy as np

from gpumatch_kernels.merchants.reading.tokens import (
    APOSTROPHE,
    CODE,
    DIGIT,
    FIRST,
    FORM,
    IS_CUT_TOWN,
    IS_GLUED_FACILITATOR,
    IS_LOOKALIKE,
    IS_REGION,
    IS_TOWN,
    KEY,
    LETTER,
    LETTERED_NUMBER,
    LETTERS,
    LONGEST_CARD_NAME,
    MIXED,
    NUMBER,
    PADDING,
    START,
    STARTS_GLUED_PREFIX,
    STEP,
    STOP,
    TAKES_NOTHING,
    LearnedBuffers,
    TokenBuffers,
    VocabularyBuffers,
    level_of,
    size_of,
)
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.table import find_key
from gpumatch_kernels.text import TextBuffers, decode

MASK, SMALL, ZERO, QUESTION_MARK, LETTER_S = ord("X"), 0x20, ord("0"), ord("?"), ord("S")
SHORTEST_FIELD, LONGEST_TOWN, LONGEST_GLUED_PREFIX = 13, 19, 8
SHORTEST_USUAL_FIELD, SHORTEST_GLUED_TOWN = 20, 6
SHORTEST_GLUED_SELLER = 3
USUAL_FIELDS = 1 << 20 | 1 << 22 | 1 << 23 | 1 << 25
"""The widths that card networks give a name, as bits."""


def split_lines(
    first: int,
    last: int,
    lines: TextBuffers,
    vocabulary: VocabularyBuffers,
    learned: LearnedBuffers,
    tokens: TokenBuffers,
) -> None:
    """Kernel: find each line's tokens, with their start, stop, key and form. The other cells become 0."""
    for row in range(first, last):
        line = lines.data[lines.offsets[row] : lines.offsets[row + 1]]
        keys = tokens.keys[lines.offsets[row] : lines.offsets[row + 1]]
        cells = tokens.cells[tokens.offsets[row] : tokens.offsets[row + 1]]
        stop = find_tokens(line, vocabulary, keys, cells)
        token = stop - STEP
        while token >= FIRST and stop + PADDING < len(cells):
            head = glued_head(line, keys, cells, token, stop, vocabulary, learned)
            if head > 0:
                for cell in range(stop + PADDING - 1, token - 1, -1):
                    cells[cell + STEP] = cells[cell]
                cells[token + STOP] = cells[token + STEP + START] = cells[token + START] + head
                cells[token + STEP + KEY] += head
                stop += STEP
            else:
                token -= STEP
        tokens.stops[row] = stop


def find_tokens(line: Array, vocabulary: VocabularyBuffers, keys: Array, cells: Array) -> int:
    """Fill in the tokens that blanks, punctuation and numbers part, and return the blank token after them."""
    for cell in range(2 * PADDING):
        cells[cell] = 0
    at, key, token = 0, 0, FIRST
    while at < len(line) and token + PADDING < len(cells):
        if not DIGIT <= vocabulary.classes[line[at]] <= LETTER:
            at += 1
            continue
        stop, form = measure_token(line, at, vocabulary.classes)
        cells[token + START], cells[token + STOP], cells[token + KEY], cells[token + FORM] = at, stop, key, form
        while at < stop:
            code, after = decode(line, at)
            spelling = vocabulary.spellings[code] if code < len(vocabulary.spellings) else 0
            while spelling > 0:
                keys[key], key, spelling = spelling & 0xFF, key + 1, spelling >> 8
                at = after
            while at < after:
                keys[key], key, at = line[at], key + (spelling == 0), at + 1
        for cell in range(STEP):
            cells[np.uint64(token + PADDING + cell)] = 0
        token += STEP
    cells[token + START], cells[token + STOP], cells[token + KEY] = at, at, key
    cells[token + STEP + KEY] = key
    return token


def measure_token(line: Array, start: int, classes: Array) -> tuple[int, int]:
    """Return where the token that begins at `start` stops, and its form.

    A word is parted from a number that is run on to it, as in TESCO3920 and 0549NEW. A code, 7K2DB9X, stays whole.
    """
    at, runs, longest_number, last_digits, last_letters, number_stop = start, 0, 0, 0, 0, start
    while True:
        stop, is_number = run_stop(line, at, classes)
        size = stop - at
        if size == 0:
            break
        if is_number:
            is_masked = (line[at] | SMALL) == (MASK | SMALL)
            is_zero_padded = size > 1 and line[at] == ZERO
            is_last = stop == len(line) or classes[line[stop]] != LETTER
            if runs == 1 and (is_masked or (last_letters >= 3 and (size >= 3 or (is_zero_padded and is_last)))):
                return at, LETTERS
            longest_number, last_digits, number_stop = max(longest_number, size + is_zero_padded), size, stop
        else:
            if runs == 2 and last_letters >= 3 and last_digits == 2 and size == 3 and number_stop == start + 5:
                return start + 3, LETTERS  # POS18SEP
            if last_digits >= 3 and size >= 3:
                break
            last_letters = size
        at, runs = stop, runs + 1
    if runs == 1:
        return at, NUMBER if last_digits else LETTERS
    if longest_number >= 3 and runs <= 3:
        return at, LETTERED_NUMBER
    return at, CODE if runs > 3 or (runs == 3 and (number_stop == at or last_letters > 1)) else MIXED


def run_stop(line: Array, start: int, classes: Array) -> tuple[int, bool]:
    """Return where a run of letters or of digits stops, and whether it is digits. A mask, XXXX, counts as digits."""
    at, is_number = start, False
    while at < len(line):
        kind, stop = classes[line[at]], at + 1
        if (line[at] | SMALL) == (MASK | SMALL):
            while stop < len(line) and line[stop] == line[at]:
                stop += 1
            is_alone = (at == start or is_number) and (stop == len(line) or classes[line[stop]] != LETTER)
            kind = DIGIT if stop - at > 2 or (stop - at == 2 and is_alone) else LETTER
        elif at > start and not is_number and stop < len(line) and classes[line[stop]] == LETTER:
            kind = LETTER if kind == APOSTROPHE or is_lost_apostrophe(line, at, classes) else kind
        if not DIGIT <= kind <= LETTER or (at > start and is_number != (kind == DIGIT)):
            break
        at, is_number = stop, kind == DIGIT
    return at, is_number


def is_lost_apostrophe(line: Array, at: int, classes: Array) -> bool:
    """Tell whether a byte is the question mark of MARGO?S."""
    if line[at] != QUESTION_MARK or at + 1 == len(line) or (line[at + 1] | SMALL) != (LETTER_S | SMALL):
        return False
    return at + 2 == len(line) or bool(classes[line[at + 2]] < DIGIT)


def flags_of(vocabulary: VocabularyBuffers, keys: Array, start: int, stop: int) -> int:
    """Return what the lists say of a span of keys."""
    return vocabulary.flags[find_key(vocabulary.keys, keys, start, stop)]  # type: ignore[no-any-return]


def glued_head(
    line: Array,
    keys: Array,
    cells: Array,
    token: int,
    stop: int,
    vocabulary: VocabularyBuffers,
    learned: LearnedBuffers,
) -> int:
    """Return how many of an unlisted word's letters belong to the field before the rest, or 0 if it is one word."""
    start, key, size = cells[token + START], cells[token + KEY], size_of(cells, token)
    if size < 4 or cells[token + FORM] != LETTERS or cells[token + STOP] - start != size:
        return 0
    for at in range(start, start + size):
        if line[at] > 0x7F:
            return 0
    if flags_of(vocabulary, keys, key, key + size) & ~IS_CUT_TOWN:
        return 0
    if start < learned.column < start + size:
        return learned.column - start  # type: ignore[no-any-return]
    head = glued_prefix_size(keys, key, size, vocabulary, learned)
    if head:
        return max(head, 0)
    for head in range(max(SHORTEST_USUAL_FIELD - start, 1), min(size, LONGEST_CARD_NAME + 1 - start)):
        for after in range(token + STEP, min(token + 3 * STEP, stop + STEP), STEP):  # DESIGNSSAN MATEO
            is_tried = USUAL_FIELDS >> (start + head) & 1 and cells[after + KEY] - key - head >= SHORTEST_GLUED_TOWN
            if is_tried and flags_of(vocabulary, keys, key + head, cells[after + KEY]) & IS_TOWN:
                return head
    if token + 4 * STEP < stop or start + size < SHORTEST_FIELD + 4:
        return 0
    return head_before_place(keys, cells, token, stop, vocabulary)


def glued_prefix_size(keys: Array, key: int, size: int, vocabulary: VocabularyBuffers, learned: LearnedBuffers) -> int:
    """Return how many of a word's letters are a facilitator's prefix, or -1 if it only looks so, or else 0."""
    if flags_of(vocabulary, keys, key, key + 3) & STARTS_GLUED_PREFIX:  # PAYPALFERNSHOP
        is_lookalike = False
        for head in range(min(LONGEST_GLUED_PREFIX, size - 2), 2, -1):
            flags = flags_of(vocabulary, keys, key, key + head)
            if flags & TAKES_NOTHING:  # AMZNMKT starts with a lookalike, but AMZNEW does so by chance
                return -1 if is_lookalike and not flags_of(vocabulary, keys, key + head, key + size) else head
            is_lookalike |= flags & IS_LOOKALIKE > 0
    for head in range(2, min(4, size + 1 - SHORTEST_GLUED_SELLER) if key == 0 else 0):  # PPFERNSHOP
        if level_of(learned, keys, 0, head) == IS_GLUED_FACILITATOR:
            return head
    return 0


def head_before_place(keys: Array, cells: Array, token: int, stop: int, vocabulary: VocabularyBuffers) -> int:
    """Return how many letters come before a town and its region, as in AIRPORENO NV, or a region, as in BOSTONMA."""
    key, key_stop = cells[token + KEY], cells[token + STEP + KEY]
    # The region is one of the next few tokens or, failing that, this token's last two or three letters.
    for option in range(5):
        region = token + (option + 1) * STEP
        if option >= 3 and cells[token + START] < SHORTEST_FIELD:
            break
        if option < 3 and (region >= stop or not 2 <= size_of(cells, region) <= 3):
            continue
        town_stop = cells[region + KEY] if option < 3 else key_stop - (option - 1)
        if (
            not flags_of(vocabulary, keys, town_stop, cells[region + STEP + KEY] if option < 3 else key_stop)
            & IS_REGION
        ):
            continue
        for town in range(max(town_stop - LONGEST_TOWN, 0), min(town_stop - 3, key_stop)):
            starts_token = town == key or town == cells[token - STEP + KEY] or town == cells[token - 2 * STEP + KEY]
            column = cells[token + START] + town - key
            fits = column >= SHORTEST_FIELD and (
                town_stop - town >= SHORTEST_GLUED_TOWN or USUAL_FIELDS >> min(column, 30) & 1
            )
            # A lone letter is an initial or a possessive: S ANGLING is not Sangli, NG.
            starts_token &= option < 3 or town != key - 1
            is_tried = starts_token or (town > key and fits)
            if is_tried and flags_of(vocabulary, keys, town, town_stop) & (IS_TOWN | IS_CUT_TOWN):
                return max(town - key, 0) if option < 3 else town_stop - key
    return 0
