"""Where each piece of evidence stands in a pair's row, which the classifier and the contradictions read.

A pair has a stem, the leading words that both names share, and each name has a rest. The short name is the one with
the shorter key. Sizes are in bytes, and a figure of a word that is not there is -1.
"""

from typing import Any, NamedTuple

BRANCHES = 1
"""The bit of a side's `brand` that says that the brand has branches."""


class StemColumns(NamedTuple):
    """The words that both names start with."""

    size: int
    words: int
    rarity: int
    """How unlikely two strangers are to start with them."""
    # How many of the words are of each kind.
    trade: int
    town: int
    person: int
    coined: int
    telling: int
    naming: int
    connective: int
    # The last word of the stem.
    last_size: int
    last_band: int
    last_trade: int
    last_connective: int
    last_follows: int
    # The first word of the name, even if the two do not share all of it.
    first_size: int
    first_band: int
    first_person: int
    first_owner: int
    first_town: int
    first_follows: int
    first_names: int
    # The names that start with the stem.
    family_names: int
    family_continuations: int
    family_alone: int
    family_has_several_trades: int
    family_branch_share: int
    family_trade_share: int
    family_number_share: int


class SideColumns(NamedTuple):
    """One of the two names."""

    left_over: int
    """How much of the key comes after what the two keys share."""
    into_word: int
    """How far what they share reaches into the first word of the rest."""
    ends_in_connective: int
    is_set_off: int
    is_after_comma: int
    brand: int
    """0 for no brand, and more for a better known one, and for one with branches."""
    is_cut: int
    is_domain: int
    has_facilitator: int
    has_number: int
    descriptors: int
    # How many words the rest has, in all and of each kind.
    rest_words: int
    rest_trade: int
    rest_town: int
    rest_filler: int
    rest_coined: int
    rest_telling: int
    rest_person: int
    rest_unmatched: int
    """The telling words of which the other rest has no shorter or longer form."""
    # The first word of the rest.
    next_size: int
    next_band: int
    next_trade: int
    next_town: int
    next_person: int
    next_digit: int
    next_continues_place: int
    next_follows: int
    next_extends: int
    # What is left of that word after what the keys share, which may be a word that was glued on.
    tail_size: int
    tail_band: int
    tail_is_incidental: int


class PairColumns(NamedTuple):
    """How the two names compare. A figure that starts with `same` is 1 or -1, or 0 where one name is silent."""

    shared: int
    shared_share: int
    same_last_word: int
    same_mcc: int
    same_trade: int
    foreign_trade: int
    """1 if the long name's trade is not the short name's brand's, and 2 if such brands keep out of that trade."""
    matched_words: int
    next_words_match: int
    left_over_in_full: int
    gained_in_full: int
    ratio_in_full: int
    edits: int
    letters_missing: int
    share_in_order: int
    rest_in_order: int
    jaro_winkler: int
    shared_after_typo: int
    """How much more the keys share if one slip is passed over where they part."""
    left_over_after_typo: int
    differ_by_s: int
    shared_by: int
    """How many neighbours in sorted order also start with what the two share."""
    # The lesser of the two sides' figures.
    both_rest_telling: int
    both_next_continues_place: int


_GROUPS: dict[str, Any] = {"stem_": StemColumns, "short_": SideColumns, "long_": SideColumns, "": PairColumns}
FEATURES = [prefix + field for prefix, group in _GROUPS.items() for field in group._fields]
WIDTH = len(FEATURES)

STEM = StemColumns(*(FEATURES.index(f"stem_{field}") for field in StemColumns._fields))
SHORT = SideColumns(*(FEATURES.index(f"short_{field}") for field in SideColumns._fields))
LONG = SideColumns(*(FEATURES.index(f"long_{field}") for field in SideColumns._fields))
PAIR = PairColumns(*map(FEATURES.index, PairColumns._fields))
