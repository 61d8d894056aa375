"""What no likeness outweighs, and what the training data holds too little of for the classifier to learn."""

from gpumatch.merchants.evidence import Columns
from gpumatch_kernels.primitives import Array


def contradictions(pair: Columns) -> dict[str, Array]:
    """Each reason why two names are two merchants, and the pairs that it holds for."""
    part_ways = (pair["left_over_in_full"] > 0) & (pair["rest_in_order"] < 0.8) & (pair["edits"] > 1)
    is_one_word, is_plain = pair["stem_words"] == 1, pair["stem_coined"] == 0
    both_numbered = (pair["short_next_digit"] > 0) & (pair["long_next_digit"] > 0)
    adds_plain_words = pair["long_rest_telling"] > pair["long_rest_coined"]
    says_more = pair["long_rest_telling"] + pair["foreign_trade"] > 1
    is_only_a_place = (pair["stem_town"] > 0) & (pair["stem_telling"] == 0) & (pair["family_branch_share"] < 0.3)
    is_generic, both_say_more = pair["stem_naming"] == 0, pair["both_rest_telling"] > 0
    is_brand = pair["short_brand"] > 0
    ends_in_a_word = (pair["long_into_word"] > 0) & (pair["long_next_band"] < 3) & (pair["long_rest_words"] > 1)
    stops_short = (pair["short_rest_telling"] == 0) & (pair["long_rest_telling"] > 0) & ~pair["short_is_cut"]
    names_a_business = (pair["foreign_trade"] > 0) & (pair["long_rest_telling"] > 1) & ~pair["long_is_set_off"]
    return {
        # CITY OF OTTAWA, CITY OF OSHAWA
        "they part after a small word": part_ways & (pair["stem_last_connective"] > 0) & ~is_one_word,
        # CITY OF SANTA ROSA, CITY OF SANTA CRUZ
        "they part within a place's name": part_ways & (pair["both_next_continues_place"] > 0) & is_generic,
        # HOTEL REX, HOTEL ROMA
        "they share only a trade": part_ways & is_one_word & (pair["stem_trade"] > 0),
        # GREAT BARR SAWMILLS, GREAT BARR SERVICE STATION
        "they share only a place": part_ways & is_only_a_place & both_say_more & (pair["same_trade"] < 1),
        # TRI COUNTY PAVING, TRI COUNTY DENTAL
        "they are in different trades": part_ways & (pair["same_trade"] < 0) & is_generic & (pair["stem_trade"] == 0),
        # STUDIO 21 HAIR, STUDIO 88 HAIR
        "their numbers differ": both_numbered & is_plain & (pair["stem_telling"] < 2) & both_say_more,
        # BOOTS, BOOTS & SADDLES TACK
        "the brand is an ordinary word": is_brand & is_one_word & is_plain & adds_plain_words & says_more,
        # BRITISH A, BRITISH AMATEUR GYMNASTICS
        "the brand ends inside a word": is_brand & ends_in_a_word,
        # RED LION, RED LION HOTELS
        "the brand only starts with those words": (pair["long_brand"] > 0) & is_plain & stops_short,
        # SAFEWAY, SAFEWAY DRIVING SCHOOL
        "the brand is not in that trade": (pair["foreign_trade"] > 1) | names_a_business,
    }
