"""Tagging each token of a line, and giving the line its type. Both models are linear, and sum in integers.

A feature is a hash of up to three cells near a token. It has a weight for each tag, or for each type. The tags are
the best path through the tokens' scores and the tags' transitions (Viterbi).
"""

from typing import NamedTuple

import numpy as np

from gpumatch_kernels.merchants.reading.context import add_context, is_only_a_name, is_persons_name, starts_brand
from gpumatch_kernels.merchants.reading.tokens import (
    AMPERSAND,
    BRAND,
    CURATED,
    ECHO,
    FACILITATOR,
    FIRST,
    FLAGS,
    FORM,
    IS_BRAND,
    IS_COMMON,
    IS_CONNECTIVE,
    IS_LAST_SUFFIX,
    IS_PERSON,
    IS_SUFFIX,
    IS_TRADE,
    IS_WORDING,
    KIND,
    LEARNED,
    LENDER,
    LETTERS,
    MARGIN,
    MARK,
    MOST_TOKENS,
    NAME_END,
    NAME_INSIDE,
    NAME_START,
    NAMED_KIND,
    PARTY,
    PAYEE,
    PAYER,
    PERSON_AFTER,
    PERSON_BEFORE,
    PLACE,
    REGION,
    REGION_CODE,
    ROLE,
    STEP,
    STRONG_KIND,
    SUFFIX_STOP,
    TAG,
    TAGS,
    TOWN_START,
    WALLET,
    WEAK_KIND,
    WHOLE,
    WHOLE_NAME,
    WORDING,
    LearnedBuffers,
    TokenBuffers,
    size_of,
)
from gpumatch_kernels.primitives import Array, local_array

FEATURES = 1 << 21
"""The tags and the types have so many each."""
LARGEST_SUM = (1 << 15) - 1
"""A token's weights for one tag must not add up to more."""
TYPES, PACKS = 8, TAGS // 4
SCORES = MOST_TOKENS * TAGS
BEAM = 384
IMPOSSIBLE = -(1 << 24)
FORBIDDEN = -(1 << 16)
"""It outweighs any evidence, and yet leaves a path where there is no other."""
# Rows of the transitions: into each tag, out of each tag, from the line's start, to its end, and to it with a name.
INTO, OUT_OF, FROM_START, TO_END, TO_END_WITH_NAME = 0, TAGS, 2 * TAGS, 2 * TAGS + 1, 2 * TAGS + 2
IN_NAME, IN_PERSON, ELSEWHERE = 1, 2, 3
NOBODY, PERSON, BUSINESS, KNOWN_BRAND, KNOWN_LENDER, UNKNOWN = range(1, 7)


class ModelBuffers(NamedTuple):
    """The fitted models."""

    templates: Array
    """Three cells for each feature, as offsets from a token. The tags' features come first, then the types'."""
    tag_templates: int
    rows: Array
    """Each feature's row of weights. Row 0 is all zeros."""
    weights: Array
    """A row is four int64s. Each sums four weights, shifted by 0, 16, 32 and 48 bits, so one addition adds four."""
    transitions: Array
    sign_weights: Array


def tag_lines(
    first: int,
    last: int,
    line_offsets: Array,
    tokens: TokenBuffers,
    learned: LearnedBuffers,
    model: ModelBuffers,
    types: Array,
    type_margins: Array,
) -> None:
    """Kernel: give each token its tag and margin, and each line its type and the margin over the next best type."""
    scores, paths, sums = local_array(SCORES, np.int32), local_array(SCORES, np.int32), local_array(TAGS, np.int32)
    for row in range(first, last):
        cells, stop = tokens.cells[tokens.offsets[row] : tokens.offsets[row + 1]], tokens.stops[row]
        types[row], type_margins[row] = 0, 0
        if stop == FIRST:
            continue
        keys = tokens.keys[line_offsets[row] : line_offsets[row + 1]]
        add_context(keys, cells, stop, learned)
        if is_only_a_name(keys, cells, stop, learned):
            for token in range(FIRST, stop, STEP):
                cells[token + TAG], cells[token + MARGIN] = NAME_INSIDE, LARGEST_SUM
            type_margins[row] = LARGEST_SUM
            continue
        score_tokens(cells, stop, model, scores, sums)
        find_paths((stop - FIRST) // STEP, scores, model.transitions, paths, sums)
        for ending in range(TO_END, TO_END_WITH_NAME + 1):
            choose_tags(cells, stop, scores, paths, model.transitions, ending)
            if ending == TO_END:
                types[row], type_margins[row] = choose_type(cells, stop, model, sums)
            if types[row] != 0 or cells[stop - STEP + TAG] > FACILITATOR:  # a merchant must have a name
                break


def feature_of(cells: Array, token: int, templates: Array, template: int) -> int:
    """Return the hash of the cells that a template names. It is below FEATURES."""
    mixed = (template + 1) * 0x4F1BBCDD
    mixed += np.int64(cells[np.uint64(token + templates[np.uint64(3 * template)])]) * 0x6A09E667
    mixed += np.int64(cells[np.uint64(token + templates[np.uint64(3 * template + 1)])]) * 0x3C6EF373
    mixed += np.int64(cells[np.uint64(token + templates[np.uint64(3 * template + 2)])]) * 0x510E527F
    return mixed >> 10 & (FEATURES - 1)


def list_features(first: int, last: int, cells: Array, tokens: Array, templates: Array, features: Array) -> None:
    """Kernel: list the features of some tokens, for fitting."""
    count = len(templates) // 3
    for row in range(first, last):
        for template in range(count):
            features[row * count + template] = feature_of(cells, tokens[row], templates, template)


def add_weights(cells: Array, token: int, model: ModelBuffers, for_types: bool, sums: Array) -> None:
    """Add a token's weights to the sum of each tag, or of each type."""
    packed_sums = local_array(PACKS, np.int64)
    for pack in range(PACKS):
        packed_sums[pack] = 0
    first, last = (model.tag_templates, len(model.templates) // 3) if for_types else (0, model.tag_templates)
    for template in range(first, last):
        feature = feature_of(cells, token, model.templates, template) + for_types * FEATURES
        row = np.int64(model.rows[np.uint64(feature)]) * PACKS
        for pack in range(PACKS):
            packed_sums[pack] += model.weights[np.uint64(row + pack)]
    for tag in range(TAGS):
        lowest = ((packed_sums[tag // 4] + LARGEST_SUM) & 0xFFFF) - LARGEST_SUM
        sums[tag] += lowest
        packed_sums[tag // 4] = (packed_sums[tag // 4] - lowest) >> 16


def score_tokens(cells: Array, stop: int, model: ModelBuffers, scores: Array, sums: Array) -> None:
    """Score each tag of each token.

    Whatever the model says, a name does not start with what the corpus or the user showed to be wording, or with a
    number before it. So lines that have only their wording in common never have one name.
    """
    next_is_barred = False
    for token in range(stop - STEP, FIRST - STEP, -STEP):
        for tag in range(TAGS):
            sums[tag] = 0
        add_weights(cells, token, model, False, sums)
        is_barred = next_is_barred
        if cells[token + FORM] == LETTERS:
            # VANCOUVER TAXI VANCOUVER BC, CARD FACTORY CARD 1234
            may_open_name = cells[token + PLACE] or cells[token + ECHO] or cells[token + FLAGS] & IS_CONNECTIVE
            may_open_name = may_open_name or cells[token + BRAND] > CURATED + WHOLE
            goes_on = cells[token + STEP + FORM] == LETTERS and cells[token + STEP + MARK] <= AMPERSAND
            goes_on = goes_on and not next_is_barred and cells[token + STEP + PLACE] != REGION_CODE
            is_barred = cells[token + LEARNED] == IS_WORDING and not (may_open_name and goes_on)
        if is_barred or (cells[token + FORM] == LETTERS and cells[token + LEARNED] == IS_WORDING):
            sums[FACILITATOR] += FORBIDDEN
            sums[WHOLE_NAME] += FORBIDDEN
            sums[NAME_START] += FORBIDDEN * is_barred
        next_is_barred = is_barred
        at = (token - FIRST) // STEP * TAGS
        for tag in range(TAGS):
            scores[np.uint64(at + tag)] = sums[tag]


def step(scores: Array, at: int, transitions: Array, direction: int, best: Array) -> None:
    """Find the best score of each tag, from the neighbouring token's scores, which begin at `at`.

    Of the tags before the name, in it and after it, those far behind their group's best are not followed.
    """
    for tag in range(TAGS):
        best[tag] = IMPOSSIBLE
    for first, last in ((0, WHOLE_NAME), (WHOLE_NAME, NAME_END + 1), (NAME_END + 1, TAGS)):
        worst_followed = IMPOSSIBLE // 2
        for other in range(first, last):
            worst_followed = max(worst_followed, scores[np.uint64(at + other)] - BEAM)
        for other in range(first, last):
            score = scores[np.uint64(at + other)]
            if score >= worst_followed or (WHOLE_NAME <= other <= NAME_END and score > IMPOSSIBLE // 2):
                for tag in range(TAGS):
                    best[tag] = max(best[tag], score + transitions[np.uint64((direction + other) * TAGS + tag)])


def find_paths(count: int, scores: Array, transitions: Array, paths: Array, best: Array) -> None:
    """Score the best path from the line's start to each tag of each token."""
    for tag in range(TAGS):
        paths[tag] = transitions[FROM_START * TAGS + tag] + scores[tag]
    for at in range(TAGS, count * TAGS, TAGS):
        step(paths, at - TAGS, transitions, OUT_OF, best)
        for tag in range(TAGS):
            paths[np.uint64(at + tag)] = best[tag] + scores[np.uint64(at + tag)]


def choose_tags(cells: Array, stop: int, scores: Array, paths: Array, transitions: Array, ending: int) -> None:
    """Follow the best path back from the line's end, and note each token's tag and margin."""
    rest, with_own = local_array(TAGS, np.int32), local_array(TAGS, np.int32)
    for tag in range(TAGS):
        rest[tag] = transitions[ending * TAGS + tag]
    following = ending
    for token in range(stop - STEP, FIRST - STEP, -STEP):
        at, chosen, best = (token - FIRST) // STEP * TAGS, 0, 4 * IMPOSSIBLE
        inside, outside = IMPOSSIBLE, IMPOSSIBLE
        for tag in range(TAGS):
            path = paths[np.uint64(at + tag)]
            if path + transitions[np.uint64(following * TAGS + tag)] > best:
                chosen, best = tag, path + transitions[np.uint64(following * TAGS + tag)]
            if WHOLE_NAME <= tag <= NAME_END:
                inside = max(inside, path + rest[tag])
            else:
                outside = max(outside, path + rest[tag])
            with_own[tag] = rest[tag] + scores[np.uint64(at + tag)]
        cells[token + TAG], cells[token + MARGIN], following = chosen, abs(inside - outside), INTO + chosen
        if token > FIRST:
            step(with_own, 0, transitions, INTO, rest)


def summarize(cells: Array, stop: int) -> int:
    """Note each token's role, and the line's kinds of wording and whether it has a place. Return its party."""
    party, name_start, name_stop = NOBODY, stop, stop
    for token in range(FIRST, stop, STEP):
        tag, kind = cells[token + TAG], cells[token + KIND]
        is_name, is_person = WHOLE_NAME <= tag <= NAME_END, tag in (PERSON_BEFORE, PERSON_AFTER)
        cells[token + ROLE] = IN_NAME if is_name else IN_PERSON if is_person else ELSEWHERE
        if is_name:
            name_start, name_stop = min(name_start, token), token + STEP
        party = PERSON if is_person else party
        cells[FIRST - STEP + PLACE] |= TOWN_START <= tag <= REGION
        if 0 < kind < WALLET:
            is_ordinary = cells[token + FLAGS] & (IS_COMMON | IS_PERSON | IS_BRAND) or size_of(cells, token) < 3
            is_weak = cells[token + WORDING] == 4 * kind + WHOLE and is_ordinary
            cell = FIRST - STEP + (NAMED_KIND if is_name else WEAK_KIND if is_weak else STRONG_KIND)
            cells[cell] = max(cells[cell], kind + (WALLET if is_name and not is_weak else 0))
    if name_start == stop:
        return party
    if PAYEE <= cells[name_start + KIND] <= PAYER and name_start + STEP < name_stop:  # TO JANE DOE
        name_start += STEP
    if cells[name_start + KIND] == LENDER:
        return KNOWN_LENDER
    if starts_brand(cells, name_start):
        return KNOWN_BRAND
    for token in range(name_start, name_stop, STEP):
        if cells[token + FLAGS] & (IS_TRADE | IS_SUFFIX | IS_LAST_SUFFIX) or cells[token + SUFFIX_STOP]:
            return BUSINESS
    return PERSON if is_persons_name(cells, name_start, name_stop) else UNKNOWN


def choose_type(cells: Array, stop: int, model: ModelBuffers, sums: Array) -> tuple[int, int]:
    """Return a tagged line's type, and how far it is ahead of the next best."""
    party = summarize(cells, stop)
    for tag in range(TAGS):
        sums[tag] = 0
    for token in range(FIRST - STEP, stop, STEP):
        cells[token + PARTY] = party
        if cells[token + FORM] <= LETTERS:
            add_weights(cells, token, model, True, sums)
    chosen, runner_up = 0, IMPOSSIBLE
    for kind in range(1, TYPES):
        runner_up = max(runner_up, min(sums[kind], sums[chosen]))
        chosen = kind if sums[kind] > sums[chosen] else chosen
    return chosen, sums[chosen] - runner_up
