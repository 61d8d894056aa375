"""Telling a line that is only a name from one that a bank has added to.

The tagger was fitted on statements, so it finds wording and towns in any long text. It is therefore asked only about
lines that show some sign of a bank, and where the signs are weak it may not cut the name short.
"""

from gpumatch_kernels.merchants.reading.context import is_persons_name, is_wording, starts_brand
from gpumatch_kernels.merchants.reading.tokens import (
    AMPERSAND,
    BAR,
    BLANK,
    BRACKET,
    COLON,
    COMMA,
    FIRST,
    FLAGS,
    FORM,
    FREQUENT,
    HASH,
    IS_BRAND,
    IS_ENGLISH,
    IS_FILLER,
    IS_LAST_SUFFIX,
    IS_PERSON,
    IS_TELLING,
    IS_TOWN,
    KEY,
    KIND,
    LEARNED,
    LENDER,
    LONGEST_CARD_NAME,
    MARK,
    MIXED,
    NAME_END,
    NAME_INSIDE,
    NUMBER,
    OF_NAMES,
    OF_STATEMENTS,
    PLACE,
    REGION_CODE,
    REPEATED,
    STAR,
    START,
    STEP,
    STOP,
    SUFFIX_STOP,
    TAG,
    VERY_WIDE,
    WALLET,
    WHOLE,
    WHOLE_NAME,
    WIDE,
    WORDING,
    LearnedBuffers,
    size_of,
)
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.table import equal_spans

NO_SIGN, WEAK_SIGN, STRONG_SIGN = range(3)
"""How plainly a line shows that a bank has added to its name."""
SHORTEST_STAMP = 6


def sign_of_bank(keys: Array, cells: Array, stop: int, learned: LearnedBuffers) -> int:
    """Return the strongest sign of wording, a date, a reference or a town in a line."""
    is_long = cells[stop - STEP + STOP] - cells[FIRST + START] > LONGEST_CARD_NAME
    if learned.ends_in_towns or (is_long and learned.style == OF_STATEMENTS):
        return STRONG_SIGN
    ends_in_suffix = is_company(cells, stop)
    is_listed_company = ends_in_suffix and learned.style == OF_NAMES
    # A card's field has no room for a town, but a longer line may end in one.
    is_weak, has_word = is_long and (cells[stop - STEP + PLACE] > 0 or cells[FIRST + KIND] == LENDER), False
    for token in range(FIRST, stop, STEP):
        mark, form, is_place = cells[token + MARK], cells[token + FORM], cells[token + PLACE] > 0
        is_stamp = form > MIXED and size_of(cells, token) >= SHORTEST_STAMP and (is_long or not has_word)
        is_located = cells[token + PLACE] == REGION_CODE and cells[token - STEP + PLACE] > 0
        is_parted, is_spaced = starts_field(cells, token, stop), mark == WIDE or HASH <= mark <= STAR
        is_plainly_parted = (is_parted and (is_place or not COMMA <= mark < COLON)) or (is_long and is_spaced)
        is_worded = is_telling(cells, token) and not (is_listed_company and token > FIRST)
        is_dated = ends_date(keys, cells, token)
        if is_worded or is_dated or is_stamp or is_plainly_parted or (is_located and not ends_in_suffix):
            return STRONG_SIGN
        is_break = is_long and token > FIRST and (mark > AMPERSAND or form > MIXED)
        is_weak |= is_wording(cells, token) or is_located or is_parted or is_break
        has_word |= form <= MIXED
    if not has_word or (is_weak and (learned.style == OF_STATEMENTS or cells[FIRST + LEARNED] == REPEATED)):
        return STRONG_SIGN
    return WEAK_SIGN if is_weak else NO_SIGN


def is_telling(cells: Array, token: int) -> bool:
    """Tell whether a token is wording that a name would hardly have. Initials and ordinary words are not."""
    if not is_wording(cells, token):
        return False
    is_phrase = cells[token + WORDING] != 4 * cells[token + KIND] + WHOLE
    is_short = size_of(cells, token) <= (3 if cells[token + KIND] < WALLET else 5)
    is_ordinary = is_short or cells[token + FLAGS] & (IS_ENGLISH | IS_FILLER | IS_PERSON | IS_TOWN | IS_BRAND)
    return bool(is_phrase or not is_ordinary or cells[token + FLAGS] & IS_TELLING or cells[token + LEARNED] >= FREQUENT)


def ends_date(keys: Array, cells: Array, token: int) -> bool:
    """Tell whether a token is a number that is joined to the one before it. An opening 24/7 or 20/20 is no date."""
    if not cells[token - STEP + FORM] == cells[token + FORM] == NUMBER or cells[token + MARK] == BLANK:
        return False
    if token > FIRST + STEP:
        return True
    before, own, after = cells[FIRST + KEY], cells[token + KEY], cells[token + STEP + KEY]
    return after - own > 1 and not equal_spans(keys, before, own, keys, own, after)


def starts_field(cells: Array, token: int, stop: int) -> bool:
    """Tell whether the gap before a token is one that parts a line's fields."""
    mark, is_second = cells[token + MARK], token == FIRST + STEP
    if is_second and cells[token + FORM] == NUMBER:
        return False
    if is_second and mark == COMMA and cells[token + FLAGS] & IS_PERSON:  # DOE, JANE A
        return not is_persons_name(cells, FIRST, stop) or bool(cells[token + PLACE] > 0 and token + STEP == stop)
    return bool(mark == VERY_WIDE or COMMA <= mark <= BAR or (mark == BRACKET and cells[FIRST + START] > 0))


def is_company(cells: Array, stop: int) -> bool:
    """Tell whether a line ends in a legal suffix that is not also a region's code, as CO and NV are."""
    for token in range(max(stop - 4 * STEP, FIRST), stop, STEP):
        if cells[token + SUFFIX_STOP] == stop:
            return True
    return bool(cells[stop - STEP + FLAGS] & IS_LAST_SUFFIX and cells[stop - STEP + PLACE] != REGION_CODE)


def needs_no_tags(cells: Array, stop: int, sign: int, style: int) -> bool:
    """Tell whether a line is taken for a merchant's name without asking the tagger, as most of a card feed's are."""
    if sign != WEAK_SIGN:
        return sign == NO_SIGN
    if is_company(cells, stop):
        return style == OF_NAMES or not is_wording(cells, FIRST)
    return style == OF_NAMES and not is_wording(cells, FIRST) and not is_wording(cells, stop - STEP)


def restore_name(cells: Array, stop: int, sign: int, style: int) -> None:
    """Give a merchant's name back the words that the tagger took off it without good reason."""
    start, opens_as_name = FIRST, not is_wording(cells, FIRST)
    while start < stop and not WHOLE_NAME <= cells[start + TAG] <= NAME_END:
        opens_as_name &= cells[start + FORM] <= MIXED or sign == WEAK_SIGN
        start += STEP
    if starts_brand(cells, start) and is_wording(cells, start - STEP):  # REFUND NETFLIX
        return
    restored_stop = start if opens_as_name and (sign == WEAK_SIGN or style == OF_NAMES) else FIRST
    if sign == WEAK_SIGN and (style == OF_NAMES or is_company(cells, stop)):
        restored_stop = stop
    for token in range(FIRST, restored_stop, STEP):
        cells[token + TAG] = NAME_INSIDE
