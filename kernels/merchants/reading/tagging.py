"""Tagging each token of a line, by the best path through the tokens' scores and the tags' transitions (Viterbi)."""

import numpy as np

from gpumatch_kernels.merchants.reading.context import WORD_COUNT, add_context, starts_brand
from gpumatch_kernels.merchants.reading.plain import needs_no_tags, restore_name, sign_of_bank
from gpumatch_kernels.merchants.reading.tokens import (
    AMPERSAND,
    BEFORE,
    BLANK,
    BRAND,
    CURATED,
    ECHO,
    FACILITATOR,
    FIRST,
    FLAGS,
    FORM,
    IS_CONNECTIVE,
    IS_ENGLISH,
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
    OF_STATEMENTS,
    PERSON_AFTER,
    PERSON_BEFORE,
    PLACE,
    PREFIX,
    REGION_CODE,
    STEP,
    TAG,
    TAGS,
    TOWN_START,
    WHOLE,
    WHOLE_NAME,
    LearnedBuffers,
    TokenBuffers,
    size_of,
)
from gpumatch_kernels.merchants.reading.types import choose_type, names_nobody, stated_type
from gpumatch_kernels.merchants.reading.weights import LARGEST_SUM, ModelBuffers, add_weights
from gpumatch_kernels.primitives import Array, local_array

SCORES = MOST_TOKENS * TAGS
BEAM = 384
IMPOSSIBLE = -(1 << 24)
FORBIDDEN = -(1 << 16)
"""It outweighs any evidence, and yet leaves a path where there is no other."""
NUDGE = 192
"""It is worth about twenty to one."""
# Rows of the transitions: into each tag, out of each tag, from the line's start, to its end, and to it with a name.
INTO, OUT_OF, FROM_START, TO_END, TO_END_WITH_NAME = 0, TAGS, 2 * TAGS, 2 * TAGS + 1, 2 * TAGS + 2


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
        sign = sign_of_bank(keys, cells, stop, learned)
        if needs_no_tags(cells, stop, sign, learned.style):
            for token in range(FIRST, stop, STEP):
                cells[token + TAG], cells[token + MARGIN] = NAME_INSIDE, LARGEST_SUM
            type_margins[row] = LARGEST_SUM
            continue
        score_tokens(cells, stop, model, scores, sums)
        find_paths((stop - FIRST) // STEP, scores, model.transitions, paths, sums)
        other_type = 0
        for ending in range(TO_END, TO_END_WITH_NAME + 1):
            choose_tags(cells, stop, scores, paths, model.transitions, ending)
            if ending == TO_END:
                types[row], type_margins[row], other_type = choose_type(cells, stop, model, sums)
            if types[row] != 0 or cells[stop - STEP + TAG] > FACILITATOR:  # a merchant must have a name
                break
        stated = stated_type(cells, stop) if types[row] == 0 and learned.style == OF_STATEMENTS else 0
        if stated:
            types[row], type_margins[row] = stated, 0
        elif types[row] == 0 and names_nobody(cells, stop):
            types[row], type_margins[row] = other_type, 0
        elif types[row] == 0:
            restore_name(cells, stop, sign, learned.style)


def stop_of_plain_words(cells: Array, stop: int) -> int:
    """Return the token after a line's opening words that could be no wording, or FIRST if the line has a number."""
    plain_stop = stop
    for token in range(stop - STEP, FIRST - STEP, -STEP):
        if cells[token + FORM] != LETTERS:
            return FIRST
        if 0 < cells[token + KIND] < LENDER or cells[token + PREFIX] or cells[token + LEARNED] == IS_WORDING:
            plain_stop = token + STEP
        if token > FIRST and cells[token + MARK] > AMPERSAND:
            plain_stop = token
    return plain_stop


def score_tokens(cells: Array, stop: int, model: ModelBuffers, scores: Array, sums: Array) -> None:
    """Score each tag of each token.

    Whatever the model says, a name does not start with what the corpus or the user showed to be wording, or with a
    number before it. So lines that have only their wording in common never have one name.
    """
    next_is_barred, plain_stop = False, stop_of_plain_words(cells, stop)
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
        elif FIRST < token < plain_stop and cells[token + BRAND] <= CURATED:
            # YOUNGFIELD SENIOR CARE LLC: nothing shows that the words before this one are a bank's.
            sums[WHOLE_NAME] += FORBIDDEN
            sums[NAME_START] += FORBIDDEN
        correct_scores(cells, token, stop, sums)
        next_is_barred = is_barred
        at = (token - FIRST) // STEP * TAGS
        for tag in range(TAGS):
            scores[np.uint64(at + tag)] = sums[tag]


def correct_scores(cells: Array, token: int, stop: int, sums: Array) -> None:
    """Move a token's scores away from the mistakes that the model makes on real lines."""
    if cells[token + BEFORE] & WORD_COUNT == 0 and starts_brand(cells, token):  # the first name is a brand
        sums[WHOLE_NAME] += NUDGE
        sums[NAME_START] += NUDGE
    if cells[token + FLAGS] & (IS_TRADE | IS_SUFFIX) and not cells[token + FLAGS] & IS_PERSON:  # MEENA STORES
        sums[PERSON_BEFORE] -= NUDGE
        sums[PERSON_AFTER] -= NUDGE
    is_only_ordinary = cells[token + FLAGS] & (IS_ENGLISH | IS_PERSON) and not cells[token + PLACE]
    if token == stop - STEP and is_only_ordinary and cells[token + MARK] == BLANK:  # PADARIA BOA HORA
        sums[TOWN_START] -= NUDGE
    is_before_town = cells[token + STEP + MARK] == BLANK and 0 < cells[token + STEP + PLACE] != REGION_CODE
    if is_before_town and cells[token + FLAGS] & IS_CONNECTIVE and size_of(cells, token) > 1:  # SCHOOL OF ABERDEEN
        sums[NAME_END] += FORBIDDEN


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
