"""Finding a known brand in a descriptor, without swallowing its namesakes."""

from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.engine.arrays import best_in_group, offsets_of, spread, to_numpy
from gpumatch.engine.text import as_strings
from gpumatch.engine.words import Words
from gpumatch.merchants.brands import Brands, Reach, Source
from gpumatch.merchants.lexicon import NOT_ENGLISH, Lexicon, Meanings
from gpumatch.merchants.parse import match_words
from gpumatch_kernels.primitives import Array

LONGEST_ALIAS = 6
"""In words."""
GLUED_LENGTHS = range(7, 15)
"""An alias this long, and no English word, is still the brand with more letters run on."""


class Match(IntEnum):
    """How a descriptor names a brand, the surest first."""

    CERTAIN = 0
    BRANCH = 1
    """With a place, or words of its own trade."""
    WITHIN = 2
    """After a place or an owner's name."""
    SPELLING = 3
    """Misspelt, or glued to another word."""
    POSSIBLE = 4
    """It starts with the brand's name, and fuzzy matching decides."""
    NONE = 5


def find_brands(parsed: pa.Table, brands: Brands) -> tuple[Array, Array]:
    """For each descriptor, a row of `brands.aliases` or -1, and the kind of match."""
    names = as_strings(parsed["words"]).dictionary_encode()
    alias, match = (found[names.indices.to_numpy()] for found in _find(names.dictionary, brands))
    # Cleanup can cut off a product or the brand itself: UBER *EATS, 0042 T3 STARBUCKS.
    cut = np.flatnonzero(to_numpy(pc.not_equal(parsed["text"], parsed["name"])))
    text_alias, text_match = _find(match_words(as_strings(parsed["text"]).take(cut)), brands, only_certain=True)
    lengths = np.append(to_numpy(pc.binary_length(brands.aliases["key"])), 0)
    is_better = (text_alias >= 0) & ((match[cut] > Match.BRANCH) | (lengths[text_alias] > lengths[alias[cut]]))
    alias[cut[is_better]], match[cut[is_better]] = text_alias[is_better], text_match[is_better]
    return alias, match


def _find(names: pa.Array, brands: Brands, only_certain: bool = False) -> tuple[Array, Array]:
    words = Words.of(names)
    first, stop, alias = _spelled_out(words, brands)
    name, reach = words.owners[first], brands.column("reach")[alias]
    is_certain = (reach == Reach.ANYWHERE) | ((reach == Reach.LEADING) & (words.places[first] == 0))
    if only_certain:
        found = [(name, first, alias, np.where(is_certain, Match.CERTAIN, Match.NONE))]
    else:
        meanings = Meanings(words, Lexicon.of(brands.files))
        match = np.where(is_certain, Match.CERTAIN, _judge(meanings, brands, first, stop, alias))
        found = [(name, first, alias, match), *_misspelt(meanings, brands)]
    name, first, alias, match = (np.concatenate(column) for column in zip(*found, strict=True))

    lengths = to_numpy(pc.binary_length(brands.aliases["key"]))[alias]
    best = best_in_group(name, np.maximum(match, Match.BRANCH), first, -lengths)
    best = best[match[best] != Match.NONE]
    aliases, matches = np.full(len(words), -1), np.full(len(words), Match.NONE)
    aliases[name[best]], matches[name[best]] = alias[best], match[best]
    return aliases, matches


def _spelled_out(words: Words, brands: Brands) -> tuple[Array, Array, Array]:
    """Every run of words that is an alias: its first word, the word after it, and the alias."""
    runs, bounds = [], words.text.offsets
    for length in range(1, LONGEST_ALIAS + 1):
        first = words.runs(length)
        alias = brands.index.find_spans(words.text.data, bounds[first], bounds[first + length])
        runs.append((first[alias >= 0], first[alias >= 0] + length, alias[alias >= 0]))
    first, stop, alias = map(np.concatenate, zip(*runs, strict=True))
    return first, stop, alias


def _judge(meanings: Meanings, brands: Brands, first: Array, stop: Array, alias: Array) -> Array:
    """Whether the words around an alias leave it the brand."""
    words = meanings.words
    name_start, name_stop = words.offsets[words.owners[first]], words.offsets[words.owners[first] + 1]
    suits = brands.trades[brands.column("brand")[alias]]
    has_branches = suits[:, -1]
    is_coined, is_long = brands.column("is_coined")[alias], brands.column("word_count")[alias] > 1
    is_curated = brands.column("source")[alias] < Source.INDEX

    run, place = spread(name_stop - stop)
    word = stop[run] + place
    is_trade = meanings.trade[word] >= 0
    is_own_trade = is_trade & suits[run, meanings.trade[word]]
    # Many ordinary words are also towns, and DELTA TORONTO is not the airline.
    is_town = meanings.is_place & (meanings.band >= NOT_ENGLISH - 1)
    is_neutral = (meanings.is_filler | meanings.is_region | meanings.has_digit)[word]
    is_expected = is_neutral | is_own_trade | (is_town[word] & has_branches[run])
    rest_fits = np.bincount(run[~is_expected], minlength=len(first)) == 0
    has_other_trade = np.bincount(run[is_trade & ~is_own_trade & ~is_neutral], minlength=len(first)) > 0

    def all_before(marked: Array) -> Array:
        totals = offsets_of(marked)
        holds: Array = totals[first] - totals[name_start] == first - name_start
        return holds

    is_where = meanings.is_place | meanings.has_digit | (words.text.sizes() < 3)
    is_whose = is_where | meanings.is_person | meanings.is_coined
    is_unmistakable = has_branches & is_curated & ~brands.column("is_personal")[alias]
    is_leading = brands.column("reach")[alias] == Reach.LEADING
    is_within = is_unmistakable & np.where(
        is_coined, all_before(is_whose) | (is_leading & all_before(meanings.trade < 0)), is_long & all_before(is_whose)
    )
    starts = first == name_start
    is_whole = starts & (stop == name_stop)
    return np.select(
        [
            is_whole,
            starts & rest_fits & (is_curated | is_coined | is_long),
            starts & ~(has_other_trade & ~is_coined & ~is_long),
            is_within & (rest_fits | (is_leading & ~has_other_trade)),
        ],
        [Match.CERTAIN, Match.BRANCH, Match.POSSIBLE, Match.WITHIN],
        Match.NONE,
    )


def _misspelt(meanings: Meanings, brands: Brands) -> list[tuple[Array, Array, Array, Array]]:
    words, joined = meanings.words, meanings.words.joined
    first = words.offsets[:-1]
    names = np.flatnonzero(meanings.is_coined[first] | meanings.has_digit[first])
    starts = joined.offsets[names]
    index, origins = brands.misspellings
    found = index.find_spans(joined.data, starts, joined.offsets[names + 1])
    matches = [(names[found >= 0], origins[found[found >= 0]])]
    may_run_on = (brands.column("reach") > Reach.ALONE) & (
        brands.column("is_coined") | (brands.column("word_count") > 1)
    )
    for length in GLUED_LENGTHS:
        longer = np.flatnonzero(words.text.sizes()[first[names]] > length)
        found = brands.index.find_spans(joined.data, starts[longer], starts[longer] + length)
        fits = np.append(may_run_on, False)[found]
        matches.append((names[longer[fits]], found[fits]))
    return [(name, first[name], alias, np.full(len(name), Match.SPELLING)) for name, alias in matches]
