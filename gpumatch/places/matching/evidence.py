"""What the classifier is told about a pair of records. Nothing depends on which of the two comes first.

Where a figure has a value for each record, `least_` and `most_` give the two in order. Users' models name these
figures, so a figure may be added but must keep its meaning.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from gpumatch.compute.words import Words
from gpumatch.places.matching.alignment import TEXTS, AlignedWords, likeness_of
from gpumatch.places.matching.categories import FIXTURES, UNLISTED
from gpumatch.places.matching.columns import RecordColumns, RecordPairs
from gpumatch.places.matching.contacts import TOLL_FREE_BIT
from gpumatch.places.matching.counts import CorpusCounts
from gpumatch.places.matching.phonetics import as_sounds
from gpumatch_kernels.names.normalizing import FAMILY_SHIFT
from gpumatch_kernels.places.evidence import (
    ADDRESS,
    NAME,
    PART,
    TRADE_SHIFT,
    VENUE,
    NameTotals,
    OtherTotals,
    total_names,
    total_others,
)
from gpumatch_kernels.places.houses import ALL_BITS, NO_HOUSE, NUMBER_BITS, TYPE_BITS
from gpumatch_kernels.primitives import Array

Figures = dict[str, Array]

FIELDS = [
    *(*TEXTS, "lat", "lon", "house", "street_end", "qualifiers", "kinds", "form", "signature_low", "signature_high"),
    *("name_code", "branch_code", "unit_code", "street_code", "site_code", "phone_code", "domain_code"),
    *("postcode_code", "source"),
]
"""These columns of a normalized record are read."""
MISSING = -1
CLOSE, DISTANT = 150, 500
"""Points within CLOSE metres are a sign of one place, and points beyond DISTANT a sign of two."""
SIGNS = ("house", "street", "postcode", "city", "phone", "branches")
QUALIFIERS = {"letter": (0, TYPE_BITS), "type": (TYPE_BITS, NUMBER_BITS), "number": (NUMBER_BITS, ALL_BITS)}


def about(
    normalized: pa.Table, left: Array, right: Array, counts: CorpusCounts, phonetic: Sequence[str] = ()
) -> Figures:
    """Return the figures of some pairs of rows."""
    sides = normalized.select(FIELDS).take(np.concatenate([left, right])).combine_chunks()
    rows = np.arange(len(left))
    pairs, alignment = RecordPairs(RecordColumns(sides), rows, rows + len(rows)), AlignedWords.of(sides, counts)
    names, others = alignment.totals(total_names, NameTotals), alignment.totals(total_others, OtherTotals)
    figures = {
        **_names(names),
        **_letters(alignment, pairs),
        **_branches(others),
        **_addresses(others, pairs),
        "street_name": _street_names(alignment, pairs),
        **_categories(names, pairs),
        **_crowds(counts, pairs),
        **{key: _sounds(alignment, names, key) for key in phonetic},
        "metres": np.nan_to_num(pairs.metres, nan=MISSING),
        "nearness": np.nan_to_num(np.log(CLOSE / (pairs.metres + 1))),
        "corpus_size": np.full(len(left), counts.size),
        "one_source": np.equal(*pairs.both("source")),
        "hotline": np.bitwise_and(*pairs.both("phone_code")) & TOLL_FREE_BIT > 0,
        **{field: pairs.agreement(f"{field}_code") for field in ("phone", "domain", "postcode", "unit")},
    }
    # Counts carry what was learnt about one sign of where a place is to inputs that only have others.
    signs = np.array([*(figures[sign] for sign in SIGNS), 1.0 * (pairs.metres < CLOSE) - (pairs.metres > DISTANT)])
    agreeing, conflicting = (signs > 0.3).sum(axis=0), (signs < -0.3).sum(axis=0)
    return figures | {"conflicts": conflicting, "balance": agreeing - conflicting}


def qualifier_conflicts(pairs: RecordPairs) -> Figures:
    """Mark the pairs whose streets each have a letter, type or number that the other lacks: E Main St, W Main St."""
    left, right = pairs.both("qualifiers")
    masks = {name: (1 << stop) - (1 << start) for name, (start, stop) in QUALIFIERS.items()}
    only_left, only_right = left & ~right, right & ~left
    return {f"{name}_conflicts": (only_left & mask != 0) & (only_right & mask != 0) for name, mask in masks.items()}


def form_conflicts(pairs: RecordPairs) -> Array:
    """Mark the pairs whose legal forms are of different families, as Ltd and LP are."""
    left, right = (forms >> FAMILY_SHIFT for forms in pairs.both("form"))
    conflicts: Array = (left != right) & (left != 0) & (right != 0)
    return conflicts


def _ordered(name: str, sides: Array) -> Figures:
    return {f"least_{name}": np.minimum(*sides), f"most_{name}": np.maximum(*sides)}


def _share(found: Array, mass: Array) -> Array:
    """Return how much of each record's weight is accounted for, or MISSING where it has none."""
    return np.where(mass > 0, found / np.maximum(mass, np.float32(1e-9)), MISSING)


def _agreement(shares: Array, share: Array) -> Array:
    """Return a share as a number from -1 to 1, and 0 where either record has nothing to compare."""
    return np.where(np.minimum(*shares) > MISSING, 2 * share - 1, 0)


def _names(totals: NameTotals) -> Figures:
    shares = _share(totals.found, totals.mass)
    is_venue = (totals.lists.astype(np.int32) & VENUE > 0) & (shares > 0.9)
    return {
        **_ordered("name_share", shares),
        **_ordered("core_share", _share(totals.shared, totals.mass)),
        **_ordered("what_share", _share(totals.what_found, totals.what_mass)),
        **_ordered("left_over", totals.mass - totals.found),
        **_ordered("what_left_over", totals.what_mass - totals.what_found),
        **_ordered("rarest_left_over", totals.rarest_left_over),
        **_ordered("telling_left_over", totals.telling_left_over),
        **_ordered("first_word", totals.first_word),
        **_ordered("last_word", totals.last_word),
        **_ordered("numbers_left_over", totals.numbers_left_over),
        **_ordered("mass", totals.mass),
        "parts_left_over": np.add(*totals.parts_left_over),
        "tenant_left_over": np.maximum(*totals.tenant_left_over[::-1] * is_venue),
        "grounds_shared": np.minimum(*totals.grounds_shared) > 0,
        "shared": np.minimum(*totals.shared),
        "what_shared": np.minimum(*totals.what_shared),
        "rarest_shared": np.minimum(*totals.rarest_shared),
        "telling_shared": np.minimum(*totals.telling_shared),
        "name_in_address": np.maximum(*_share(totals.in_address, totals.mass)),
        "syllables": np.minimum(*totals.has_syllables) > 0,
    }


def _sounds(alignment: AlignedWords, totals: NameTotals, key: str) -> Array:
    """Return the mean share of the two names that sounds like a part of the other."""
    sides, names = np.arange(alignment.sides), alignment.words_of(NAME)
    written = alignment.words.text.to_arrow()[names]
    sounds = Words.of(as_sounds(alignment.words.offsets[: len(sides) + 1], written, key))
    likeness = likeness_of(sounds, sides, np.roll(sides, len(sides) // 2))
    found = np.bincount(sounds.owners, alignment.facts.weights[names] * likeness, len(sides))
    share: Array = _share(found.reshape(2, -1), totals.mass).mean(axis=0)
    return share


def _letters(alignment: AlignedWords, pairs: RecordPairs) -> Figures:
    bounds = alignment.words.text.offsets[alignment.words.offsets[: alignment.sides + 1]]
    sizes, (common, prefixes) = np.maximum(np.diff(bounds), 1).reshape(2, -1), alignment.letters_in_common()
    return {
        **_ordered("letter_share", common / sizes),
        "prefix_share": prefixes / np.minimum(*sizes),
        "overlap": pairs.overlap,
        "shortest_name": np.minimum(*sizes),
    }


def _branches(totals: OtherTotals) -> Figures:
    shares = _share(totals.branch_found, totals.branch_mass)
    return {
        "branches": _agreement(shares, np.maximum(*shares)),
        "branch_parts_left_over": np.add(*totals.branch_parts_left_over),
        "branch_left_over": np.maximum(*totals.branch_mass - totals.branch_found),
        "lone_branch": np.where(np.minimum(*shares) > MISSING, MISSING, np.maximum(*shares)),
    }


def _addresses(totals: OtherTotals, pairs: RecordPairs) -> Figures:
    streets, numbers = _share(totals.street_found, totals.street_mass), _share(totals.number_found, totals.number_mass)
    cities = _share(totals.city_found, totals.city_mass)
    houses, house = pairs.both("house"), pairs.agreement("house", NO_HOUSE)
    return {
        "addresses": (totals.street_mass + totals.number_mass > 0).sum(axis=0),
        "house": house,
        "highest_house": np.maximum(*houses),
        "house_gap": np.where(house == 0, MISSING, np.abs(houses[0] - houses[1])),
        "street": _agreement(streets, np.maximum(*streets)),
        "whole_street": _agreement(streets, np.minimum(*streets)),
        "street_start": pairs.agreement("street_code"),
        "numbers": _agreement(numbers, np.maximum(*numbers)),
        "city": _agreement(cities, np.maximum(*cities)),
        "nameless_streets": np.minimum(*totals.street_telling) == 0,
        **qualifier_conflicts(pairs),
    }


def _street_names(alignment: AlignedWords, pairs: RecordPairs) -> Array:
    """Return how well the last word of either street's name is found in the other address, or MISSING."""
    ends = pairs.columns["street_end"]
    firsts = alignment.words.offsets[ADDRESS * alignment.sides :][: alignment.sides]
    found = alignment.facts.in_address[firsts + np.maximum(ends, 0)].reshape(2, -1)
    return np.where(np.minimum(*pairs.both("street_end")) >= 0, found.max(axis=0), MISSING)


def _categories(totals: NameTotals, pairs: RecordPairs) -> Figures:
    """Return whether the kinds agree, and whether one record is a fixture, such as a bus stop, and the other not."""
    kinds = np.array(pairs.both("kinds"))
    listed, is_fixture = kinds & ~UNLISTED, (kinds != 0) & (kinds & ~FIXTURES == 0)
    share_kind = listed[0] & listed[1] != 0
    # Without a category, a house number or a phone shows a venue, unless the name is that of a fixture.
    has_door = (np.array(pairs.both("house")) != NO_HOUSE) | (np.array(pairs.both("phone_code")) != 0)
    is_other = (kinds != 0) | (has_door & (totals.lists.astype(np.int32) & PART == 0))
    trades = totals.lists.astype(np.int32) >> TRADE_SHIFT
    trades[trades & 1 > 0] = 1  # the first trade overrides the others
    return {
        "trade_conflicts": (np.minimum(*trades) > 0) & (trades[0] & trades[1] == 0),
        "kinds": np.where(np.minimum(*listed) > 0, 2 * share_kind - 1, 0),
        "fixture_conflicts": (is_fixture & is_other[::-1]).any(axis=0) & ~share_kind,
        "form_conflicts": form_conflicts(pairs),
    }


def _crowds(counts: CorpusCounts, pairs: RecordPairs) -> Figures:
    """Return how many names have either record's address, point or phone, and how many localities its name."""
    return {f"{kind}_crowd": counts.crowd_sizes(kind, pairs) for kind in counts.crowds}
