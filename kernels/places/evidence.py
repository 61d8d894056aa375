"""Totals over the words of each side of a pair, once every word has been looked for in the other side's fields.

The words of all sides lie field by field: every name, then every branch, every address and every city. Within a
field the left sides come first.
"""

from typing import NamedTuple

import numpy as np

from gpumatch_kernels.distances import lcs_length
from gpumatch_kernels.names.normalizing import is_digit
from gpumatch_kernels.places.names import is_syllable
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.text import common_prefix
from gpumatch_kernels.words import WordBuffers

NAME, BRANCH, ADDRESS, CITY = range(4)
GENERIC, PART, VENUE, GROUNDS = 1, 2, 4, 8
"""The lists that a word is in, as bits."""
TRADE_SHIFT = 4
"""The bits from this one on are the trades that it names. A float32 total holds at most 20 of them."""
FOUND = 0.5
"""The least likeness of a word that counts as present."""
SAYS_WHERE = 0.7
"""A word of a name that is this like one of an address or city says where the place is, and not what it is."""


class WordLikeness(NamedTuple):
    """A value for each word. `in_name` and the like are its likeness to a part of that field of the other side."""

    weights: Array
    lists: Array
    in_name: Array
    in_branch: Array
    in_address: Array
    in_own_address: Array
    in_city: Array


class NameTotals(NamedTuple):
    """A value for each side. Most are sums of weights, and `what_` leaves out the words that say where."""

    mass: Array
    found: Array
    """In the other's name or branch."""
    shared: Array
    """In the other's name."""
    in_address: Array
    what_mass: Array
    what_found: Array
    what_shared: Array
    rarest_left_over: Array
    rarest_shared: Array
    telling_left_over: Array
    """How many words are missing that are not generic and do not say where."""
    telling_shared: Array
    first_word: Array
    last_word: Array
    numbers_left_over: Array
    parts_left_over: Array
    tenant_left_over: Array
    grounds_shared: Array
    lists: Array
    """The lists that any of the words is in."""
    has_syllables: Array


class OtherTotals(NamedTuple):
    """For each side, the weight of a field's words and how much of that the other side has."""

    branch_mass: Array
    branch_found: Array
    branch_parts_left_over: Array
    street_mass: Array
    street_found: Array
    street_telling: Array
    """How many of the address's words are neither numbers nor generic."""
    number_mass: Array
    number_found: Array
    city_mass: Array
    city_found: Array


def total_names(first: int, last: int, words: WordBuffers, facts: WordLikeness, totals: NameTotals) -> None:
    """Kernel: add up each side's name. The totals start at 0."""
    for side in range(first, last):
        head, tail, lists = words.offsets[side], words.offsets[side + 1], 0
        if words.bounds[head] == words.bounds[tail]:
            continue
        for word in range(head, tail):
            weight, shared, initial = facts.weights[word], facts.in_name[word], words.data[words.bounds[word]]
            found, is_part = max(shared, facts.in_branch[word]), facts.lists[word] & PART > 0
            totals.mass[side] += weight
            totals.found[side] += weight * found
            totals.shared[side] += weight * shared
            totals.in_address[side] += weight * facts.in_address[word]
            totals.rarest_shared[side] = max(totals.rarest_shared[side], weight * shared)
            if max(facts.in_address[word], facts.in_own_address[word], facts.in_city[word]) <= SAYS_WHERE:
                totals.what_mass[side] += weight
                totals.what_found[side] += weight * found
                totals.what_shared[side] += weight * shared
                totals.rarest_left_over[side] = max(totals.rarest_left_over[side], weight * (1 - found))
                if not facts.lists[word] & GENERIC:
                    totals.telling_left_over[side] += found < FOUND
                    totals.telling_shared[side] += found >= FOUND
            if found < FOUND:
                totals.parts_left_over[side] += is_part
                totals.tenant_left_over[side] += 1 if is_part else weight
            if word == head:
                totals.first_word[side] = found
            totals.last_word[side] = found
            totals.numbers_left_over[side] += is_digit(initial) and found < 1
            totals.grounds_shared[side] += shared if facts.lists[word] & GROUNDS else 0
            totals.has_syllables[side] = max(totals.has_syllables[side], is_syllable(initial))
            lists |= facts.lists[word]
        totals.lists[side] = lists


def total_others(first: int, last: int, words: WordBuffers, facts: WordLikeness, totals: OtherTotals) -> None:
    """Kernel: add up each side's branch, address and city. The totals start at 0."""
    offsets, sides = words.offsets, len(totals.city_mass)
    for side in range(first, last):
        for word in range(offsets[BRANCH * sides + side], offsets[BRANCH * sides + side + 1]):
            found = max(facts.in_name[word], facts.in_branch[word], facts.in_address[word])
            totals.branch_mass[side] += facts.weights[word]
            totals.branch_found[side] += facts.weights[word] * found
            totals.branch_parts_left_over[side] += facts.lists[word] & PART > 0 and found < FOUND
        for word in range(offsets[ADDRESS * sides + side], offsets[ADDRESS * sides + side + 1]):
            weight = facts.weights[word]
            if weight > 0 and is_digit(words.data[words.bounds[word]]):
                totals.number_mass[side] += weight
                totals.number_found[side] += weight * facts.in_address[word]
            else:
                totals.street_mass[side] += weight
                totals.street_telling[side] += weight > 0 and not facts.lists[word] & GENERIC
                totals.street_found[side] += weight * facts.in_address[word]
        for word in range(offsets[CITY * sides + side], offsets[CITY * sides + side + 1]):
            totals.city_mass[side] += facts.weights[word]
            totals.city_found[side] += facts.weights[word] * facts.in_city[word]


def compare_letters(first: int, last: int, words: WordBuffers, common: Array, prefixes: Array) -> None:
    """Kernel: find how many letters each pair's names have in the same order, and how many they both start with."""
    data, pairs = words.data, len(common)
    for pair in range(first, last):
        start, stop = words.bounds[words.offsets[pair]], words.bounds[words.offsets[pair + 1]]
        begin, end = words.bounds[words.offsets[pairs + pair]], words.bounds[words.offsets[pairs + pair + 1]]
        prefix = prefixes[pair] = common_prefix(data, start, stop, data, begin, end)
        is_settled = prefix == np.int64(min(stop - start, end - begin))
        common[pair] = prefix + (0 if is_settled else lcs_length(data, start + prefix, stop, data, begin + prefix, end))
