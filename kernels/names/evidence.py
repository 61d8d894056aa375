"""What speaks for and against two names being one: a row of figures for a model, and a verdict by rules."""

import numpy as np

from gpumatch_kernels.distances import count_characters, lcs_length
from gpumatch_kernels.names.alignment import (
    PLACES,
    RIGHT,
    Alignment,
    is_plainly_apart,
    link_other_words,
    link_same_words,
)
from gpumatch_kernels.names.figures import (
    MUTUAL,
    NO_COUNT,
    PER_PAIR,
    PER_SIDE,
    WIDTH,
    PairFigures,
    sum_up_side,
    weight_per_step_in,
)
from gpumatch_kernels.names.normalizing import FAMILY_SHIFT, NUMBERED, PhraseBuffers
from gpumatch_kernels.names.word_pairs import ACRONYM, AKIN, CUT_OFF, INITIAL, MISSING, MISSPELT, SHORTENED, WHOLE
from gpumatch_kernels.names.word_traits import NUMBER, ComparedNames, NamePairs
from gpumatch_kernels.primitives import Array, count_bits, local_array
from gpumatch_kernels.table import find_key
from gpumatch_kernels.text import common_prefix

LONGEST_COMPARED = 64
"""In bytes, for comparing whole names letter by letter."""
MOST_LOST = 6
"""A name that is alike to another loses no more than one part in so many of its weight."""
LEAST_WORD = 110 * WHOLE
"""However common a missing word is, it counts for this much there."""
OTHER_FAMILY, SAME_FAMILY, ONE_FORM, NO_FORMS, SAME_FORM = range(5)
APART, UNCLEAR, ALIKE = range(3)


def compare_forms(left: int, right: int) -> int:
    if left == right:
        return SAME_FORM if left else NO_FORMS
    family, other_family = left >> FAMILY_SHIFT, right >> FAMILY_SHIFT
    return ONE_FORM if not (family and other_family) else SAME_FAMILY if family == other_family else OTHER_FAMILY


def has_missing_label(names: ComparedNames, lists: PhraseBuffers, pair: Alignment, base: int, stop: int) -> bool:
    """Tell whether a name has a letter more that labels it, as in FUND B. Others are often initials or a cut word."""
    for place in range(base + 1, stop):
        if pair.links[place] == MISSING and names.traits.sizes[pair.words[place]] == 1:
            before = find_key(lists.phrases, names.words.data, pair.bounds[place - 1], pair.bounds[place])
            if lists.roles[before] & NUMBERED or names.traits.kinds[pair.words[place - 1]] == NUMBER:
                return True
    return False


def head_of(data: Array, start: int, stop: int) -> int:
    """Return where the first LONGEST_COMPARED bytes of a span end, at a whole character."""
    end = min(stop, start + LONGEST_COMPARED)
    while end < stop and data[end] & 0xC0 == 0x80:
        end -= 1
    return end


def weigh_pairs(
    first: int,
    last: int,
    names: ComparedNames,
    lists: PhraseBuffers,
    pairs: NamePairs,
    least: int,
    out: Array,
    verdicts: Array,
) -> None:
    """Kernel: write each pair's FIGURES as a row of `out`, and its verdict. Below the `least` verdict, it stops early.

    Names are APART if a word is replaced, or a number, a label or a contrasting word is added. Otherwise they are
    ALIKE if no letter is added, their legal forms can be one, and each loses little of its weight.
    """
    pair = Alignment(
        local_array(PLACES, np.int64),
        local_array(PLACES, np.int64),
        local_array(PLACES, np.int64),
        local_array(PLACES, np.int64),
        local_array(PLACES, np.int64),
    )
    data, weight_per_step = names.words.data, weight_per_step_in(pairs.register_size)
    for number in range(first, last):
        left, right, row = pairs.left[number], pairs.right[number], number * WIDTH
        forms = compare_forms(names.forms[left], names.forms[right])
        if forms == OTHER_FAMILY and least == ALIKE:
            verdicts[number] = UNCLEAR
            continue
        stop, right_stop = link_same_words(names, left, right, pair)
        is_apart = is_plainly_apart(names, pair, stop, right_stop)
        if is_apart and least > APART:
            verdicts[number] = APART
            continue
        link_other_words(names, lists, left, right, stop, right_stop, pair)
        total = lost = rarest_found = sides_with_more = 0
        cosine, shared_bigrams, fewest_bigrams = 1.0, -1, 64
        least_found, verdict = NO_COUNT, APART if is_apart else UNCLEAR if forms == OTHER_FAMILY else ALIKE
        for side in range(2):
            name, base, end = (right, RIGHT, right_stop) if side else (left, 0, stop)
            own, sums = sum_up_side(names, pair, name, base, end, weight_per_step, pairs.left_is_counted)
            for figure in range(PER_SIDE):
                out[row + side * PER_SIDE + figure] = own[figure]
            total, lost, sides_with_more = total + sums.weight, lost + sums.lost, sides_with_more + (own.gaps > 0)
            rarest_found, least_found = max(rarest_found, sums.rarest_found), min(least_found, sums.least_count_found)
            cosine, shared_bigrams = cosine * own.squared_share, shared_bigrams & sums.missing_bigrams
            fewest_bigrams = min(fewest_bigrams, count_bits(np.uint64(sums.missing_bigrams)))
            is_labelled = own.missing_letters > 0 and has_missing_label(names, lists, pair, base, end)
            if is_labelled or own.missing_numbers + own.missing_contrasts > 0 or sides_with_more == 2:
                verdict = APART
            elif own.missing_letters > 0 or max(sums.lost, own.missing_words * LEAST_WORD) * MOST_LOST > sums.weight:
                verdict = min(verdict, UNCLEAR)
        for figure in range(MUTUAL):
            out[row + 2 * PER_SIDE + figure] = min(out[row + figure], out[row + PER_SIDE + figure])

        misspelt = shortened = initials = akin = breaks = run = longest_run = in_place = 0
        expected = RIGHT
        for place in range(stop):
            link = pair.links[place]
            misspelt += link == MISSPELT
            initials += link == INITIAL
            akin += link == AKIN
            shortened += (link == CUT_OFF) | (link == SHORTENED) | (link == ACRONYM)
            if link == MISSING:
                in_place, run = in_place + (expected < right_stop and pair.links[expected] == MISSING), 0
            else:
                partner = pair.partners[place]
                breaks, run = breaks + (partner < expected - 1), run * (partner == expected) + 1
                longest_run, expected = max(longest_run, run), partner + 1
        verdicts[number] = min(verdict, UNCLEAR if akin else ALIKE)
        if verdicts[number] < least:
            continue

        start, right_start = pair.bounds[0], pair.bounds[RIGHT]
        size, right_size = max(pair.bounds[stop] - start, 1), max(pair.bounds[right_stop] - right_start, 1)
        end, right_end = head_of(data, start, pair.bounds[stop]), head_of(data, right_start, pair.bounds[right_stop])
        compared = count_characters(data, start, end) + count_characters(data, right_start, right_end)
        shorter = min(size, right_size)
        figures = PairFigures(
            likeness=1 - lost / total,
            cosine=cosine,
            found_weight=(total - lost) / WHOLE,
            rarest_found=rarest_found / WHOLE,
            least_count_found=float(least_found),
            misspelt=float(misspelt),
            shortened=float(shortened),
            initials=float(initials),
            akin=float(akin),
            breaks_in_order=float(breaks),
            longest_run=float(longest_run),
            replaced_in_place=float(in_place),
            leftovers_shared=count_bits(np.uint64(shared_bigrams)) / (fewest_bigrams + 2),
            forms=float(forms),
            letters_shared=2 * lcs_length(data, start, end, data, right_start, right_end) / max(compared, 1),
            prefix_share=common_prefix(data, start, end, data, right_start, right_end) / shorter,
            size_ratio=size / right_size,
            total_missing=lost / WHOLE,
            register_size=float(pairs.register_size),
        )
        for figure in range(PER_PAIR):
            out[row + 2 * PER_SIDE + MUTUAL + figure] = figures[figure]
