"""A linear model that tells a merchant's category from the words of its name.

A name is a short list of features. Each has an int8 weight for each category, so the sums are the same on every device.
The features are what the vocabulary says of the name's words, each word's hash, and its runs of a few letters.
"""

from typing import NamedTuple

import numpy as np

from gpumatch_kernels.hashing import hash_span
from gpumatch_kernels.primitives import Array, local_array
from gpumatch_kernels.table import IndexBuffers, find_key
from gpumatch_kernels.words import WordBuffers

CATEGORY_COUNT = 16
SENSES = 2 * CATEGORY_COUNT
"""A word's sense is its category, plus CATEGORY_COUNT if it is only a hint."""
# The ways in which a name can hold a word of the vocabulary. Each way has a feature for each sense.
WHOLE, CLOSING, CUT_SHORT, STARTS_WORD, INSIDE_WORD, ENDS_WORD = range(6)
BARELY, WAYS = 3, 9
"""Each of the last three ways has a twin, BARELY further on, for a short word."""
EVERY_NAME = WAYS * SENSES
FIRST_WORD_FEATURE, WORD_BUCKETS = EVERY_NAME + 1, 1 << 15
FIRST_GRAM_FEATURE, GRAM_BUCKETS = FIRST_WORD_FEATURE + WORD_BUCKETS, 1 << 16
FEATURE_COUNT = FIRST_GRAM_FEATURE + GRAM_BUCKETS

MOST_WORDS, LONGEST_WORD, LONGEST_PHRASE = 8, 32, 3
MOST_FEATURES = 160
GRAM = 4
SHORTEST_PART, LONG_PART, LONGEST_PART = 4, 6, 16
"""The letters of a vocabulary word that is glued into a longer one. With fewer than LONG_PART it is often chance."""
PLURAL = ord("S")
LEAST_PERCENT, SURE_PERCENT = 25, 50
"""The probability that a name's category needs to be given at all, and to win over a purpose that the line states."""


class CategoryWords(NamedTuple):
    """The vocabulary. Each array has a value or -1 for each entry, and a last -1 for entry -1."""

    spellings: IndexBuffers
    sense: Array
    sense_if_cut: Array
    """The sense of the longer words that start with the entry."""
    purpose: Array
    """The category of a word that says what a payment is for."""


def guess_categories(
    first: int,
    last: int,
    names: WordBuffers,
    lines: WordBuffers,
    vocabulary: CategoryWords,
    weights: Array,
    odds: Array,
    categories: Array,
) -> None:
    """Kernel: find each row's category from its name or from its line's purpose, or else -1.

    `odds[n]` is in proportion to the probability of a category whose score is n below the best.
    """
    features, scores = local_array(MOST_FEATURES, np.int64), local_array(CATEGORY_COUNT, np.int32)
    for row in range(first, last):
        for category in range(CATEGORY_COUNT):
            scores[category] = 0
        for at in range(list_features(names, row, vocabulary, features)):
            for category in range(CATEGORY_COUNT):
                scores[category] += weights[np.uint64(features[at] * CATEGORY_COUNT + category)]
        best = 0
        for category in range(CATEGORY_COUNT):
            best = category if scores[category] > scores[best] else best
        total = 0  # the best category's probability is odds[0] / total
        for category in range(CATEGORY_COUNT):
            total += odds[min(scores[best] - scores[category], len(odds) - 1)]
        stated = find_purpose(lines, row, vocabulary) if 100 * odds[0] < SURE_PERCENT * total else -1
        categories[row] = best if stated < 0 and 100 * odds[0] >= LEAST_PERCENT * total else stated


def write_features(first: int, last: int, names: WordBuffers, vocabulary: CategoryWords, table: Array) -> None:
    """Kernel, for fitting: write each name's features at the start of its MOST_FEATURES places in a table."""
    features = local_array(MOST_FEATURES, np.int64)
    for row in range(first, last):
        for at in range(list_features(names, row, vocabulary, features)):
            table[row * MOST_FEATURES + at] = features[at]


def list_features(names: WordBuffers, row: int, vocabulary: CategoryWords, features: Array) -> int:
    """Fill `features` with those of a name, and return how many there are."""
    word, name_stop = names.offsets[row], min(names.offsets[row + 1], names.offsets[row] + MOST_WORDS)
    features[0], count, closing_sense = EVERY_NAME, 1, -1
    while word < name_stop:
        start, after, sense, entry = names.bounds[word], word + 1, -1, -1
        # CAR RENTAL: a phrase counts in place of its words.
        for phrase_stop in range(min(word + LONGEST_PHRASE, name_stop), word, -1):
            after = phrase_stop
            entry = find_singular(vocabulary, names.data, start, names.bounds[after])
            sense = vocabulary.sense[entry]
            if sense >= 0:
                break
        stop = min(names.bounds[after], start + LONGEST_WORD)
        if count + 2 * (stop - start) + 3 > MOST_FEATURES:
            break
        if sense >= 0:
            features[count], closing_sense = WHOLE * SENSES + sense, sense
            count += 1
        # ROSE PHARMAC: the field has cut the last word.
        elif after == name_stop and vocabulary.sense_if_cut[entry] >= 0:
            features[count] = CUT_SHORT * SENSES + vocabulary.sense_if_cut[entry]
            count += 1
        else:
            count = add_parts(vocabulary, names.data, start, stop, features, count)
        features[count] = FIRST_WORD_FEATURE + np.int64(hash_span(names.data, start, stop, 0) % np.uint64(WORD_BUCKETS))
        count = add_grams(names.data, start, stop, features, count + 1)
        word = after
    # GARDEN CAFE, CAFE SUPPLY: the last such word usually says what the business is.
    if closing_sense >= 0:
        features[count] = CLOSING * SENSES + closing_sense
        count += 1
    return count


def find_singular(vocabulary: CategoryWords, data: Array, start: int, stop: int) -> int:
    """Return the entry of a span, or of its singular if only that has a sense, or -1."""
    entry = find_key(vocabulary.spellings, data, start, stop)
    if vocabulary.sense[entry] < 0 and stop - start > 3 and data[stop - 1] == PLURAL:
        singular = find_key(vocabulary.spellings, data, start, stop - 1)
        if vocabulary.sense[singular] >= 0:
            return singular
    return entry


def add_parts(vocabulary: CategoryWords, data: Array, start: int, stop: int, features: Array, count: int) -> int:
    """Add the vocabulary words that are glued into a word, as in PIZZAHAUS and HARROWBAKERYCOMPANY."""
    at = start
    while at <= stop - SHORTEST_PART:
        step = 1
        for size in range(min(stop - at, stop - start - 2, LONGEST_PART), SHORTEST_PART - 1, -1):
            sense = vocabulary.sense[find_key(vocabulary.spellings, data, at, at + size)]
            if sense >= 0:
                where = STARTS_WORD if at == start else ENDS_WORD if at + size == stop else INSIDE_WORD
                way = where if size >= LONG_PART else where + BARELY
                features[count] = way * SENSES + sense
                count, step = count + 1, size
                break
        at += step
    return count


def add_grams(data: Array, start: int, stop: int, features: Array, count: int) -> int:
    """Add each run of GRAM bytes of a word that has a zero byte at each end."""
    gram = 0
    for at in range(start, stop + 1):
        gram = (gram << 8 | (np.int64(data[at]) if at < stop else 0)) & ((1 << 8 * GRAM) - 1)  # type: ignore[assignment]
        if at - start >= GRAM - 2:
            features[count] = FIRST_GRAM_FEATURE + (gram * 0x5BD1E995 >> 24) % GRAM_BUCKETS
            count += 1
    return count


def find_purpose(lines: WordBuffers, row: int, vocabulary: CategoryWords) -> int:
    """Return the category of the first words in a line that say what the payment is for, or -1: ACME ABSCHLAG STROM."""
    line_stop = lines.offsets[row + 1]
    for word in range(lines.offsets[row], line_stop):
        for after in range(min(word + LONGEST_PHRASE, line_stop), word, -1):
            entry = find_key(vocabulary.spellings, lines.data, lines.bounds[word], lines.bounds[after])
            category: int = vocabulary.purpose[entry]
            if category >= 0:
                return category
    return -1
