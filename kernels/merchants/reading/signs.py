"""The chance that a line is read rightly: a logistic regression on a few signs, fitted on labelled lines."""

import numpy as np

from gpumatch_kernels.merchants.reading.context import is_wording, starts_brand
from gpumatch_kernels.merchants.reading.tokens import (
    DASH,
    FACILITATOR,
    FIRST,
    FLAGS,
    FORM,
    IS_TRADE,
    LETTERS,
    LONGEST_CARD_NAME,
    MARGIN,
    MARK,
    PLACE,
    SIGN,
    START,
    STEP,
    STOP,
    TAG,
)
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.trees import probability_of

SIGN_NAMES = (
    "one", "name_margin", "type_margin", "is_no_merchant", "is_brand", "is_whole_line", "is_closed", "is_long",
    "has_odd_word",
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
    margin, has_odd_word = UNIT, False
    for token in range(FIRST, stop, STEP):
        # Once a number or a suffix has ended the name, it does not matter where the tags end it.
        if cells[token + FORM] == LETTERS and cells[token + TAG] != FACILITATOR and (token < name_end or is_plain_end):
            margin = min(margin, cells[token + MARGIN])
        if start < token < name_end:
            is_odd = is_wording(cells, token) or cells[token + FORM] != LETTERS or cells[token + PLACE] > 0
            has_odd_word |= (
                is_odd or cells[token + MARK] > SIGN or (cells[token + MARK] == DASH and token > start + STEP)
            )
    is_merchant = kind == 0
    signs[0], signs[1], signs[2] = UNIT, margin if is_merchant else UNIT, min(type_margin, UNIT)
    signs[3] = UNIT * (not is_merchant)
    signs[4] = UNIT * (is_merchant and starts_brand(cells, start))
    signs[5] = UNIT * (is_merchant and not has_wording)
    signs[6] = UNIT * (is_merchant and (not is_plain_end or cells[name_end - STEP + FLAGS] & IS_TRADE > 0))
    signs[7] = UNIT * (is_merchant and cells[name_end - STEP + STOP] - cells[start + START] > LONGEST_CARD_NAME)
    signs[8] = UNIT * (is_merchant and has_odd_word)


def chance_of(signs: Array, weights: Array) -> float:
    """Return the probability that some signs give. A weight is in parts of UNIT too."""
    log_odds = 0
    for sign in range(SIGNS):
        log_odds += np.int64(signs[sign]) * weights[sign]
    return probability_of(log_odds / (UNIT * UNIT))
