"""What no likeness outweighs, and what the training data holds too little of for the classifier to learn."""

from gpumatch.merchants.grouping.evidence import Columns
from gpumatch_kernels.primitives import Array

FEW_NAMES = 3
"""More names than this with one stem are likely to be a chain's branches."""


def contradictions(pair: Columns) -> dict[str, Array]:
    """Each reason why two names are two merchants, and the pairs that it holds for."""
    return _between_neighbours(pair) | _with_a_brand(pair)


def _between_neighbours(pair: Columns) -> dict[str, Array]:
    both_go_on = pair["left_over_in_full"] > 0
    part_ways = both_go_on & (pair["rest_in_order"] < 0.8) & (pair["edits"] > 1)
    part_at_once = both_go_on & (pair["long_into_word"] == 0)
    is_one_word, is_plain = pair["stem_words"] == 1, pair["stem_coined"] == 0
    is_generic, both_say_more = pair["stem_naming"] == 0, pair["both_rest_telling"] > 0
    follows_small_word = (pair["stem_last_connective"] > 0) & ~is_one_word
    is_unfinished = pair["short_ends_in_connective"] & (pair["letters_missing"] == 0)
    is_only_a_place = (pair["stem_town"] > 0) & (pair["stem_telling"] == 0) & (pair["family_branch_share"] < 0.3)
    both_numbered = (pair["short_next_digit"] > 0) & (pair["long_next_digit"] > 0)
    is_lone_business = (pair["stem_words"] == 2) & (pair["stem_last_trade"] > 0) & (pair["family_names"] <= FEW_NAMES)
    narrows_trade = (pair["short_next_trade"] + pair["long_next_trade"] > 0) & (pair["same_trade"] < 1) & both_say_more
    for side in ("short", "long"):
        narrows_trade &= (pair[f"{side}_next_band"] < 3) & ~pair[f"{side}_is_set_off"]
    return {
        # CITY OF OTTAWA, CITY OF OSHAWA
        "they part after a small word": (part_ways | part_at_once) & follows_small_word,
        # CHARTERED INSTITUTE OF, with both CHARTERED INSTITUTE OF LE and CHARTERED INSTITUTE OF EN
        "one is cut where several part": is_unfinished & (pair["family_continuations"] > 1),
        # CITY OF SANTA ROSA, CITY OF SANTA CRUZ
        "they part within a place's name": part_ways & (pair["both_next_continues_place"] > 0) & is_generic,
        # HOTEL REX, HOTEL ROMA
        "they share only a trade": part_ways & is_one_word & (pair["stem_trade"] > 0),
        # GREAT BARR SAWMILLS, GREAT BARR SERVICE STATION
        "they share only a place": part_ways & is_only_a_place & both_say_more & (pair["same_trade"] < 1),
        # TRI COUNTY PAVING, TRI COUNTY DENTAL
        "they are in different trades": part_ways & (pair["same_trade"] < 0) & is_generic & (pair["stem_trade"] == 0),
        # NORTHGATE AUTO GLASS, NORTHGATE AUTO SALES
        "they are in different lines of a trade": part_at_once & is_plain & is_lone_business & narrows_trade,
        # STUDIO 21 HAIR, STUDIO 88 HAIR
        "their numbers differ": both_numbered & is_plain & (pair["stem_telling"] < 2) & both_say_more,
    }


def _with_a_brand(pair: Columns) -> dict[str, Array]:
    is_brand, is_plain, added = pair["short_brand"] > 0, pair["stem_coined"] == 0, pair["long_rest_telling"]
    is_foreign, is_set_off = pair["foreign_trade"] > 0, pair["long_is_set_off"]
    says_more = (added > pair["long_rest_coined"]) & (added + pair["foreign_trade"] > 1)
    adds_one_word = (pair["long_rest_words"] == 1) & (added == 1) & (pair["long_into_word"] == 0) & ~is_set_off
    is_unsuited = (pair["long_next_band"] < 4) & (is_foreign | (pair["long_rest_trade"] == 0))
    is_namesake = says_more | (adds_one_word & is_unsuited & (pair["family_names"] <= FEW_NAMES))
    ends_in_a_word = (pair["long_into_word"] > 0) & (pair["long_next_band"] < 3) & (pair["long_rest_words"] > 1)
    stops_short = (pair["short_rest_telling"] == 0) & (added > 0) & ~pair["short_is_cut"]
    return {
        # BOOTS, BOOTS & SADDLES TACK; SONIC, SONIC FOUNDRY
        "the brand is an ordinary word": is_brand & (pair["stem_words"] == 1) & is_plain & is_namesake,
        # BRITISH A, BRITISH AMATEUR GYMNASTICS
        "the brand ends inside a word": is_brand & ends_in_a_word,
        # RED LION, RED LION HOTELS
        "the brand only starts with those words": (pair["long_brand"] > 0) & is_plain & stops_short,
        # SAFEWAY, SAFEWAY DRIVING SCHOOL
        "the brand is not in that trade": (pair["foreign_trade"] > 1) | (is_foreign & (added > 1) & ~is_set_off),
    }
