"""The distinct cleaned names that fuzzy matching groups, one row each, sorted."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import best_in_group, to_numpy
from gpumatch.compute.arrow import distinct, matches
from gpumatch.compute.string_index import hash_bytes, hash_strings
from gpumatch.compute.text import STRING, Text, as_strings
from gpumatch.compute.words import Words, join_words
from gpumatch.merchants.reading.parse import match_words
from gpumatch.merchants.words.data_files import DataFiles
from gpumatch.merchants.words.lexicon import Lexicon, Meanings
from gpumatch_kernels.primitives import Array

BLOCK = 3
"""Only names that start with the same few characters are compared, and those always share a partition."""
ASIDE = r"( -|- | ?[(@,:|]| /|/[^/]{3})"

_ATTRIBUTES = {
    "descriptors": (pa.int64(), np.add),
    "has_number": (pa.bool_(), np.fmax),
    "has_facilitator": (pa.bool_(), np.fmin),
    "is_domain": (pa.bool_(), np.fmin),
    "is_cut": (pa.bool_(), np.fmin),
    "mcc_low": (pa.int32(), np.fmin),
    "mcc_high": (pa.int32(), np.fmax),
    "brand": (pa.int64(), np.fmax),
}
"""The type of each, and how two rows' values are merged."""
_SPELLING = ["key", "name", "words"]
_TYPES = {column: type_ for column, (type_, _) in _ATTRIBUTES.items()}
SPELLINGS = pa.schema(dict.fromkeys(_SPELLING, STRING) | _TYPES | {"known_id": STRING})
"""A way to spell a key, and what its descriptors were like. A name with a `known_id` keeps that merchant."""
_BEFORE_ANY_LETTER = pa.scalar("\0", STRING)


def blocks_of(keys: pa.Array) -> Array:
    return hash_strings(pc.utf8_slice_codeunits(keys, 0, BLOCK))


def by_block(spellings: pa.Table) -> Array:
    return blocks_of(as_strings(spellings["key"]))


def merge_spellings(spellings: pa.Table) -> pa.Table:
    """One row for each."""
    rows, spelling = distinct(_as_one_text(spellings))
    return _merged(spellings, spelling, rows)


def one_per_key(spellings: pa.Table) -> pa.Table:
    """Each key takes the spelling that says most: in whole words, with its accents and marks, and the commonest."""
    texts = _as_one_text(spellings)
    rows, spelling = distinct(texts)
    order = to_numpy(pc.sort_indices(texts.take(rows)))
    rows, descriptors = rows[order], np.bincount(spelling, to_numpy(spellings["descriptors"]))[order]
    key, name, words = (as_strings(spellings[column]).take(rows) for column in _SPELLING)
    keys = np.empty(len(rows), np.int64)
    keys[order] = sorted_keys = to_numpy(key.dictionary_encode().indices)
    is_glued, is_plain, is_unmarked = ~matches(words, " "), to_numpy(pc.string_is_ascii(name)), ~matches(name, "['&]")
    is_abbreviated = Text.of(name).sizes() < Text.of(words).sizes()
    best = best_in_group(sorted_keys, is_glued, is_abbreviated, is_plain, is_unmarked, -descriptors)
    return _merged(spellings, keys[spelling], rows[best])


def _as_one_text(spellings: pa.Table) -> pa.Array:
    """It sorts as the key, name and words do."""
    return as_strings(pc.binary_join_element_wise(*(spellings[column] for column in _SPELLING), _BEFORE_ANY_LETTER))


def _merged(spellings: pa.Table, groups: Array, spokesmen: Array) -> pa.Table:
    """A row for each group, in order, with the spelling of its spokesman."""
    (others,) = (spokesmen[groups] != np.arange(len(groups))).nonzero()
    if not len(others):
        return spellings.take(spokesmen).combine_chunks()
    columns = spellings.select(_SPELLING).take(spokesmen).columns
    for column, (type_, merge) in _ATTRIBUTES.items():
        values = to_numpy(spellings[column]).astype(np.float64)  # a null is NaN, which fmin and fmax pass over
        merge.at(merged := values[spokesmen], groups[others], values[others])
        columns.append(pa.array(merged, type_, from_pandas=True))
    (known,) = to_numpy(spellings["known_id"].is_valid()).nonzero()
    known_in_group = spokesmen.copy()
    known_in_group[groups[known]] = known
    return pa.table([*columns, spellings["known_id"].take(known_in_group)], schema=SPELLINGS).combine_chunks()


@dataclass(frozen=True)
class Names:
    table: pa.Table
    files: DataFiles = field(default_factory=DataFiles)
    _columns: dict[str, Array] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, column: str) -> Array:
        if column not in self._columns:
            self._columns[column] = to_numpy(self.table[column])
        return self._columns[column]

    @property
    def lexicon(self) -> Lexicon:
        return Lexicon.of(self.files)

    @cached_property
    def words(self) -> Words:
        return Words.of(self.table["words"])

    @cached_property
    def meanings(self) -> Meanings:
        return Meanings(self.words, self.lexicon)

    @cached_property
    def keys(self) -> Text:
        return self.words.joined

    @cached_property
    def in_full(self) -> pa.Array:
        """With abbreviations spelled out."""
        expansion = self.meanings.expansion
        if not (is_short := expansion >= 0).any():
            return as_strings(self.table["words"])
        expansions = self.lexicon.expansions.take(expansion[is_short])
        spelled = pc.replace_with_mask(self.words.text.to_arrow(), pa.array(is_short), expansions)
        return join_words(self.words.offsets, spelled)

    @cached_property
    def keys_in_full(self) -> Text:
        return Text.of(pc.replace_substring(pc.replace_substring(self.in_full, " ", ""), "AND", ""))

    @cached_property
    def aside_at(self) -> Array:
        """How much of each key comes before a dash, slash or bracket that sets the rest off."""
        spelled, sizes = as_strings(self.table["name"]), self.keys.sizes()
        if (has_aside := matches(spelled, ASIDE)).any():
            before = pc.replace_substring_regex(spelled.filter(has_aside), f"{ASIDE}.*", "")
            sizes[has_aside] = Words.of(match_words(before)).joined.sizes()
        return sizes

    @cached_property
    def blocks(self) -> Array:
        return blocks_of(as_strings(self.table["key"]))

    @cached_property
    def is_known(self) -> Array:
        return to_numpy(self.table["known_id"].is_valid())

    @cached_property
    def is_fixed(self) -> Array:
        """Others may join it, but it joins none."""
        is_fixed: Array = self.is_known | (self["brand"] >= 0)
        return is_fixed

    @cached_property
    def rank(self) -> Array:
        """A name can only join one of lower rank: a fixed one, then whole, much used, and short."""
        variants = np.log2(np.maximum(self["descriptors"], 1)).astype(np.int64) // 2
        order = np.lexsort((self.keys.sizes(), -variants, self["is_cut"] & self["has_facilitator"], ~self.is_fixed))
        rank = np.empty(len(order), np.int64)
        rank[order] = np.arange(len(order))
        return rank

    def as_joiners_and_anchors(self, left: Array, right: Array) -> tuple[Array, Array]:
        """Each pair with the name of lower rank second."""
        swap = self.rank[left] < self.rank[right]
        return np.where(swap, right, left), np.where(swap, left, right)

    @cached_property
    def stems(self) -> Array:
        """For each word, a number for its name up to and including it. Names that start alike share these.

        They count up from 0 in order of first use.
        """
        words = self.words
        starts = self.keys.offsets[words.owners]
        hashes = hash_bytes(words.text.data, starts, words.text.offsets[1:]) ^ (self.blocks[words.owners] >> 1)
        return to_numpy(pa.array(hashes).dictionary_encode().indices)
