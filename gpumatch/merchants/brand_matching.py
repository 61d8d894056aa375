"""Finding a known brand in a descriptor, without swallowing its namesakes."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.engine.arrays import best_in_group, offsets_of, spread, take_or, to_numpy
from gpumatch.engine.lookup import StringIndex
from gpumatch.engine.text import as_strings
from gpumatch.engine.words import Words
from gpumatch.merchants.brand_table import Reach, Source
from gpumatch.merchants.brands import BRANCHES, Brands
from gpumatch.merchants.lexicon import NOT_ENGLISH, Lexicon, Meanings
from gpumatch.merchants.parse import match_words
from gpumatch_kernels.primitives import Array

LONGEST_ALIAS = 6
"""In words."""
GLUED_LENGTHS = range(7, 15)
"""An alias this long is still the brand with more letters run on."""


class Match(IntEnum):
    """How a descriptor names a brand, the surest first."""

    CERTAIN = 0
    BRANCH = 1
    """With a place, or words of its own trade."""
    WITHIN = 2
    """After a place or an owner's name."""
    SPELLING = 3
    """Misspelt, cut short, or glued to another word."""
    POSSIBLE = 4
    """It starts with the brand's name, and fuzzy matching decides."""
    CHAIN = 5
    """No brand, but it ends with the name of one of the corpus's chains."""
    NONE = 6


class _Runs(NamedTuple):
    """Runs of words that spell an alias."""

    first: Array
    stop: Array
    alias: Array


def find_brands(parsed: pa.Table, brands: Brands, chains: StringIndex) -> tuple[Array, Array]:
    """For each descriptor, the nearest row of `brands.aliases` or -1, and the kind of match, which may be none."""
    alias, match = np.empty((2, len(parsed)), np.int64)
    for may_be_cut in (False, True):
        rows = np.flatnonzero(to_numpy(parsed["is_cut"]) == may_be_cut)
        names = as_strings(parsed["words"]).take(rows).dictionary_encode()
        found = _in_names(Meanings(Words.of(names.dictionary), Lexicon.of(brands.files)), brands, chains, may_be_cut)
        alias[rows], match[rows] = (column[names.indices.to_numpy()] for column in found)

    # Cleanup can take off a product or part of the brand: UBER *EATS, WAL*MART.
    rows = np.flatnonzero(to_numpy(pc.not_equal(parsed["text"], parsed["name"])))
    texts = pc.replace_substring_regex(as_strings(parsed["text"]).take(rows), "([A-Z]{3})([0-9]{3})", r"\1 \2")
    words = Words.of(match_words(texts))
    runs = _spelled_out(words, brands)
    matches = np.where(_is_certain(words, brands, runs), Match.CERTAIN, Match.NONE)
    in_text, text_match = _best(words, brands, [(runs, matches)])
    is_refused = (in_text == alias[rows]) & (match[rows] == Match.NONE)  # the name showed it to be a namesake
    in_text[(text_match == Match.NONE) | is_refused] = -1
    size = take_or(brands.column("size"), alias[rows], 0) * (match[rows] != Match.NONE)
    size_in_text = take_or(brands.column("size"), in_text, 0)
    is_all_of_name = to_numpy(pc.binary_length(parsed["words"]))[rows] <= size_in_text
    is_better = (size_in_text > size) & (is_all_of_name | (match[rows] != Match.NONE))
    is_better |= take_or(brands.column("reach") == Reach.ANYWHERE, in_text, False) & (match[rows] > Match.BRANCH)
    alias[rows[is_better]], match[rows[is_better]] = in_text[is_better], Match.CERTAIN
    return alias, match


def _in_names(meanings: Meanings, brands: Brands, chains: StringIndex, may_be_cut: bool) -> tuple[Array, Array]:
    runs = _spelled_out(meanings.words, brands)
    found = [(runs, _judge(meanings, brands, chains, runs, may_be_cut)), *_misspelt(meanings, brands)]
    if may_be_cut:
        runs = _cut_short(meanings, brands)
        matches = _judge(meanings, brands, chains, runs, may_be_cut)
        found.append((runs, np.where(matches < Match.POSSIBLE, Match.SPELLING, Match.NONE)))
    return _best(meanings.words, brands, found)


def _best(words: Words, brands: Brands, found: list[tuple[_Runs, Array]]) -> tuple[Array, Array]:
    """The surest match; then an outlet rather than the hotel or shop that it is in; then the first and longest."""
    first, _, alias, match = (
        np.concatenate(column) for column in zip(*((*runs, match) for runs, match in found), strict=True)
    )
    is_outlet = (brands.column("reach")[alias] == Reach.ANYWHERE) & brands.is_in_trade(
        brands.column("brand")[alias], "cafe"
    )
    name = words.owners[first]
    best = best_in_group(name, np.maximum(match, Match.BRANCH), ~is_outlet, first, -brands.column("size")[alias])
    aliases, matches = np.full(len(words), -1), np.full(len(words), Match.NONE)
    aliases[name[best]], matches[name[best]] = alias[best], match[best]
    return aliases, matches


def _spelled_out(words: Words, brands: Brands) -> _Runs:
    runs, bounds = [], words.text.offsets
    for length in range(1, LONGEST_ALIAS + 1):
        first = words.runs(length)
        alias = brands.index.find_spans(words.text.data, bounds[first], bounds[first + length])
        runs.append((first[alias >= 0], first[alias >= 0] + length, alias[alias >= 0]))
    return _Runs(*map(np.concatenate, zip(*runs, strict=True)))


def _cut_short(meanings: Meanings, brands: Brands) -> _Runs:
    """A name that ends in an ordinary word is taken to be whole."""
    words, bounds = meanings.words, meanings.words.text.offsets
    stop = words.offsets[words.owners + 1]
    first = np.flatnonzero((meanings.band[stop - 1] > 2) | (words.text.sizes()[stop - 1] < 3))
    alias = brands.truncations.find_spans(words.text.data, bounds[first], bounds[stop[first]])
    return _Runs(first[alias >= 0], stop[first[alias >= 0]], alias[alias >= 0])


def _misspelt(meanings: Meanings, brands: Brands) -> list[tuple[_Runs, Array]]:
    words, bounds = meanings.words, meanings.words.text.offsets
    names = np.flatnonzero((meanings.is_coined | meanings.has_digit)[words.offsets[:-1]])
    first, stop = words.offsets[names], words.offsets[names + 1]
    found = [(first, brands.misspellings.find_spans(words.text.data, bounds[first], bounds[stop]))]
    may_run_on = (brands.column("reach") > Reach.ALONE) & (
        brands.column("is_coined") | (brands.column("word_count") > 1)
    )
    for length in GLUED_LENGTHS:
        longer = first[words.text.sizes()[first] > length]
        alias = brands.index.find_spans(words.text.data, bounds[longer], bounds[longer] + length)
        found.append((longer, np.where(take_or(may_run_on, alias, False), alias, -1)))
    runs = [_Runs(first[alias >= 0], first[alias >= 0] + 1, alias[alias >= 0]) for first, alias in found]
    return [(run, np.full(len(run.first), Match.SPELLING)) for run in runs]


def _is_certain(words: Words, brands: Brands, runs: _Runs) -> Array:
    reach = brands.column("reach")[runs.alias]
    is_certain: Array = (reach == Reach.ANYWHERE) | ((reach == Reach.LEADING) & (words.places[runs.first] == 0))
    return is_certain


def _judge(meanings: Meanings, brands: Brands, chains: StringIndex, runs: _Runs, may_be_cut: bool) -> Array:
    """Whether the words around an alias leave it the brand."""
    words, (first, stop, alias) = meanings.words, runs
    name_start, name_stop = words.offsets[words.owners[first]], words.offsets[words.owners[first] + 1]
    brand, reach, is_coined, is_personal = (
        brands.column(name)[alias] for name in ("brand", "reach", "is_coined", "is_personal")
    )
    is_long, is_curated = brands.column("word_count")[alias] > 1, brands.column("source")[alias] < Source.INDEX
    has_branches = brands.is_in_trade(brand, BRANCHES)
    is_chain = chains.find(brands.aliases["key"].take(alias)) >= 0

    run, place = spread(name_stop - stop)
    word, trade = stop[run] + place, meanings.trade[stop[run] + place]

    def any_after(marked: Array) -> Array:
        return np.bincount(run[marked], minlength=len(first)) > 0

    def all_before(marked: Array) -> Array:
        totals = offsets_of(marked)
        holds: Array = totals[first] - totals[name_start] == first - name_start
        return holds

    # Many ordinary words are also towns, and DELTA TORONTO is not the airline.
    is_town = (meanings.is_place & (meanings.band >= NOT_ENGLISH - 1))[word] & has_branches[run]
    is_expected = (meanings.is_filler | meanings.is_region | meanings.has_digit)[word] | brands.suits(brand[run], trade)
    rest_fits, has_other_trade = ~any_after(~is_expected & ~is_town), any_after(~is_expected & (trade >= 0))
    is_last = word == name_stop[run] - 1
    is_other_business = brands.is_independent(trade) & (is_last | ((word == name_stop[run] - 2) & ~is_chain[run]))
    is_other_venue = brands.is_venue(trade) & is_last & ((reach < Reach.ANYWHERE) & ~is_chain)[run]
    is_namesake = any_after(~is_expected & (is_other_business | is_other_venue) & (place < 3))
    is_namesake &= ~meanings.is_place[name_stop - 1]

    is_whose = (
        meanings.is_place | meanings.has_digit | (words.text.sizes() < 3) | meanings.is_person | meanings.is_coined
    )
    is_sure_alone = is_coined & (is_chain | (reach > Reach.ALONE))
    may_be_fragment = may_be_cut & (stop == name_stop) & (brands.column("size")[alias] < GLUED_LENGTHS[0]) & ~is_chain
    is_within = (
        has_branches
        & is_curated
        & ~may_be_fragment
        & ~meanings.is_filler[first]
        & (rest_fits | (is_sure_alone & ~has_other_trade))
    )
    is_recognizable = is_chain | (~is_personal & (is_coined | is_long))
    is_within &= (is_sure_alone & all_before(meanings.trade < 0)) | (is_recognizable & all_before(is_whose))

    # A bank's code, or a word such as ONLINE, can come before any brand.
    is_code = ((words.text.sizes() < 4) & (meanings.band > 2) & ~meanings.is_person) | meanings.is_filler
    is_within |= is_curated & (is_long | (reach > Reach.ALONE)) & rest_fits & ~may_be_fragment & all_before(is_code)

    starts = first == name_start
    kinds = {
        Match.NONE: is_namesake,
        Match.CERTAIN: _is_certain(words, brands, runs) | (starts & (stop == name_stop)),
        Match.BRANCH: starts & ((rest_fits & (is_curated | is_coined | is_long)) | (is_chain & ~has_other_trade)),
        Match.POSSIBLE: starts & (is_coined | is_long | ~has_other_trade),
        Match.WITHIN: ~starts & is_within,
    }
    return np.select(list(kinds.values()), list(kinds), Match.NONE)
