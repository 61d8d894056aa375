"""Taking off the end of a name what only tells one branch or till from another."""

from gpumatch_kernels.merchants.reading.tokens import (
    BLANK,
    BRAND,
    CURATED,
    DIGIT,
    FLAGS,
    FORM,
    IS_CONNECTIVE,
    IS_LAST_SUFFIX,
    IS_NUMBERED,
    IS_TRADE,
    KEY,
    LETTERS,
    MARK,
    MIXED,
    OPENING,
    START,
    STEP,
    STOP,
    TAG,
    TOWN_START,
    WHOLE,
    size_of,
)
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.table import equal_spans

SHORTEST_CUT_TOWN, SHORTEST_WORD_BEFORE_TILL = 4, 6


def without_branch(keys: Array, cells: Array, start: int, name_end: int, stop: int) -> int:
    """Return the token after a name that more of its line follows, once a branch's name is gone. Two words stay.

    A branch is the town that comes next, perhaps cut short, or a letter or two that the field's end left after a trade.
    """
    town = cells[name_end + KEY]
    for token in range(start + 2 * STEP, name_end, STEP):
        key, before = cells[token + KEY], cells[token - STEP + FLAGS]
        is_in_brand = cells[token + BRAND] > 0 and cells[token + BRAND] % CURATED not in (WHOLE, OPENING)
        if cells[token + MARK] != BLANK or cells[token + FORM] != LETTERS or before & IS_CONNECTIVE or is_in_brand:
            continue
        size = town - key
        if size <= 2 and before & IS_TRADE and not (before & IS_NUMBERED or cells[token + FLAGS] & IS_LAST_SUFFIX):
            return token
        may_be_town = cells[name_end + TAG] == TOWN_START and SHORTEST_CUT_TOWN <= size <= cells[stop + KEY] - town
        if may_be_town and equal_spans(keys, key, town, keys, town, town + size):
            return token
    return name_end


def till_digits(line: Array, cells: Array, token: int, classes: Array) -> int:
    """Return 1 if a token is a long word with one digit run on to its end, as in BAKERY2, and otherwise 0."""
    if cells[token + FORM] != MIXED or size_of(cells, token) <= SHORTEST_WORD_BEFORE_TILL or cells[token + BRAND]:
        return 0
    first_digit = cells[token + START]
    while first_digit < cells[token + STOP] and classes[line[first_digit]] != DIGIT:
        first_digit += 1
    return 1 if first_digit == cells[token + STOP] - 1 else 0
