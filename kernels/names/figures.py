"""The figures that a model is given about a pair of names, and the sums over one name's words that make them.

Every figure is a whole number or the quotient of two, so that every device gives the same bits.
"""

from typing import NamedTuple

import numpy as np

from gpumatch_kernels.names.alignment import Alignment
from gpumatch_kernels.names.word_pairs import MISSING, SAME, WHOLE
from gpumatch_kernels.names.word_traits import CONTRAST, FILLER, GENERIC, LETTER, LIGHT, NUMBER, ComparedNames
from gpumatch_kernels.primitives import count_bits

FULL_WEIGHT = 256
FEW_NAMES = 200
"""Counts are judged as if the register had this many names more, since in a small one every word is rare."""
NO_COUNT = 1 << 20


class SideFigures(NamedTuple):
    """What one name's words lack in the other name. Light words do not count as missing."""

    found_share: float
    missing_weight: float
    missing_words: float
    missing_numbers: float
    missing_contrasts: float
    missing_letters: float
    rarest_missing: float
    missing_outside_brackets: float
    gaps: float
    squared_share: float
    weight: float
    numbers: float
    same_share: float
    words: float
    missing_light: float
    commonest_missing: float
    least_count_missing: float
    first_missing_at: float
    words_after_missing: float
    first_link: float
    last_link: float
    words_in_brackets: float
    has_form: float
    size: float


class PairFigures(NamedTuple):
    likeness: float
    cosine: float
    found_weight: float
    rarest_found: float
    least_count_found: float
    misspelt: float
    shortened: float
    initials: float
    akin: float
    breaks_in_order: float
    longest_run: float
    replaced_in_place: float
    leftovers_shared: float
    forms: float
    letters_shared: float
    prefix_share: float
    size_ratio: float
    total_missing: float
    register_size: float


PER_SIDE, PER_PAIR = len(SideFigures._fields), len(PairFigures._fields)
MUTUAL = SideFigures._fields.index("weight")
"""A side's first figures mean more when both names have them: a word is replaced, and not just added."""
FIGURES = (
    *(f"{side}_{name}" for side in ("left", "right") for name in SideFigures._fields),
    *(f"both_{name}" for name in SideFigures._fields[:MUTUAL]),
    *PairFigures._fields,
)
WIDTH = len(FIGURES)


class SideSums(NamedTuple):
    weight: int
    lost: int
    """Both in percent."""
    rarest_found: int
    least_count_found: int
    missing_bigrams: int


def log_steps(number: int) -> int:
    """Return about 16 times the base-2 logarithm of a positive number."""
    smeared = number
    for shift in (1, 2, 4, 8, 16, 32):
        smeared |= smeared >> shift
    top = count_bits(np.uint64(smeared)) - 1
    return 16 * top + ((number << 4 >> top) & 15)


def weight_per_step_in(register_size: int) -> int:
    """Return 256 times the weight that a word loses for each step of the logarithm of its count."""
    return (FULL_WEIGHT << 8) // log_steps(register_size + FEW_NAMES)


def weight_of(kind: int, count: int, weight_per_step: int) -> int:
    """Return how much a word says about a name: the rarer it is the more, but little if it is listed as common."""
    weight = max(FULL_WEIGHT - (weight_per_step * log_steps(max(count, 1)) >> 8), 16)
    return min(weight, 24 if kind in (LIGHT, FILLER) else 128 if kind == GENERIC else FULL_WEIGHT)


def sum_up_side(
    names: ComparedNames, pair: Alignment, name: int, base: int, stop: int, weight_per_step: int, own_count: int
) -> tuple[SideFigures, SideSums]:
    """Return the figures of the name whose words are at the places from `base` up to `stop`.

    `own_count` is taken off the count of each word that the left name has.
    """
    total = lost = same = outside = rarest = rarest_found = 0
    squares = found_squares = all_numbers = bigrams = 0
    missing = numbers = contrasts = letters = light = gaps = 0
    commonest = least_missing = least_found = NO_COUNT
    first_missing, last_missing, in_gap = stop, base - 1, False
    for place in range(base, stop):
        word, link, cost = pair.words[place], pair.links[place], pair.costs[place]
        kind, count = names.traits.kinds[word], names.traits.counts[word] - own_count * (base == 0 or link == SAME)
        if kind == LIGHT and names.traits.sizes[word] == 1 and place in (base, stop - 1):
            kind = LETTER  # the Y of SERIES Y links nothing
        weight = weight_of(kind, count, weight_per_step)
        total, lost = total + weight * WHOLE, lost + weight * cost
        squares, found_squares = squares + weight * weight * WHOLE, found_squares + weight * weight * (WHOLE - cost)
        all_numbers += kind == NUMBER
        if link == SAME:
            same, least_found = same + weight * WHOLE, min(least_found, count)
        rarest_found = max(rarest_found, weight * (WHOLE - cost))
        light += link == MISSING and (kind == LIGHT) | (kind == FILLER)
        is_missing = link == MISSING and kind != LIGHT
        if is_missing:
            missing, gaps, numbers = missing + (kind != FILLER), gaps + (not in_gap), numbers + (kind == NUMBER)
            contrasts, letters = contrasts + (kind == CONTRAST), letters + (kind == LETTER)
            rarest, commonest, least_missing = max(rarest, weight), min(commonest, weight), min(least_missing, count)
            bigrams |= names.traits.bigrams[word]
            outside += 0 if names.asides[name] >> (place - base) & 1 else weight
            first_missing, last_missing = min(first_missing, place), place
        in_gap = is_missing
    figures = SideFigures(
        found_share=1 - lost / total,
        missing_weight=lost / WHOLE,
        missing_words=float(missing),
        missing_numbers=float(numbers),
        missing_contrasts=float(contrasts),
        missing_letters=float(letters),
        rarest_missing=float(rarest),
        missing_outside_brackets=float(outside),
        gaps=float(gaps),
        squared_share=found_squares / squares,
        weight=total / WHOLE,
        numbers=float(all_numbers),
        same_share=same / total,
        words=float(stop - base),
        missing_light=float(light),
        commonest_missing=float(commonest),
        least_count_missing=float(least_missing),
        first_missing_at=(first_missing - base) / (stop - base),
        words_after_missing=float(stop - 1 - last_missing),
        first_link=float(pair.links[base]),
        last_link=float(pair.links[stop - 1]),
        words_in_brackets=float(count_bits(np.uint64(names.asides[name]))),
        has_form=float(min(names.forms[name], 1)),
        size=float(names.sizes[name]),
    )
    return figures, SideSums(total, lost, rarest_found, least_found, bigrams)
