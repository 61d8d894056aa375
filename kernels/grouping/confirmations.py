"""Variants that are one merchant in any corpus. The classifier wavers on them, as the names around them change."""

from typing import NamedTuple

from gpumatch_kernels.grouping.columns import BRANCHES, LONG, PAIR, SHORT, STEM
from gpumatch_kernels.merchants.lexicon import NOT_ENGLISH
from gpumatch_kernels.primitives import Array


class Confirmations(NamedTuple):
    """A bit for each reason why two names are one merchant. `explain` prints a field's name, with spaces."""

    they_are_alike_once_spelled_out: int
    one_has_a_typo: int
    the_brand_lacks_only_its_last_s: int
    the_brand_has_a_place_or_filler_glued_on: int
    the_brand_is_followed_by_a_branch: int


SINCE = Confirmations(*(1 << bit for bit in range(len(Confirmations._fields))))


def confirmations_of(pair: Array) -> int:
    """Return the Confirmations that hold for a pair's row of evidence."""
    found, words = 0, pair[STEM.words] + pair[SHORT.rest_words]
    is_prefix, is_brand = pair[SHORT.left_over] == 0, pair[SHORT.brand] > 0

    # PHONE AND PAY, PHONEANDPAY
    if pair[PAIR.ratio_in_full] == 1 and pair[PAIR.shared] > 4:
        found |= SINCE.they_are_alike_once_spelled_out
    # HARBOUR ENGINE, HARBOUR EUGINE; LITTLE CAESARS, LITTLE CEASARS
    is_one_slip = pair[PAIR.edits] == 1 and pair[PAIR.shared] + pair[PAIR.shared_after_typo] > 8 and not is_prefix
    is_in_long_word = min(pair[SHORT.next_size], pair[LONG.next_size]) > 4 and words > 1
    spoils_word = (pair[SHORT.next_band] == NOT_ENGLISH) != (pair[LONG.next_band] == NOT_ENGLISH)
    may_be_meant = max(pair[SHORT.next_person], pair[LONG.next_person], pair[SHORT.next_town], pair[LONG.next_town]) > 0
    is_misspelt = is_brand or pair[LONG.brand] > 0 or (spoils_word and not may_be_meant)
    if is_one_slip and is_in_long_word and is_misspelt and pair[SHORT.rest_words] == pair[LONG.rest_words]:
        found |= SINCE.one_has_a_typo
    # FOOD BASIC, FOOD BASICS; STAPLE #286, STAPLES
    if lacks_last_s(pair) and pair[LONG.brand] > 0:
        found |= SINCE.the_brand_lacks_only_its_last_s
    if not (is_brand and is_prefix and pair[PAIR.shared] > 3):
        return found

    # IKEA, IKEACANADA; but not ORANGE, ORANGEGREEN
    is_glued_on = pair[LONG.into_word] > 0 and pair[LONG.rest_words] == 1 and pair[LONG.tail_is_incidental] > 0
    if is_glued_on and pair[LONG.tail_size] > (2 if pair[STEM.coined] > 0 else 5):
        found |= SINCE.the_brand_has_a_place_or_filler_glued_on
    # WICKES PERRY BAR, SHELL CHESTER, THE RANGE - EVESHAM; but not MULBERRY BUSH or HAMPTON PENSACOLA DENTAL
    is_only_places = pair[LONG.rest_town] + pair[LONG.rest_filler] >= pair[LONG.rest_words]
    is_own_word = pair[STEM.town] + pair[STEM.person] == 0
    names_town = pair[LONG.next_town] > 0 and pair[LONG.next_band] == NOT_ENGLISH and (is_own_word or is_only_places)
    if int(pair[SHORT.brand]) & BRANCHES and pair[LONG.into_word] == 0 and (names_town or pair[LONG.is_set_off] > 0):
        found |= SINCE.the_brand_is_followed_by_a_branch
    return found


def lacks_last_s(pair: Array) -> bool:
    """Tell whether the short name is the long one less a closing S, and has a store number or several words."""
    is_one_short = pair[SHORT.left_over] == 0 and pair[LONG.left_over] == 1 and pair[PAIR.differ_by_s] > 0
    return bool(is_one_short and (pair[SHORT.has_number] > 0 or pair[STEM.words] > 1))
