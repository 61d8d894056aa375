"""The name that a group of names is shown under."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import best_in_group, offsets_of
from gpumatch.compute.arrow import EMPTY, distinct, edited, matches
from gpumatch.compute.folding import compact
from gpumatch.compute.string_index import hash_bytes, shared_prefixes
from gpumatch.compute.text import Text, as_strings
from gpumatch.compute.words import Words, join_words
from gpumatch.merchants.answers.casing import title_case
from gpumatch.merchants.brands.aliases import Brands
from gpumatch.merchants.grouping.names import BLOCK, Names
from gpumatch.merchants.reading.parse import TRAILING
from gpumatch_kernels.merchants.lexicon import NOT_ENGLISH
from gpumatch_kernels.primitives import Array

LONG_NAME = 22
"""From here on a closing letter or two is a cut word, whatever the corpus's widths."""
SHORTEST_GLUED = 8


def display_names(names: Names, centres: Array, brands: Brands) -> tuple[Array, pa.Array]:
    """The centres, in order, and the display name of each. Totals go by name, so no two may be trimmed to one."""
    cores = _core_sizes(names)
    spokesmen, sizes = np.arange(len(names)), cores
    if (centres != spokesmen).any():
        spokesmen = _spokesmen(names, centres, cores)
        sizes = np.minimum(_agreed_sizes(names, centres, spokesmen), cores[spokesmen])
    spelled = as_strings(names.table["name"]).take(spokesmen)
    spelled = edited(spelled, matches(spelled, " AND$"), lambda cut: pc.utf8_slice_codeunits(cut, 0, -len(" AND")))
    starts = names.keys.offsets[spokesmen]
    hashes = hash_bytes(names.keys.data, starts, starts + sizes)
    _, alike = distinct(pa.array(hashes))
    is_shared = np.bincount(alike)[alike] > 1
    is_taken = is_shared | (brands.index.find_spans(names.keys.data, starts, starts + sizes) >= 0)
    is_trimmed = (sizes < names.keys.sizes()[spokesmen]) & ~is_taken & (sizes >= BLOCK)
    spelled = edited(spelled, is_trimmed, lambda whole: _trim(whole, sizes[is_trimmed]))
    if (is_empty := pc.equal(spelled, EMPTY)).true_count:
        spelled = pc.if_else(is_empty, as_strings(names.table["key"]).take(spokesmen), spelled)
    return centres[spokesmen], title_case(spelled, names.lexicon)


def _core_sizes(names: Names) -> Array:
    """How much of each key is left without a closing place, filler, fragment or aside, if that is still a name."""
    words, meanings = names.words, names.meanings
    sizes, is_last = words.text.sizes(), words.places == words.counts[words.owners] - 1
    is_unknown = meanings.band == NOT_ENGLISH
    may_be_cut = names["is_cut"] | (names.keys.sizes() + words.counts > LONG_NAME)
    is_fragment = is_last & may_be_cut[words.owners] & ((sizes < 3) | (is_unknown & (sizes < 4) & (meanings.trade < 0)))
    is_place = meanings.is_place & ((is_unknown & ~meanings.is_person) | (meanings.is_region & (sizes > 3)))
    is_extra = (is_place | (meanings.is_filler & (sizes < len("INTERNATIONAL")))) & ~np.roll(meanings.is_connective, 1)
    is_aside = words.text.offsets[:-1] - names.keys.offsets[words.owners] >= names.aside_at[words.owners]
    is_dropped = (is_fragment | is_extra | is_aside | meanings.is_connective) & (words.places > 0)
    last = np.maximum.reduceat(np.where(is_dropped, 0, np.arange(len(sizes))), words.offsets[:-1])
    is_name = (last > words.offsets[:-1]) | (meanings.is_coined | (meanings.is_person & (meanings.band > 1)))[last]
    cores: Array = np.where(is_name, words.text.offsets[last + 1], names.keys.offsets[1:]) - names.keys.offsets[:-1]
    return cores


def _spokesmen(names: Names, centres: Array, cores: Array) -> Array:
    """Each group's best spelling: in whole words, saying what the business is, and else nearest to the centre."""
    everyone, sizes, words, meanings = np.arange(len(names)), names.keys.sizes(), names.words, names.meanings
    after = np.minimum(everyone + 1, len(names) - 1)
    is_continued = (
        (shared_prefixes(names.keys, everyone, after) == sizes) & (sizes[after] > sizes) & (centres[after] == centres)
    )
    is_unfinished = is_continued & (
        names["is_cut"] | ~words.any(meanings.is_coined | meanings.is_connective | (meanings.trade >= 0))
    )
    is_unfinished &= cores[after] > sizes
    ends_word = np.zeros(len(words.text.data) + sizes.max() + 1, bool)
    ends_word[words.text.offsets] = True
    is_mid_word = ~ends_word[names.keys.offsets[after] + sizes] & (words.counts[after] >= np.maximum(words.counts, 2))
    is_unfinished |= is_continued & is_mid_word
    ends_in_fragment = names["is_cut"] & (cores == sizes) & (meanings.band[words.offsets[1:] - 1] == NOT_ENGLISH)
    is_glued = (words.counts == 1) & (sizes > 10) & (names["is_domain"] | names["has_facilitator"] | names["is_cut"])
    is_glued |= _is_spaced_elsewhere(words, centres) & meanings.is_coined[words.offsets[:-1]]
    is_abbreviated = names.keys_in_full.sizes() > sizes
    return best_in_group(centres, is_glued, is_unfinished, ends_in_fragment, is_abbreviated, names.rank)


def _is_spaced_elsewhere(words: Words, centres: Array) -> Array:
    """Whether each name's first word spans the first two of another in its group: CROWNGAS, CROWN GAS."""
    sizes, first = words.text.sizes(), words.offsets[:-1]
    (spaced,) = (words.counts > 1).nonzero()
    shortest_pair = np.full(len(centres), np.inf)
    np.minimum.at(shortest_pair, centres[spaced], 1.0 * (sizes[first[spaced]] + sizes[first[spaced] + 1]))
    is_spaced: Array = sizes[first] >= np.maximum(shortest_pair[centres], SHORTEST_GLUED)
    return is_spaced


def _agreed_sizes(names: Names, centres: Array, spokesmen: Array) -> Array:
    """How much of its spokesman's key a group of branches shares: RONTEC of RONTEC HOOLEY and RONTEC PEMBURY."""
    group = np.searchsorted(centres[spokesmen], centres)
    speaker, sizes, bounds = spokesmen[group], names.keys.sizes(), names.words.text.offsets
    shared = shared_prefixes(names.keys, np.arange(len(names)), speaker)
    word = np.searchsorted(bounds, names.keys.offsets[speaker] + shared, "right") - 1
    stem = bounds[word] - names.keys.offsets[speaker]
    is_name = (stem > 2) & ~names.meanings.is_connective[word - 1]
    departs = (shared < np.minimum(sizes, sizes[speaker])) & (shared - stem < 2) & is_name
    departs &= shared_prefixes(names.keys_in_full, np.arange(len(names)), speaker) <= shared
    members, departing = np.bincount(group), np.bincount(group[departs], minlength=len(spokesmen))
    agreed = np.zeros(len(spokesmen), np.int64)
    np.maximum.at(agreed, group[departs], stem[departs])
    return np.where(2 * departing >= members, agreed, sizes[spokesmen])


def _trim(spelled: pa.Array, sizes: Array) -> pa.Array:
    """The leading words of each spelling that make up so much of its key."""
    words = Words.of(pc.replace_substring_regex(spelled, r"(\S)([-/(,])", r"\1 \2"))
    tokens = words.text.to_arrow()
    in_key = Text.of(tokens).translate(compact).sizes()
    in_key[matches(tokens, "^AND$") | (matches(tokens, "^THE$") & (words.places == 0))] = 0
    totals = offsets_of(in_key)
    is_kept = totals[:-1] - totals[words.offsets[words.owners]] < sizes[words.owners]
    joined = join_words(offsets_of(is_kept)[words.offsets], tokens.filter(is_kept))
    return pc.utf8_rtrim(pc.replace_substring_regex(joined, r" ([-/,]\S)", r"\1"), TRAILING)
