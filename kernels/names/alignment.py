"""Which word of one name stands for which word of another, and how loosely.

The two names' words are given places: the left's from 0 on, and the right's from RIGHT on. The word at place p lies
from `bounds[p]` up to `bounds[p + 1]`, and is `words[p]` among all the names' words. Each place gets a link, a cost
in percent of the word's weight, and the place of its partner.
"""

from typing import NamedTuple

import numpy as np

from gpumatch_kernels.distances import osa_distance
from gpumatch_kernels.names.normalizing import PhraseBuffers, is_digit
from gpumatch_kernels.names.word_traits import (
    CONTRAST,
    FILLER,
    GENERIC,
    LETTER,
    LETTER_O,
    LIGHT,
    NUMBER,
    A,
    ComparedNames,
    E,
    S,
    Y,
    is_vowel,
)
from gpumatch_kernels.primitives import Array, count_bits
from gpumatch_kernels.table import equal_spans, find_key
from gpumatch_kernels.text import common_prefix

RIGHT = 48
"""In a name of more words, the last place holds all the rest."""
PLACES = 2 * RIGHT
LONGEST_WORD = 32
"""Longer words are equal or not."""
CUT_NAME = 20
"""A name of this many bytes may have been cut to fit a field."""
SAME, GLUED, PLURAL, SOUNDS_ALIKE, CUT_OFF, MISSPELT, ACRONYM, SHORTENED, INITIAL, AKIN, MISSING = range(11)
WHOLE, AKIN_COST = 100, 60
IN_USE = 5
"""A word that so many names have is not taken for a slip."""


class Alignment(NamedTuple):
    """One thread's room for a pair. Each array has a value for each place."""

    words: Array
    bounds: Array
    links: Array
    costs: Array
    partners: Array


def place_words(names: ComparedNames, name: int, base: int, pair: Alignment) -> int:
    """Give a name's words their places from `base` on, and return the place after the last."""
    head, tail = names.words.offsets[name], names.words.offsets[name + 1]
    count = min(tail - head, RIGHT - 1)
    for at in range(count):
        pair.words[base + at], pair.bounds[base + at] = head + at, names.words.bounds[head + at]
        pair.links[base + at], pair.costs[base + at], pair.partners[base + at] = MISSING, WHOLE, -1
    pair.bounds[base + count] = names.words.bounds[tail]
    return base + count


def join(pair: Alignment, start: int, stop: int, other_start: int, other_stop: int, link: int, cost: int) -> None:
    """Link two runs of places."""
    for place in range(start, stop):
        pair.links[place], pair.costs[place], pair.partners[place] = link, cost, other_start
    for place in range(other_start, other_stop):
        pair.links[place], pair.costs[place], pair.partners[place] = link, cost, start


def is_contraction(data: Array, start: int, stop: int, full_start: int, full_stop: int) -> bool:
    """Tell whether a word is a longer one without its vowels and more: MGMT and RPR are, ESS for EXPRESS is not."""
    at, skipped = start + 1, 0
    for position in range(full_start + 1, full_stop):
        if at < stop and data[at] == data[position]:
            if is_vowel(data[at]) and at > start + 1:
                return False
            at += 1
        elif at == start + 1:
            skipped += not is_vowel(data[position])
    return at == stop and skipped < 2


def slip_cost(names: ComparedNames, pair: Alignment, short: int, long: int, shared: int) -> int:
    """Return what it costs to take one word for a misspelling of another that is not shorter, or WHOLE if it is none.

    The words start with `shared` bytes in common.
    """
    data, traits, word, other = names.words.data, names.traits, pair.words[short], pair.words[long]
    start, stop, other_start, other_stop = (
        pair.bounds[short],
        pair.bounds[short + 1],
        pair.bounds[long],
        pair.bounds[long + 1],
    )
    size, other_size, last_letter = traits.sizes[word], traits.sizes[other], data[other_stop - 1]
    if size < 3 or other_size - size > 3 or not (shared or data[stop - 1] == last_letter):
        return WHOLE
    if size > 5 and count_bits(np.uint64(traits.bigrams[word] & traits.bigrams[other])) < 3:
        return WHOLE
    edits = osa_distance(data, start, stop, data, other_start, other_stop)
    is_swap = edits == 1 and shared + 1 < stop - start and data[start + shared + 1] != data[other_start + shared + 1]
    is_replaced = size == other_size and not is_swap
    # MARK and MARY, MARIA and MARIO, and INDIA and INDIANA where both are in use, are no slips for each other.
    is_another = size < 4 + is_replaced or (size < 8 and shared >= other_size - 1 and last_letter in (A, LETTER_O))
    if not is_another and min(traits.counts[word], traits.counts[other]) < IN_USE:
        if edits <= 1 + (size > 7) and (shared or size > 5):
            return (120 if is_replaced else 90) * edits // other_size  # type: ignore[no-any-return]
        if edits == 2 and size > 5 and shared and traits.consonants[word] == traits.consonants[other]:
            return 20
    return AKIN_COST if 3 * edits <= other_size else WHOLE


def relate(names: ComparedNames, pair: Alignment, short: int, long: int, may_be_cut: bool) -> tuple[int, int]:
    """Return the link and the cost between two unequal words, of which the first is not the longer."""
    data, traits, word, other = names.words.data, names.traits, pair.words[short], pair.words[long]
    start, stop, other_start, other_stop = (
        pair.bounds[short],
        pair.bounds[short + 1],
        pair.bounds[long],
        pair.bounds[long + 1],
    )
    size, extra, kind, other_kind = (
        traits.sizes[word],
        traits.sizes[other] - traits.sizes[word],
        traits.kinds[word],
        traits.kinds[other],
    )
    is_opposed = kind == CONTRAST and other_kind == CONTRAST
    if kind == NUMBER or other_kind == NUMBER or is_opposed or other_stop - other_start > LONGEST_WORD:
        return MISSING, WHOLE
    shared = common_prefix(data, start, stop, data, other_start, other_stop)
    is_prefix = shared == stop - start
    if size > 2 and data[other_stop - 1] == S:
        is_es = extra == 2 and data[other_stop - 2] == E
        if (is_prefix and (extra == 1 or is_es)) or (is_es and shared == stop - start - 1 and data[stop - 1] == Y):
            return PLURAL, 5
    if size > 3 and traits.sounds[word] == traits.sounds[other]:
        return SOUNDS_ALIKE, 8
    if is_prefix and kind == GENERIC and other_kind == GENERIC:
        return AKIN, AKIN_COST
    if is_prefix and may_be_cut and size + extra > 3:
        return CUT_OFF, 10
    if is_prefix and (extra > 2 or kind == LETTER):
        # TECH is short for something, but GAZPROM is a word of its own beside GAZPROMBANK.
        return (INITIAL, 45) if size < 3 else (SHORTENED, 25 if size < 6 else 45)
    cost = slip_cost(names, pair, short, long, shared)
    if cost < AKIN_COST:
        return MISSPELT, cost
    if (
        shared
        and size > 1
        and extra > 0
        and kind != LIGHT
        and is_contraction(data, start, stop, other_start, other_stop)
    ):
        return (INITIAL, 45) if size < 3 else (SHORTENED, 25)
    return (AKIN, AKIN_COST) if cost < WHOLE or (shared > 3 and 2 * shared > stop - start) else (MISSING, WHOLE)


def link_glued(data: Array, pair: Alignment, place: int, stop: int, other: int, other_stop: int) -> None:
    """Link the free words from two places on, if they spell the same with other spaces. 1 2 is not 12."""
    start, other_start = pair.bounds[place], pair.bounds[other]
    shared = common_prefix(data, start, pair.bounds[stop], data, other_start, pair.bounds[other_stop])
    end, other_end = place + 1, other + 1
    while True:
        size, other_size = pair.bounds[end] - start, pair.bounds[other_end] - other_start
        if max(size, other_size) > shared:
            return
        if size == other_size:
            join(pair, place, end, other, other_end, GLUED, 0)
            return
        following = end if size < other_size else other_end
        if pair.links[following] != MISSING or is_digit(data[pair.bounds[following]]):
            return
        end, other_end = end + (size < other_size), other_end + (size > other_size)


def link_acronym(names: ComparedNames, pair: Alignment, place: int, other: int, other_stop: int) -> None:
    """Link a word to the free words from another place on, if it is their initials. Light words may be left out."""
    at, stop, end = pair.bounds[place], pair.bounds[place + 1], other
    while at < stop and end < other_stop and pair.links[end] == MISSING:
        kind = names.traits.kinds[pair.words[end]]
        if kind != NUMBER and names.words.data[at] == names.words.data[pair.bounds[end]]:
            at += 1
        elif end == other or kind != LIGHT:
            return
        end += 1
    if at == stop and end - other > 1:
        join(pair, place, place + 1, other, end, ACRONYM, 15 if stop - pair.bounds[place] > 2 else 25)


def link_form(data: Array, lists: PhraseBuffers, pair: Alignment, place: int, other: int, form: int) -> None:
    """Link a word that spells the other name's legal form, alone as in AB VOLVO, or after a word as in HELLWERKAG."""
    start, stop, size = pair.bounds[place], pair.bounds[place + 1], pair.bounds[other + 1] - pair.bounds[other]
    is_after = pair.links[other] >= MISSPELT and size < stop - start
    is_after = is_after and common_prefix(data, start, stop, data, pair.bounds[other], pair.bounds[other + 1]) == size
    if lists.forms[find_key(lists.phrases, data, start + size * is_after, stop)] == form:
        join(pair, place, place + 1, other, other + is_after, GLUED, 0)


def link_same_words(names: ComparedNames, left: int, right: int, pair: Alignment) -> tuple[int, int]:
    """Place the words of two names and link the equal ones. Return the place after each name's last word."""
    data, bounds, links = names.words.data, pair.bounds, pair.links
    stop, right_stop = place_words(names, left, 0, pair), place_words(names, right, RIGHT, pair)
    for place in range(stop):
        sound = names.traits.sounds[pair.words[place]]
        for other in range(RIGHT, right_stop):
            is_alike = links[other] == MISSING and names.traits.sounds[pair.words[other]] == sound
            if is_alike and equal_spans(data, bounds[place], bounds[place + 1], data, bounds[other], bounds[other + 1]):
                links[place], pair.costs[place], pair.partners[place] = SAME, 0, other
                links[other], pair.costs[other], pair.partners[other] = SAME, 0, place
                break
    return stop, right_stop


def is_plainly_apart(names: ComparedNames, pair: Alignment, stop: int, right_stop: int) -> bool:
    """Tell, before looser links are tried, whether a number is left over, or on both sides words that are unlike."""
    kinds, sides_with_words, shared_bigrams = names.traits.kinds, 0, -1
    for side in range(2):
        has_word, bigrams = False, 0
        for place in range(side * RIGHT, right_stop if side else stop):
            if pair.links[place] == MISSING:
                word = pair.words[place]
                if kinds[word] == NUMBER:
                    return True
                has_word |= kinds[word] != LIGHT and kinds[word] != FILLER and names.traits.sizes[word] > 4
                bigrams |= names.traits.bigrams[word]
        sides_with_words, shared_bigrams = sides_with_words + has_word, shared_bigrams & bigrams
    return sides_with_words == 2 and count_bits(np.uint64(shared_bigrams)) < 3


def link_other_words(
    names: ComparedNames, lists: PhraseBuffers, left: int, right: int, stop: int, right_stop: int, pair: Alignment
) -> None:
    """Link the words that are still free, the surest links first."""
    data, bounds, links = names.words.data, pair.bounds, pair.links
    if bounds[stop] == bounds[0] or bounds[right_stop] == bounds[RIGHT]:
        return

    for side in range(2):
        start, end, other_start, other_end = (RIGHT, right_stop, 0, stop) if side else (0, stop, RIGHT, right_stop)
        form = names.forms[left if side else right]
        for place in range(start, end):
            for other in range(other_start, other_end):
                if links[place] == MISSING == links[other] and data[bounds[place]] == data[bounds[other]]:
                    if not side:
                        link_glued(data, pair, place, end, other, other_end)
                    if links[place] == MISSING:
                        link_acronym(names, pair, place, other, other_end)
            if form and links[place] == MISSING and place in (start, end - 1):
                link_form(data, lists, pair, place, other_start if place < end - 1 else other_end - 1, form)

    for place in range(stop):
        best, best_link, best_cost = -1, MISSING, WHOLE
        for other in range(RIGHT, right_stop if links[place] == MISSING else RIGHT):
            if links[other] == MISSING:
                is_shorter = bounds[place + 1] - bounds[place] <= bounds[other + 1] - bounds[other]
                short, long, end, name = (place, other, stop, left) if is_shorter else (other, place, right_stop, right)
                link, cost = relate(names, pair, short, long, short == end - 1 and names.sizes[name] >= CUT_NAME)
                if cost < best_cost:
                    best, best_link, best_cost = other, link, cost
        if best >= 0:
            join(pair, place, place + 1, best, best + 1, best_link, best_cost)
