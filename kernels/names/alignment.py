"""Which word of one name stands for which word of another, and how loosely.

The two names' words are given places: the left's from 0 on, and the right's from RIGHT on. The word at place p lies
from `bounds[p]` up to `bounds[p + 1]`, and is `words[p]` among all the names' words. Each place gets a link, a cost
in percent of the word's weight, and the place of its partner.
"""

from typing import NamedTuple

import numpy as np

from gpumatch_kernels.names.normalizing import PhraseBuffers, is_digit
from gpumatch_kernels.names.word_pairs import ACRONYM, GLUED, MISSING, MISSPELT, SAME, WHOLE, Word, relate
from gpumatch_kernels.names.word_traits import FILLER, IDEOGRAPH, LIGHT, MOST_WORDS, NUMBER, ComparedNames
from gpumatch_kernels.primitives import Array, count_bits
from gpumatch_kernels.table import equal_spans, find_key
from gpumatch_kernels.text import common_prefix

RIGHT = MOST_WORDS + 1
PLACES = 2 * RIGHT
CUT_NAME = 20
"""A name of this many bytes may have been cut to fit a field."""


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
    count = min(tail - head, MOST_WORDS)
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


def placed_word(pair: Alignment, place: int) -> Word:
    return Word(pair.words[place], pair.bounds[place], pair.bounds[place + 1])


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
            if end + other_end - place - other == 2:
                return  # equal words that are still free are numbers out of order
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
    """Place the words of two names and link the equal ones. Return the place after each name's last word.

    Numbers of one length must keep their order, so that FUND 1 SERIES 2 is not FUND 2 SERIES 1.
    """
    data, traits, bounds, links = names.words.data, names.traits, pair.bounds, pair.links
    stop, right_stop = place_words(names, left, 0, pair), place_words(names, right, RIGHT, pair)
    last_digits, after_number = 0, RIGHT
    for place in range(stop):
        word = pair.words[place]
        digits = traits.sizes[word] if traits.kinds[word] == NUMBER else -1
        for other in range(after_number if digits == last_digits else RIGHT, right_stop):
            is_alike = traits.sounds[pair.words[other]] == traits.sounds[word] and links[other] == MISSING
            if is_alike and equal_spans(data, bounds[place], bounds[place + 1], data, bounds[other], bounds[other + 1]):
                join(pair, place, place + 1, other, other + 1, SAME, 0)
                if digits > 0:
                    last_digits, after_number = digits, other + 1
                break
    return stop, right_stop


def is_plainly_apart(names: ComparedNames, pair: Alignment, stop: int, right_stop: int) -> bool:
    """Tell, before looser links are tried, whether a number is left over, or on both sides words that are unlike."""
    kinds, sides_with_words, sides_with_ideographs, shared_bigrams = names.traits.kinds, 0, 0, -1
    for side in range(2):
        has_word, has_ideograph, bigrams = False, False, 0
        for place in range(side * RIGHT, right_stop if side else stop):
            if pair.links[place] == MISSING:
                word = pair.words[place]
                if kinds[word] == NUMBER:
                    return True
                has_word |= kinds[word] != LIGHT and kinds[word] != FILLER and names.traits.sizes[word] > 4
                has_ideograph |= kinds[word] == IDEOGRAPH
                bigrams |= names.traits.bigrams[word]
        sides_with_words, shared_bigrams = sides_with_words + has_word, shared_bigrams & bigrams
        sides_with_ideographs += has_ideograph
    return sides_with_ideographs == 2 or (sides_with_words == 2 and count_bits(np.uint64(shared_bigrams)) < 3)


def may_link_loosely(names: ComparedNames, pair: Alignment, place: int) -> bool:
    return pair.links[place] == MISSING and names.traits.kinds[pair.words[place]] != IDEOGRAPH  # type: ignore[no-any-return]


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
            for other in range(other_start, other_end if may_link_loosely(names, pair, place) else other_start):
                if data[bounds[place]] == data[bounds[other]] and links[place] == MISSING == links[other]:
                    if not side:
                        link_glued(data, pair, place, end, other, other_end)
                    if links[place] == MISSING:
                        link_acronym(names, pair, place, other, other_end)
            if form and links[place] == MISSING and place in (start, end - 1):
                link_form(data, lists, pair, place, other_start if place < end - 1 else other_end - 1, form)

    for place in range(stop):
        best, best_link, best_cost = -1, MISSING, WHOLE
        for other in range(RIGHT, right_stop if may_link_loosely(names, pair, place) else RIGHT):
            if links[other] == MISSING:
                is_shorter = bounds[place + 1] - bounds[place] <= bounds[other + 1] - bounds[other]
                short, long, end, name = (place, other, stop, left) if is_shorter else (other, place, right_stop, right)
                may_be_cut = short == end - 1 and names.sizes[name] >= CUT_NAME
                link, cost = relate(data, names.traits, placed_word(pair, short), placed_word(pair, long), may_be_cut)
                if cost < best_cost:
                    best, best_link, best_cost = other, link, cost
        if best >= 0:
            join(pair, place, place + 1, best, best + 1, best_link, best_cost)
