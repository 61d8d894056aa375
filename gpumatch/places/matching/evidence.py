"""What the classifier is told about a pair of records. Nothing depends on which of the two comes first.

Where a figure has a value for each record, `least_` and `most_` give the two in order.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz import process
from rapidfuzz.distance import LCSseq

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.device import CPU
from gpumatch.compute.string_index import shared_prefixes
from gpumatch.compute.text import Text
from gpumatch.compute.words import Words
from gpumatch.places.matching.columns import RecordColumns, RecordPairs
from gpumatch.places.matching.phonetics import as_sounds
from gpumatch.places.matching.vocabulary import is_number, is_syllable, word_list
from gpumatch.places.matching.word_counts import WordCounts, weigh
from gpumatch.places.splitting import buffers_of
from gpumatch_kernels.names.words import align_words
from gpumatch_kernels.places.words import NO_HOUSE
from gpumatch_kernels.primitives import Array

Figures = dict[str, Array]

FIELDS = [
    *("name", "branch", "address", "city", "lat", "lon", "house", "signature_low", "signature_high"),
    *("name_code", "branch_code", "unit_code", "street_code", "phone_code", "domain_code", "postcode_code"),
]
"""What is read of a normalized record."""
MISSING = -1
FOUND = 0.5
"""The least likeness of a word that counts as present."""
CLOSE, DISTANT = 150, 500
"""In metres."""
SIGNS = ("house", "street", "postcode", "city", "phone", "branches")


@dataclass(frozen=True)
class FieldWords:
    """The words of one field: the left records' rows, and then the right ones'."""

    words: Words
    weights: Array

    @staticmethod
    def of(strings: pa.ChunkedArray, weights: Array) -> "FieldWords":
        words = Words.of(strings)
        return FieldWords(words, weigh(words, weights))

    def found_in(self, other: "FieldWords", crossed: bool = True) -> Array:
        """Each word's likeness to a part of a field of the other record, or else of its own."""
        rows = np.arange(len(self.words))
        likeness = np.empty(len(self.weights), np.float32)
        other_rows = np.roll(rows, len(rows) // 2) if crossed else rows
        sides = (rows, *buffers_of(self.words), other_rows, *buffers_of(other.words))
        CPU.launch(align_words, len(rows), *sides, self.words.offsets, likeness)
        return likeness

    def total(self, values: Array) -> Array:
        """A row for the left records and one for the right."""
        return np.bincount(self.words.owners, values, len(self.words)).reshape(2, -1)

    def greatest(self, values: Array) -> Array:
        greatest = np.zeros(len(self.words), np.float32)
        np.maximum.at(greatest, self.words.owners, values)
        return greatest.reshape(2, -1)

    @cached_property
    def mass(self) -> Array:
        return self.total(self.weights)

    def share(self, likeness: Array, among: Array | bool = True) -> Array:
        """Of each record's weight, how much is accounted for."""
        weights = self.weights * among
        mass = self.mass if among is True else self.total(weights)
        return np.where(mass > 0, self.total(weights * likeness) / np.maximum(mass, 1e-9), MISSING)

    def among(self, listed: str) -> Array:
        return word_list(listed).find(self.words.text) >= 0


def about(
    normalized: pa.Table, left: Array, right: Array, word_counts: WordCounts, phonetic: Sequence[str] = ()
) -> Figures:
    records = normalized.select(FIELDS).take(np.concatenate([left, right])).combine_chunks()
    rows = np.arange(len(left))
    pairs = RecordPairs(RecordColumns(records), rows, rows + len(rows))
    name, branch = (FieldWords.of(records[field], word_counts.name) for field in ("name", "branch"))
    address, city = (FieldWords.of(records[field], word_counts.address) for field in ("address", "city"))
    figures = {
        **_names(name, branch, address, city),
        "addresses": (address.mass > 0).sum(axis=0),
        **_letters(name.words.joined, pairs),
        **_branches(name, branch, address),
        **_addresses(address, city, pairs),
        **{key: _sounds(name, key) for key in phonetic},
        "metres": np.nan_to_num(pairs.metres, nan=MISSING),
        "nearness": np.nan_to_num(np.log(CLOSE / (pairs.metres + 1))),
        **{field: pairs.agreement(f"{field}_code") for field in ("phone", "domain", "postcode", "unit")},
    }
    # Counts carry what was learnt about one sign of where a place is to inputs that only have others.
    signs = np.array([*(figures[sign] for sign in SIGNS), 1.0 * (pairs.metres < CLOSE) - (pairs.metres > DISTANT)])
    agreeing, conflicting = (signs > 0.3).sum(axis=0), (signs < -0.3).sum(axis=0)
    return figures | {"conflicts": conflicting, "balance": agreeing - conflicting}


def _ordered(name: str, sides: Array) -> Figures:
    return {f"least_{name}": sides.min(axis=0), f"most_{name}": sides.max(axis=0)}


def _names(name: FieldWords, branch: FieldWords, address: FieldWords, city: FieldWords) -> Figures:
    in_name = name.found_in(name)
    found = np.maximum(in_name, name.found_in(branch))
    in_address = name.found_in(address)
    # A word that is in either address says where the place is, and not what it is.
    is_where = np.maximum.reduce([in_address, name.found_in(address, crossed=False), name.found_in(city)]) > 0.7
    left_over = name.weights * (1 - found)
    shares, numbers = name.share(found), is_number(name.words)
    is_part = name.among("parts.txt")
    is_venue = (name.total(name.among("venues.txt")) > 0) & (shares > 0.9)
    is_first, is_last = name.words.places == 0, np.append(name.words.places[1:] == 0, True)[: len(found)]
    return {
        **_ordered("name_share", shares),
        **_ordered("core_share", name.share(in_name)),
        **_ordered("what_share", name.share(found, ~is_where)),
        **_ordered("left_over", name.total(left_over)),
        **_ordered("what_left_over", name.total(left_over * ~is_where)),
        **_ordered("rarest_left_over", name.greatest(left_over * ~is_where)),
        **_ordered("first_word", name.total(found * is_first)),
        **_ordered("last_word", name.total(found * is_last)),
        **_ordered("numbers_left_over", name.total(numbers & (found < 1))),
        **_ordered("mass", name.mass),
        "parts_left_over": name.total(is_part & (found < FOUND)).sum(axis=0),
        "tenant_left_over": (name.total(np.maximum(name.weights, is_part) * (found < FOUND))[::-1] * is_venue).max(
            axis=0
        ),
        "grounds_shared": name.total(name.among("grounds.txt") * in_name).min(axis=0) > 0,
        "shared": name.total(name.weights * in_name).min(axis=0),
        "what_shared": name.total(name.weights * in_name * ~is_where).min(axis=0),
        "rarest_shared": name.greatest(name.weights * in_name).min(axis=0),
        "name_in_address": name.share(in_address).max(axis=0),
        "syllables": name.total(is_syllable(name.words)).min(axis=0) > 0,
    }


def _sounds(name: FieldWords, key: str) -> Array:
    sounds = FieldWords(Words.of(as_sounds(name.words, key)), name.weights)
    share: Array = sounds.share(sounds.found_in(sounds)).mean(axis=0)
    return share


def _common_letters(text: Text) -> Array:
    """The length of each pair's longest common subsequence."""
    strings = to_numpy(pc.ascii_lower(text.to_arrow())).reshape(2, -1)
    common: Array = process.cpdist(*strings, scorer=LCSseq.similarity, dtype=np.int32)
    return common


def _letters(names: Text, pairs: RecordPairs) -> Figures:
    sizes = np.maximum(names.sizes().reshape(2, -1), 1)
    return {
        **_ordered("letter_share", _common_letters(names) / sizes),
        "prefix_share": shared_prefixes(names, pairs.left, pairs.right) / sizes.min(axis=0),
        "overlap": pairs.overlap,
        "shortest_name": sizes.min(axis=0),
    }


def _branches(name: FieldWords, branch: FieldWords, address: FieldWords) -> Figures:
    found = np.maximum.reduce([branch.found_in(field) for field in (name, branch, address)])
    shares = branch.share(found)
    are_both = shares.min(axis=0) > MISSING
    return {
        "branches": np.where(are_both, 2 * shares.max(axis=0) - 1, 0),
        "branch_parts_left_over": branch.total(branch.among("parts.txt") & (found < FOUND)).sum(axis=0),
        "branch_left_over": branch.total(branch.weights * (1 - found)).max(axis=0),
        "lone_branch": np.where(are_both, MISSING, shares.max(axis=0)),
    }


def _addresses(address: FieldWords, city: FieldWords, pairs: RecordPairs) -> Figures:
    found, numbers = address.found_in(address), is_number(address.words)
    streets, shared_numbers = address.share(found, ~numbers), address.share(found, numbers)
    houses, house = pairs.both("house"), pairs.agreement("house", NO_HOUSE)
    return {
        "house": house,
        "house_gap": np.where(house == 0, MISSING, np.abs(houses[0] - houses[1])),
        "street": _agreement(streets, streets.max(axis=0)),
        "whole_street": _agreement(streets, streets.min(axis=0)),
        "street_start": pairs.agreement("street_code"),
        "numbers": _agreement(shared_numbers, shared_numbers.max(axis=0)),
        "city": _agreement(cities := city.share(city.found_in(city)), cities.max(axis=0)),
    }


def _agreement(sides: Array, share: Array) -> Array:
    """From -1 to 1, and 0 where either record has nothing to compare."""
    return np.where(sides.min(axis=0) > MISSING, 2 * share - 1, 0)
