"""The name that a group of names is shown under."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.engine.arrays import best_in_group, offsets_of, take_or, to_numpy
from gpumatch.engine.folding import compact
from gpumatch.engine.lookup import shared_prefixes
from gpumatch.engine.text import STRING, Text, as_strings
from gpumatch.engine.words import Words
from gpumatch.merchants.lexicon import NOT_ENGLISH, Lexicon
from gpumatch.merchants.names import Names
from gpumatch.merchants.parse import TRAILING
from gpumatch_kernels.primitives import Array

SMALL_WORDS = pa.array(["OF", "AND", "THE", "FOR", "TO", "IN", "ON", "AT", "BY", "DE", "DU", "DES", "ET"], STRING)
TITLES = pa.array(["ST", "MR", "MRS", "DR", "MT", "LA", "LE", "EL", "AL", "DA", "DI", "CO"], STRING)


def display_names(names: Names, centres: Array) -> tuple[Array, pa.Array]:
    """The centres, in order, and the display name of each."""
    spokesmen = _spokesmen(names, centres)
    groups = centres[spokesmen]
    sizes = np.minimum(_agreed_sizes(names, centres, spokesmen), _core_sizes(names)[spokesmen])
    spelled = as_strings(names.table["name"]).take(spokesmen)
    is_trimmed = sizes < names.keys.sizes()[spokesmen]
    spelled = pc.replace_with_mask(
        spelled, pa.array(is_trimmed), _first_bytes_of_key(spelled.filter(is_trimmed), sizes[is_trimmed])
    )
    return groups, title_case(spelled, names.lexicon)


def _spokesmen(names: Names, centres: Array) -> Array:
    """Each group's best spelling: in words, not cut short, and as near to the centre as that allows."""
    everyone, sizes = np.arange(len(names)), names.keys.sizes()
    longer = np.minimum(everyone + 1, len(names) - 1)
    shared = shared_prefixes(names.keys, everyone, longer)
    is_continued = (shared == sizes) & (centres[longer] == centres) & (longer != everyone)
    ends_word = np.zeros(len(names.keys.data) + 1, bool)
    ends_word[names.words.text.offsets] = True
    is_fragment = is_continued & (
        names["is_cut"] | ~ends_word[names.keys.offsets[longer] + shared] & (names.words.counts[longer] > 1)
    )
    is_glued = (names.words.counts == 1) & (names["is_domain"] | names["has_facilitator"]) & (sizes > 8)
    known_share = np.add.reduceat(~names.meanings.is_coined, names.words.offsets[:-1]) / names.words.counts
    is_abbreviated = names.words.any(names.meanings.find(names.lexicon.abbreviations) >= 0)
    cut_size = sizes * names["is_cut"]
    return best_in_group(
        centres, is_fragment, is_glued, names["is_cut"], is_abbreviated & (known_share < 2), -cut_size, names.rank
    )


def _agreed_sizes(names: Names, centres: Array, spokesmen: Array) -> Array:
    """How much of its spokesman's key a group of branches shares: RONTEC of RONTEC HOOLEY and RONTEC PEMBURY."""
    everyone, sizes = np.arange(len(names)), names.keys.sizes()
    group = np.searchsorted(centres[spokesmen], centres)
    speaker = spokesmen[group]
    shared = shared_prefixes(names.keys, everyone, speaker)
    words = names.words
    word_starts = np.zeros(len(names.keys.data) + 1, np.int64)
    word_starts[words.text.offsets] = words.text.offsets
    stem = np.maximum.accumulate(word_starts)[names.keys.offsets[speaker] + shared] - names.keys.offsets[speaker]
    departs = (shared < np.minimum(sizes, sizes[speaker])) & (shared - stem < 2) & (stem > 2)
    members, departing = np.bincount(group), np.bincount(group[departs], minlength=len(spokesmen))
    agreed = np.zeros(len(spokesmen), np.int64)
    np.maximum.at(agreed, group[departs], stem[departs])
    return np.where((departing > 0) & (2 * departing >= members), agreed, sizes[spokesmen])


def _core_sizes(names: Names) -> Array:
    """How much of each key is left without a closing place, filler or fragment, if that is still a name."""
    words, meanings = names.words, names.meanings
    sizes, is_last = words.text.sizes(), words.places == words.counts[words.owners] - 1
    is_fragment = is_last & (sizes < 3) & names["is_cut"][words.owners]
    is_town = meanings.is_place & (meanings.band == NOT_ENGLISH) & ~meanings.is_person
    is_extra = is_fragment | is_town | (meanings.is_region & ((sizes > 3) | (meanings.band == NOT_ENGLISH)))
    is_extra |= meanings.is_filler & (meanings.band > 2)
    follows_small = np.roll(to_numpy(pc.is_in(words.text.to_arrow(), SMALL_WORDS)), 1)
    kept = np.where((is_extra & ~(follows_small & ~is_fragment)) & (words.places > 0), 0, np.arange(len(sizes)))
    last = np.maximum.reduceat(kept, words.offsets[:-1])
    is_name = (last > words.offsets[:-1]) | meanings.is_coined[last]
    cores: Array = np.where(is_name, words.text.offsets[last + 1], names.keys.offsets[1:]) - names.keys.offsets[:-1]
    return cores


def _first_bytes_of_key(spelled: pa.Array, sizes: Array) -> pa.Array:
    """The leading words of each spelling that make up so much of its key."""
    words = Words.of(pc.replace_substring_regex(spelled, "([-/(,])", r" \1"))
    tokens = words.text.to_arrow()
    in_key = Text.of(tokens).translate(compact).sizes()
    in_key[to_numpy(pc.equal(tokens, "AND")) | (to_numpy(pc.equal(tokens, "THE")) & (words.places == 0))] = 0
    totals = offsets_of(in_key)
    is_kept = totals[:-1] - totals[words.offsets[words.owners]] < sizes[words.owners]
    joined = _join(offsets_of(is_kept)[words.offsets], tokens.filter(is_kept))
    return pc.utf8_rtrim(pc.replace_substring_regex(joined, " ([-/,])", r"\1"), TRAILING)


def title_case(names: pa.Array, lexicon: Lexicon) -> pa.Array:
    """Capitalize words, but leave initials such as CVS, B&Q and 3M as they are."""
    words = Words.of(names)
    tokens = words.text.to_arrow().dictionary_encode()
    upper, keys = tokens.dictionary, Text.of(tokens.dictionary).translate(compact).to_arrow()
    is_word = (take_or(lexicon.bands, lexicon.english.find(keys), NOT_ENGLISH) < 3) | (lexicon.people.find(keys) >= 0)
    is_word |= to_numpy(pc.is_in(keys, TITLES)) | to_numpy(pc.is_in(keys, SMALL_WORDS))
    is_initials = to_numpy(
        pc.match_substring_regex(upper, r"^[^AEIOUY\x{80}-\x{10FFFF}]+$|^[ -~]{1,3}$|^\w{1,2}[&.]\w")
    )
    titled = pc.utf8_title(upper)
    for capital in ("'S", "'T", "'N "):
        titled = pc.replace_substring_regex(titled, rf"{capital.strip()}\b", capital.strip().lower())
    cased = pc.if_else(is_initials & ~is_word, upper, titled).take(tokens.indices)
    is_small = to_numpy(pc.is_in(upper, SMALL_WORDS))[tokens.indices.to_numpy()] & (words.places > 0)
    return _join(words.offsets, pc.replace_with_mask(cased, pa.array(is_small), pc.utf8_lower(cased.filter(is_small))))


def _join(offsets: Array, words: pa.Array) -> pa.Array:
    return pc.binary_join(pa.LargeListArray.from_arrays(offsets, words), pa.scalar(" ", STRING))
