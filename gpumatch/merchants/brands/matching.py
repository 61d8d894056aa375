"""Finding a known brand in a descriptor, without swallowing its namesakes."""

from enum import IntEnum
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import best_in_group, offsets_of, spread, take_or, to_numpy
from gpumatch.compute.arrow import distinct, edited, matches
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import as_strings
from gpumatch.compute.words import Words
from gpumatch.merchants.brands.aliases import Brands
from gpumatch.merchants.brands.table import Reach
from gpumatch.merchants.reading.parse import match_words
from gpumatch.merchants.words.lexicon import Lexicon, Meanings
from gpumatch.merchants.words.spans import Runs, find_runs
from gpumatch_kernels.merchants.lexicon import NOT_ENGLISH
from gpumatch_kernels.primitives import Array

LONGEST_ALIAS = 6
"""In words."""
GLUED_LENGTHS = np.arange(7, 15)
"""An alias this long is still the brand with more letters run on."""
OVERLAPS, SHORTEST_OVERLAPPING = np.arange(1, 10), 6
"""How far a word that lies across an alias's end may reach to each side, and its least length."""
RUN_ON, SHORTEST_REFERENCE = np.arange(3, 10), 6
"""The lengths of a word that a reference is run on to, and the reference's least length."""
PREFIX_SIZE = 3
GLUED_NUMBER = "([A-Z]{3})([0-9]{3})"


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


def find_brands(parsed: pa.Table, is_cut: Array, brands: Brands, chains: StringIndex) -> tuple[Array, Array]:
    """For each descriptor, the nearest row of `brands.aliases` or -1, and the kind of match, which may be none."""
    names = as_strings(parsed["words"])
    rows, name = distinct(pa.array(2 * distinct(names)[1] + is_cut))
    meanings = Meanings(Words.of(names.take(rows)), Lexicon.of(brands.files))
    alias, match = (column[name] for column in _in_names(meanings, is_cut[rows], brands, chains))

    # Cleanup can take off a product or part of the brand: UBER *EATS, WAL*MART.
    (rows,) = to_numpy(pc.not_equal(parsed["text"], parsed["name"])).nonzero()
    if not len(rows) or (in_text := _in_texts(as_strings(parsed["text"]).take(rows), brands)).max() < 0:
        return alias, match
    is_matched = match[rows] != Match.NONE
    in_text[(in_text == alias[rows]) & ~is_matched] = -1  # the name showed it to be a namesake
    size = take_or(brands.column("size"), alias[rows], 0) * is_matched
    size_in_text = take_or(brands.column("size"), in_text, 0)
    is_all_of_name = to_numpy(pc.binary_length(names))[rows] <= size_in_text
    is_better = (size_in_text > size) & (is_all_of_name | is_matched)
    is_better |= (take_or(brands.column("reach"), in_text, 0) == Reach.ANYWHERE) & (match[rows] > Match.BRANCH)
    alias[rows[is_better]], match[rows[is_better]] = in_text[is_better], Match.CERTAIN
    return alias, match


def _in_names(meanings: Meanings, is_cut: Array, brands: Brands, chains: StringIndex) -> tuple[Array, Array]:
    runs = find_runs(brands.index, meanings.words, 1, LONGEST_ALIAS)
    misspelt = _misspelt(meanings, brands)
    found = [runs, misspelt]
    kinds = [_judge(meanings, is_cut, brands, chains, runs), np.full(len(misspelt.first), Match.SPELLING)]
    if is_cut.any():
        found.append(runs := _cut_short(meanings, is_cut, brands))
        is_fit = _judge(meanings, is_cut, brands, chains, runs) < Match.POSSIBLE
        kinds.append(np.where(is_fit, Match.SPELLING, Match.NONE))
    return _best(meanings.words, brands, Runs.join(*found), np.concatenate(kinds))


def _in_texts(texts: pa.Array, brands: Brands) -> Array:
    """The alias that each text names for certain, or -1."""
    unglue = partial(pc.replace_substring_regex, pattern=GLUED_NUMBER, replacement=r"\1 \2")
    words = Words.of(match_words(edited(texts, matches(texts, GLUED_NUMBER), unglue)))
    runs = find_runs(brands.index, words, 1, LONGEST_ALIAS)
    runs = Runs.join(runs, _before_references(words, brands))
    runs = runs.where(_is_certain(words, brands, runs))
    return _best(words, brands, runs, np.full(len(runs.first), Match.CERTAIN))[0]


def _before_references(words: Words, brands: Brands) -> Runs:
    """Aliases whose second word has an order's reference run on to it."""
    (second,) = ((words.places == 1) & (words.text.sizes() >= SHORTEST_REFERENCE + RUN_ON[0])).nonzero()
    second = second[matches(words.text.to_arrow().take(second), "^[A-Z]{3}.*[0-9][A-Z]")]
    word, size = (words.text.sizes()[second, None] >= SHORTEST_REFERENCE + RUN_ON).nonzero()
    second, bounds = second[word], words.text.offsets
    alias = brands.index.find_spans(words.text.data, bounds[second - 1], bounds[second] + RUN_ON[size])
    return Runs.found(second - 1, second + 1, alias)


def _best(words: Words, brands: Brands, runs: Runs, match: Array) -> tuple[Array, Array]:
    """The surest match; then an outlet rather than the hotel or shop that it is in; then the first and longest."""
    aliases, kinds = np.full(len(words), -1), np.full(len(words), Match.NONE)
    if len(match):
        name, alias = words.owners[runs.first], runs.entry
        costs = np.maximum(match, Match.BRANCH), ~brands.column("is_outlet")[alias], runs.first
        best = best_in_group(name, *costs, -brands.column("size")[alias])
        aliases[name[best]], kinds[name[best]] = alias[best], match[best]
    return aliases, kinds


def _cut_short(meanings: Meanings, is_cut: Array, brands: Brands) -> Runs:
    """A name that ends in an ordinary word is taken to be whole."""
    words, bounds, last = meanings.words, meanings.words.text.offsets, meanings.words.offsets[1:] - 1
    ends_in_fragment = is_cut & ((meanings.band[last] > 2) | (words.text.sizes()[last] < 3))
    (first,) = ends_in_fragment[words.owners].nonzero()
    first = first[(first < last[words.owners[first]]) | meanings.is_coined[first]]
    stop = last[words.owners[first]] + 1
    return Runs.found(first, stop, brands.truncations.find_spans(words.text.data, bounds[first], bounds[stop]))


def _misspelt(meanings: Meanings, brands: Brands) -> Runs:
    """Among the names that start with a word in no list."""
    words, data, bounds = meanings.words, meanings.words.text.data, meanings.words.text.offsets
    (names,) = (meanings.is_coined | meanings.has_digit)[words.offsets[:-1]].nonzero()
    first, stop = words.offsets[names], words.offsets[names + 1]
    misspelt = Runs.found(first, stop, brands.misspellings.find_spans(data, bounds[first], bounds[stop]))
    longer, size = (words.text.sizes()[first, None] > GLUED_LENGTHS).nonzero()
    first = first[longer]
    alias = brands.index.find_spans(data, bounds[first], bounds[first] + GLUED_LENGTHS[size])
    glued = Runs.found(first, first + 1, np.where(take_or(brands.column("may_run_on"), alias, False), alias, -1))
    if len(glued.entry):
        glued = glued.where(~_ends_inside_a_word(meanings, glued.first, brands.column("size")[glued.entry]))
    return Runs.join(misspelt, glued, _after_glued_prefixes(words, names, brands))


def _after_glued_prefixes(words: Words, names: Array, brands: Brands) -> Runs:
    """A publisher that drops stars leaves a processor's three letters on the brand."""
    first, bounds = words.offsets[names], words.text.offsets
    first = first[bounds[first + 1] - bounds[first] >= PREFIX_SIZE + GLUED_LENGTHS[0]]
    alias = brands.index.find_spans(words.text.data, bounds[first] + PREFIX_SIZE, bounds[first + 1])
    is_sure = take_or(brands.column("may_run_on"), alias, False) & take_or(brands.column("is_coined"), alias, False)
    return Runs(first, first + 1, alias).where(is_sure)


def _ends_inside_a_word(meanings: Meanings, glued: Array, size: Array) -> Array:
    """Whether an ordinary word lies across the end of each alias, as PLANET does in PETPLANET."""
    bounds, lexicon = meanings.words.text.offsets, meanings.lexicon
    before, after = size[:, None, None] - OVERLAPS[:, None], size[:, None, None] + OVERLAPS
    starts, stops = np.broadcast_arrays(*(bounds[glued, None, None] + at for at in (before, after)))
    fits = (before >= 0) & (stops <= bounds[glued + 1, None, None]) & (stops - starts >= SHORTEST_OVERLAPPING)
    is_word = lexicon.band[lexicon.index.find_spans(meanings.words.text.data, starts[fits], stops[fits])] < NOT_ENGLISH
    return np.bincount(fits.nonzero()[0][is_word], minlength=len(glued)) > 0


def _is_certain(words: Words, brands: Brands, runs: Runs) -> Array:
    reach = brands.column("reach")[runs.entry]
    is_certain: Array = (reach == Reach.ANYWHERE) | ((reach == Reach.LEADING) & (words.places[runs.first] == 0))
    return is_certain


def _judge(meanings: Meanings, is_cut: Array, brands: Brands, chains: StringIndex, runs: Runs) -> Array:
    """Whether the words around an alias leave it the brand."""
    words, (first, stop, alias) = meanings.words, runs
    if not len(alias):
        return np.full(0, Match.NONE)
    name = words.owners[first]
    name_start, name_stop = words.offsets[name], words.offsets[name + 1]
    brand, reach, size, is_coined, is_personal, is_curated, has_branches = (
        brands.column(column)[alias]
        for column in ("brand", "reach", "size", "is_coined", "is_personal", "is_curated", "has_branches")
    )
    word_count = brands.column("word_count")[alias]
    is_long = word_count > 1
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
    may_be_fragment = is_cut[name] & (stop == name_stop) & (size < GLUED_LENGTHS[0]) & ~is_chain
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

    # FAWCETT TRACTOR SUPPLY only says what it sells. I R M S and MALVERN LINK T/O spell a brand by chance.
    is_letter = (words.text.sizes() == 1) & ~meanings.has_digit
    is_described = brands.column("is_descriptive")[alias] & ~all_before(meanings.is_incidental)
    is_within &= ~is_described & ~is_letter[stop - 1]
    has_more_initials = is_long & (size == word_count) & any_after((place == 0) & is_letter[word])

    starts = first == name_start
    kinds = {
        Match.NONE: is_namesake | has_more_initials,
        Match.CERTAIN: _is_certain(words, brands, runs) | (starts & (stop == name_stop)),
        Match.BRANCH: starts & ((rest_fits & (is_curated | is_coined | is_long)) | (is_chain & ~has_other_trade)),
        Match.POSSIBLE: starts & (is_coined | is_long | ~has_other_trade),
        Match.WITHIN: ~starts & is_within,
    }
    return np.select(list(kinds.values()), list(kinds), Match.NONE)
