"""The chance that a line is read rightly: a logistic regression on a few signs, fitted on labelled lines."""

import numpy as np

from gpumatch_kernels.merchants.reading.context import is_wording, starts_brand
from gpumatch_kernels.merchants.reading.tokens import (
    FACILITATOR,
    FIRST,
    FLAGS,
    FORM,
    IS_ENGLISH,
    IS_PERSON,
    IS_TRADE,
    KIND,
    LEARNED,
    LETTERS,
    MARGIN,
    MARK,
    PLACE,
    REGION,
    SIGN,
    STEP,
    TAG,
    size_of,
)
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.trees import probability_of

SIGN_NAMES = (
    "one", "name_margin", "type_margin", "is_no_merchant", "is_brand", "is_whole_line", "ends_in_trade",
    "is_surely_one_word", "has_odd_word", "has_unlisted_tail", "has_leftover",
)  # fmt: skip
"""What the probability is worked out from. A margin is at most UNIT, which also stands for yes."""
SIGNS, UNIT = len(SIGN_NAMES), 512


def note_signs(
    cells: Array,
    start: int,
    name_end: int,
    stop: int,
    is_plain_end: bool,
    has_wording: bool,
    kind: int,
    type_margin: int,
    signs: Array,
) -> None:
    """Fill in the signs of a right reading, in the order of SIGN_NAMES."""
    margin, has_odd_word, has_unlisted_tail, has_leftover = UNIT, False, False, False
    for token in range(FIRST, stop, STEP):
        is_word, flags, tag = cells[token + FORM] == LETTERS, cells[token + FLAGS], cells[token + TAG]
        # Once a number or a suffix has ended the name, it does not matter where the tags end it.
        if is_word and tag != FACILITATOR and (token < name_end or is_plain_end):
            margin = min(margin, cells[token + MARGIN])
        if start < token < name_end:
            has_odd_word |= is_wording(cells, token) or not is_word or cells[token + MARK] > SIGN
            has_unlisted_tail = not flags & (IS_ENGLISH | IS_TRADE | IS_PERSON) or size_of(cells, token) < 3
        elif is_word and size_of(cells, token) > 3 and not FACILITATOR <= tag <= REGION:
            has_leftover |= cells[token + KIND] == 0 and cells[token + LEARNED] == 0 and cells[token + PLACE] == 0
    is_brand = kind == 0 and starts_brand(cells, start)
    is_other = kind == 0 and not is_brand
    signs[0], signs[1], signs[2] = UNIT, margin if kind == 0 else UNIT, min(type_margin, UNIT)
    signs[3], signs[4] = UNIT * (kind != 0), UNIT * is_brand
    signs[5] = UNIT * (is_other and not has_wording)
    signs[6] = UNIT * (is_other and cells[name_end - STEP + FLAGS] & IS_TRADE > 0)
    signs[7] = UNIT * (is_other and name_end == start + STEP and margin == UNIT)
    signs[8], signs[9] = UNIT * (is_other and has_odd_word), UNIT * (is_other and has_unlisted_tail)
    signs[10] = UNIT * (is_other and has_leftover)


def chance_of(signs: Array, weights: Array) -> float:
    """Return the probability that some signs give. A weight is in parts of UNIT too."""
    log_odds = 0
    for sign in range(SIGNS):
        log_odds += np.int64(signs[sign]) * weights[sign]
    return probability_of(log_odds / (UNIT * UNIT))
