"""The pairs that no model may match, whatever else they agree in. Each rule has an example."""

from typing import NamedTuple

import numpy as np

from gpumatch.places.matching.evidence import MISSING, Figures
from gpumatch_kernels.places.aligning import MISSPELT
from gpumatch_kernels.primitives import Array

FOR_REVIEW, UNLIKELY = 0.45, 0.2
"""The most that a pair gets when a person should look at it, and when nobody need."""
NEXT_DOORS = 10
"""House numbers this close can be two doors of one place."""
COMMON_HOUSES = 1000
"""Two streets often share a house number below this by chance. With a higher one, they are more likely one street."""
ONE_SPOT, ONE_SITE = 15, 250
"""Points within so many metres outweigh a different house number, and a different address."""
CROWD, THRONG = 8, 100
"""How many names at one address, point or phone make it say little, and how many at one address nothing."""
CHAIN = 6
"""A name in this many localities is a chain's, whose branches may share a phone."""
SHOWS_CHAINS = 1000
"""Among this many records, a chain's name would be seen in several localities."""
A_WORD = 0.3
"""The least weight of a word that is missing, and not just misspelt."""


class Contradiction(NamedTuple):
    holds: Array
    most: float = FOR_REVIEW
    is_firm: bool = True
    """Whether the two must stay apart even if a third record matches both."""


def ceilings(figures: Figures, keeps_apart: bool = False) -> Array:
    """Return the most that each pair may get. With `keeps_apart`, that is 0 for a pair that must not share a place."""
    most = np.ones(len(figures["metres"]))
    for rule in contradictions(figures).values():
        most[rule.holds] = np.minimum(most[rule.holds], 0 if keeps_apart and rule.is_firm else rule.most)
    return most


def contradictions(figures: Figures) -> dict[str, Contradiction]:
    return _of_sites(figures) | _of_venues(figures) | _of_neighbours(figures)


def _of_sites(figures: Figures) -> dict[str, Contradiction]:
    """Return the rules that tell one business's branches apart."""
    metres = np.where(figures["metres"] == MISSING, np.inf, figures["metres"])
    lack_own_phone = (figures["phone"] <= 0) | (figures["hotline"] > 0) | (figures["name_crowd"] >= CHAIN)
    could_be_two = lack_own_phone & (metres >= ONE_SPOT)
    is_one_street = (figures["street_start"] > 0) & (figures["street"] > 0.5)
    # Numbers that are far apart, at points that are not, are a slip of the pen.
    is_other_door = (figures["house_gap"] > NEXT_DOORS) & (metres > np.minimum(figures["house_gap"] / 2, ONE_SITE))
    # So are two providers' numbers for a business that has no branches and no second phone.
    has_no_branches = (figures["corpus_size"] >= SHOWS_CHAINS) & (figures["name_crowd"] == 0) & (figures["phone"] >= 0)
    is_other_door &= ~has_no_branches | (figures["one_source"] > 0) | (figures["hotline"] > 0) | (metres > ONE_SITE)
    are_two_streets = (figures["street_name"] != MISSING) & (figures["street_name"] < MISSPELT)
    is_other_street = are_two_streets | ((figures["street_start"] < 0) & (figures["street"] < 0.5))
    could_be_chance = (figures["house"] > 0) & (figures["highest_house"] < COMMON_HOUSES) & (figures["postcode"] <= 0)
    is_elsewhere = np.where(figures["house"] == 0, np.isinf(metres) & (figures["postcode"] < 0), figures["house"] < 0)
    return {
        # Subway, 200 E Main St; Subway, 200 W Main St
        "the streets differ by a letter": Contradiction(could_be_two & (figures["letter_conflicts"] > 0)),
        # Subway, 200 E 5th St; Subway, 200 E 6th St
        "the streets differ by a number": Contradiction(
            could_be_two & (figures["number_conflicts"] > 0) & (figures["nameless_streets"] > 0)
        ),
        # Starbucks, 410 Pine St; Starbucks, 432 Pine St
        "they are at two doors of one street": Contradiction(
            could_be_two & is_one_street & is_other_door & (figures["numbers"] < 1)
        ),
        # Subway, 10 Main St; Subway, 942 Oak Ave, with the chain's toll-free phone
        "nothing puts two addresses together": Contradiction(
            lack_own_phone & is_elsewhere & (is_other_street | (figures["addresses"] < 2)) & (metres > ONE_SITE),
            UNLIKELY,
        ),
        # Rossmann, Hauptstraße 12; Rossmann, Bahnhofstraße 12
        "they have one number on two streets": Contradiction(
            lack_own_phone & are_two_streets & could_be_chance & (metres > ONE_SITE)
        ),
        # KFC (Harbour); KFC (Airport)
        "they are two named branches": Contradiction(
            (figures["branches"] < 0) & (figures["balance"] < 0), is_firm=False
        ),
    }


def _of_venues(figures: Figures) -> dict[str, Contradiction]:
    """Return the rules that tell a venue from what is named after it."""
    return {
        # Riverside Mall; Zara Riverside Mall
        "one adds a rare word to a venue's name": Contradiction(figures["tenant_left_over"] >= 1, is_firm=False),
        # Panama Hotel, a hotel; Panama Hotel Coffee, a cafe
        "their kinds and names both differ": Contradiction(
            (figures["kinds"] < 0) & (figures["most_what_left_over"] > A_WORD)
        ),
        # Fernway Mall, a mall; Fernway Mall, a bus stop
        "one is a fixture beside the other": Contradiction(figures["fixture_conflicts"] > 0, UNLIKELY),
    }


def _of_neighbours(figures: Figures) -> dict[str, Contradiction]:
    """Return the rules that tell businesses at one address apart."""
    crowd = np.maximum.reduce([figures[f"{kind}_crowd"] for kind in ("site", "point", "phone")])
    lack_own_phone = (figures["phone"] <= 0) | (figures["phone_crowd"] >= CROWD)
    have_shared_phone = (figures["phone_crowd"] >= CROWD) & (figures["name_crowd"] < CHAIN)
    # With one letter or none of its own, the shorter name is only misspelt or spaced differently.
    own_letters = np.rint(figures["shortest_name"] * (1 - figures["most_letter_share"]))
    have_own_words = (figures["least_telling_left_over"] > 0) & (own_letters > 1)
    start_differently = figures["most_first_word"] < 0.5
    differ_in_detail = (figures["most_numbers_left_over"] > 0) | (figures["form_conflicts"] > 0)
    differ_in_a_word = (figures["most_left_over"] > A_WORD) | (figures["branch_left_over"] > A_WORD)
    return {
        # VVK Industries; Gurnam Industries
        "they share little but a trade": Contradiction(
            have_own_words & (figures["telling_shared"] <= start_differently), UNLIKELY, is_firm=False
        ),
        # Pharmacie de la Gare; Café de la Gare
        "their names give two trades": Contradiction((figures["trade_conflicts"] > 0) & lack_own_phone, is_firm=False),
        # Pittsburgh Guitars; Pittsburgh Steak Company
        "they share one word, and each has its own": Contradiction(
            have_own_words & (figures["telling_shared"] == 1) & lack_own_phone, is_firm=False
        ),
        # Ash Creek Solar; Moss Creek Solar, among many names at one address
        "each has a word of its own, in a crowd": Contradiction(
            have_own_words & (crowd >= CROWD) & lack_own_phone, UNLIKELY
        ),
        # Alder Capital LP; Alder Capital Growth LP, with their agent's phone
        "the names differ, and the phone is many firms'": Contradiction(
            have_shared_phone & (differ_in_detail | differ_in_a_word)
        ),
        # Alder Fund LP; Alder Fund II LP, at a registered office
        "the names differ, and the address is very many firms'": Contradiction(
            (figures["site_crowd"] >= THRONG) & (differ_in_detail | (figures["most_telling_left_over"] > 0))
        ),
    }
