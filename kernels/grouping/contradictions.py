"""What no likeness outweighs, and what the training data holds too little of for the classifier to learn."""

from typing import NamedTuple

from gpumatch_kernels.grouping.columns import LONG, PAIR, SHORT, STEM, WIDTH
from gpumatch_kernels.grouping.confirmations import confirmations_of, lacks_last_s
from gpumatch_kernels.merchants.lexicon import NOT_ENGLISH
from gpumatch_kernels.primitives import Array

FEW_NAMES = 3
"""More names than this with one stem are likely to be a chain's branches."""


class Reasons(NamedTuple):
    """A bit for each reason why two names are two merchants. `explain` prints a field's name, with spaces."""

    they_part_after_a_small_word: int
    one_is_cut_where_several_part: int
    they_part_within_the_name_of_a_place: int
    they_share_only_a_trade: int
    they_share_only_a_place: int
    they_are_in_different_trades: int
    they_are_in_different_lines_of_a_trade: int
    their_numbers_differ: int
    they_share_only_a_surname: int
    they_share_only_a_common_word: int
    the_web_address_ends_inside_a_word: int
    the_brand_is_an_ordinary_word: int
    the_brand_ends_inside_a_word: int
    the_brand_only_starts_with_those_words: int
    the_brand_is_not_in_that_trade: int


BECAUSE = Reasons(*(1 << bit for bit in range(len(Reasons._fields))))


def find_reasons(first: int, last: int, matrix: Array, against: Array, confirmed: Array) -> None:
    """Kernel: find the Reasons and the Confirmations that hold for each pair's row of evidence."""
    for row in range(first, last):
        pair = matrix[row * WIDTH : (row + 1) * WIDTH]
        against[row] = between_neighbours(pair) | between_namesakes(pair) | with_a_brand(pair)
        confirmed[row] = confirmations_of(pair)


def part_ways(pair: Array) -> bool:
    """Tell whether both names go on after what they share, and in ways that no typo or abbreviation explains."""
    return bool(pair[PAIR.left_over_in_full] > 0 and pair[PAIR.rest_in_order] < 0.8 and pair[PAIR.edits] > 1)


def between_neighbours(pair: Array) -> int:
    """Return the reasons that hold for names which are alike only in what many businesses share."""
    found, they_part = 0, part_ways(pair)
    part_at_once = pair[PAIR.left_over_in_full] > 0 and pair[LONG.into_word] == 0
    is_one_word, is_plain, is_generic = pair[STEM.words] == 1, pair[STEM.coined] == 0, pair[STEM.naming] == 0
    both_say_more, may_differ_in_trade = pair[PAIR.both_rest_telling] > 0, pair[PAIR.same_trade] < 1

    # CITY OF OTTAWA, CITY OF OSHAWA
    if (they_part or part_at_once) and pair[STEM.last_connective] > 0 and not is_one_word:
        found |= BECAUSE.they_part_after_a_small_word
    # CHARTERED INSTITUTE OF, with both CHARTERED INSTITUTE OF LE and CHARTERED INSTITUTE OF EN
    if pair[SHORT.ends_in_connective] > 0 and pair[PAIR.letters_missing] == 0 and pair[STEM.family_continuations] > 1:
        found |= BECAUSE.one_is_cut_where_several_part
    # CITY OF SANTA ROSA, CITY OF SANTA CRUZ
    if they_part and pair[PAIR.both_next_continues_place] > 0 and is_generic:
        found |= BECAUSE.they_part_within_the_name_of_a_place
    # HOTEL REX, HOTEL ROMA
    if they_part and is_one_word and pair[STEM.trade] > 0:
        found |= BECAUSE.they_share_only_a_trade
    # GREAT BARR SAWMILLS, GREAT BARR SERVICE STATION
    is_only_a_place = pair[STEM.town] > 0 and pair[STEM.telling] == 0 and pair[STEM.family_branch_share] < 0.3
    if they_part and is_only_a_place and pair[STEM.size] > 0 and both_say_more and may_differ_in_trade:
        found |= BECAUSE.they_share_only_a_place
    # TRI COUNTY PAVING, TRI COUNTY DENTAL
    if they_part and pair[PAIR.same_trade] < 0 and is_generic and pair[STEM.trade] == 0:
        found |= BECAUSE.they_are_in_different_trades
    # NORTHGATE AUTO GLASS, NORTHGATE AUTO SALES
    is_lone_business = pair[STEM.words] == 2 and pair[STEM.last_trade] > 0 and pair[STEM.family_names] <= FEW_NAMES
    adds_trade = pair[SHORT.next_trade] + pair[LONG.next_trade] > 0 and may_differ_in_trade and both_say_more
    adds_plain_words = max(pair[SHORT.next_band], pair[LONG.next_band]) < 3
    is_set_off = max(pair[SHORT.is_set_off], pair[LONG.is_set_off]) > 0
    if part_at_once and is_plain and is_lone_business and adds_trade and adds_plain_words and not is_set_off:
        found |= BECAUSE.they_are_in_different_lines_of_a_trade
    # STUDIO 21 HAIR, STUDIO 88 HAIR
    both_numbered = min(pair[SHORT.next_digit], pair[LONG.next_digit]) > 0
    if both_numbered and is_plain and pair[STEM.telling] < 2 and both_say_more:
        found |= BECAUSE.their_numbers_differ
    return found


def between_namesakes(pair: Array) -> int:
    """Return the reasons that hold for people and small businesses whose names start with the same word."""
    found, is_one_word = 0, pair[STEM.words] == 1 and pair[STEM.size] > 0
    next_words_differ = pair[PAIR.next_words_match] == 0 and pair[LONG.into_word] < 3
    differ_after_it = (
        is_one_word and next_words_differ and min(pair[PAIR.left_over_in_full], pair[PAIR.left_over_after_typo]) > 0
    )
    both_say_more = pair[PAIR.both_rest_telling] > 0 and max(pair[SHORT.rest_unmatched], pair[LONG.rest_unmatched]) > 0

    # HOFFERT, ALMA A and HOFFERT, BONNIE
    both_have_comma = min(pair[SHORT.is_after_comma], pair[LONG.is_after_comma]) > 0
    both_are_given_names = min(pair[SHORT.next_person], pair[LONG.next_person]) > 0
    are_towns = max(pair[SHORT.next_town], pair[LONG.next_town]) > 0
    is_chain = pair[STEM.family_alone] > 0 or pair[STEM.family_number_share] > 0 or pair[SHORT.brand] > 0
    is_short = max(pair[SHORT.rest_words], pair[LONG.rest_words]) <= 2
    adds_trade = max(pair[SHORT.rest_trade], pair[LONG.rest_trade]) > 0
    are_people = both_have_comma or (both_are_given_names and is_short and not are_towns and not adds_trade)
    # KOHLS and KOHLS, MARTIN PAUL
    is_given_name = pair[LONG.next_person] > 0 and (pair[LONG.next_town] == 0 or pair[LONG.rest_person] > 1)
    is_brands_namesake = pair[SHORT.brand] > 0 and pair[LONG.is_after_comma] > 0 and is_given_name
    if (differ_after_it and are_people and not is_chain) or is_brands_namesake:
        found |= BECAUSE.they_share_only_a_surname
    # RONS AG SERVICE, RONS DUMPSTER SERVICE
    is_common = pair[STEM.first_owner] > 0 or pair[STEM.first_person] > 0 or pair[STEM.first_band] < 3
    # SIA BALTAIS KRASTS, SIA ZALAIS KRASTS
    is_legal_form = pair[STEM.size] < 4 and pair[PAIR.same_last_word] > 0 and pair[PAIR.both_rest_telling] > 1
    is_set_off = max(pair[SHORT.is_set_off], pair[LONG.is_set_off]) > 0
    if differ_after_it and (is_common or is_legal_form) and both_say_more and not (is_chain or is_set_off or are_towns):
        found |= BECAUSE.they_share_only_a_common_word
    # www.birmingham-rep.co., BIRMINGHAM REPTILES
    is_whole_address = pair[SHORT.is_domain] > 0 and pair[SHORT.is_cut] == 0 and pair[SHORT.left_over] == 0
    ends_inside = pair[LONG.into_word] > 0 and pair[LONG.next_size] - pair[LONG.into_word] > 3
    if is_whole_address and ends_inside and pair[LONG.next_band] < NOT_ENGLISH and pair[LONG.next_trade] == 0:
        found |= BECAUSE.the_web_address_ends_inside_a_word
    return found


def with_a_brand(pair: Array) -> int:
    """Return the reasons that hold for a brand and a stranger whose name starts like it."""
    found, is_brand, is_plain = 0, pair[SHORT.brand] > 0, pair[STEM.coined] == 0
    added, is_foreign, is_set_off = pair[LONG.rest_telling], pair[PAIR.foreign_trade] > 0, pair[LONG.is_set_off] > 0

    # BOOTS, BOOTS & SADDLES TACK; SONIC, SONIC FOUNDRY
    says_more = added > pair[LONG.rest_coined] and added + pair[PAIR.foreign_trade] > 1
    adds_one_word = pair[LONG.rest_words] == 1 and added == 1 and pair[LONG.into_word] == 0 and not is_set_off
    is_unsuited = pair[LONG.next_band] < 4 and (is_foreign or pair[LONG.rest_trade] == 0)
    is_namesake = says_more or (adds_one_word and is_unsuited and pair[STEM.family_names] <= FEW_NAMES)
    if is_brand and pair[STEM.words] == 1 and is_plain and is_namesake:
        found |= BECAUSE.the_brand_is_an_ordinary_word
    # BRITISH A, BRITISH AMATEUR GYMNASTICS
    starts_english_word = pair[LONG.next_band] < 3 and pair[LONG.rest_words] > 1
    # SOUTHWES, SOUTHWESTSOLUTIONS.COM
    leaves_no_word = (
        pair[LONG.tail_size] > 5 and pair[LONG.tail_band] == NOT_ENGLISH and not pair[LONG.tail_is_incidental]
    )
    if is_brand and pair[LONG.into_word] > 0 and (starts_english_word or (leaves_no_word and pair[LONG.is_domain])):
        found |= BECAUSE.the_brand_ends_inside_a_word
    # RED LION, RED LION HOTELS
    stops_short = pair[SHORT.rest_telling] == 0 and added > 0 and pair[SHORT.is_cut] == 0
    if pair[LONG.brand] > 0 and is_plain and stops_short and not lacks_last_s(pair):
        found |= BECAUSE.the_brand_only_starts_with_those_words
    # SAFEWAY, SAFEWAY DRIVING SCHOOL
    if pair[PAIR.foreign_trade] > 1 or (is_foreign and added > 1 and not is_set_off):
        found |= BECAUSE.the_brand_is_not_in_that_trade
    return found
