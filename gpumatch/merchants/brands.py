"""The table of known merchants: a user's list, the curated brands, and those from the Name Suggestion Index."""

from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from gpumatch.engine.arrays import best_in_group, take_or, to_numpy
from gpumatch.engine.folding import compact
from gpumatch.engine.lookup import StringIndex
from gpumatch.engine.partitions import concatenate
from gpumatch.engine.text import STRING, Text, as_strings
from gpumatch.engine.words import Words
from gpumatch.merchants.data_files import SHIPPED, DataFiles
from gpumatch.merchants.lexicon import Lexicon, Meanings
from gpumatch.merchants.parse import match_words
from gpumatch_kernels.primitives import Array

COLUMNS = ("name", "aliases", "leading", "anywhere", "products", "category", "website", "wikidata", "logo", "countries")
SHORTEST_VARIANT = 7
BRANCHES = "branches"
"""The trade of categories whose outlets are named after where they are."""
NOTHING = pa.scalar("", STRING)


class Source(IntEnum):
    """The lower wins a spelling that several claim."""

    USER = 0
    CURATED = 1
    INDEX = 2


class Reach(IntEnum):
    """Where an alias may stand."""

    ALONE = 0
    LEADING = 1
    ANYWHERE = 2


@dataclass(frozen=True)
class MerchantList:
    """A user's own merchants, as rows in the order of COLUMNS."""

    rows: tuple[tuple[str, ...], ...] = ()
    alone: bool = False
    """Match against this list and nothing else."""


@dataclass(frozen=True)
class Brands:
    files: DataFiles = field(default_factory=DataFiles)
    own: MerchantList = field(default_factory=MerchantList)
    countries: tuple[str, ...] = ()
    """Where the corpus is from, if that is known."""

    @staticmethod
    @lru_cache(8)
    def of(files: DataFiles, own: MerchantList, countries: tuple[str, ...] = ()) -> "Brands":
        return Brands(files, own, countries)

    @cached_property
    def table(self) -> pa.Table:
        return _load(self.own, self.files)[0]

    @cached_property
    def aliases(self) -> pa.Table:
        """One row per spelling. Abroad, a brand keeps only the spellings that no namesake would have."""
        table, aliases = _load(self.own, self.files)
        brand, source, reach = (to_numpy(aliases[column]) for column in ("brand", "source", "reach"))
        pattern = "|".join(["^$", *self.countries])
        is_local = to_numpy(pc.match_substring_regex(table["countries"], pattern))[brand]
        is_distinctive = to_numpy(aliases["is_coined"]) | (to_numpy(aliases["word_count"]) > 1)
        if self.countries:
            kept = is_local | (reach > Reach.ALONE) | ((source == Source.CURATED) & is_distinctive)
        else:
            kept = (source < Source.INDEX) | is_distinctive
        candidates = np.flatnonzero(kept)
        spellings = to_numpy(as_strings(aliases["key"]).dictionary_encode().indices)
        has_product = to_numpy(aliases["product"].is_valid())
        costs = (source > Source.USER, ~is_local & bool(self.countries), source, -reach, ~has_product)
        return aliases.take(candidates[best_in_group(spellings[candidates], *(cost[candidates] for cost in costs))])

    @cached_property
    def index(self) -> StringIndex:
        return StringIndex(self.aliases["key"])

    @cached_property
    def misspellings(self) -> "Variants":
        """Distinctive aliases with a letter dropped, or two swapped."""
        is_fit = (self.column("reach") > Reach.ALONE) & self.column("is_coined") & (self._lengths >= SHORTEST_VARIANT)
        spellings, origins = [], []
        for at in range(2, 16):
            rows = np.flatnonzero(is_fit & (self._lengths > at))
            spans = ((0, at), (at, at + 1), (at + 1, at + 2), (at + 2,))
            head, this, after, tail = (pc.utf8_slice_codeunits(self._keys.take(rows), *span) for span in spans)
            spellings += [pc.binary_join_element_wise(head, after, middle, tail, NOTHING) for middle in (NOTHING, this)]
            origins += [rows, rows]
        return Variants(StringIndex(pa.concat_arrays(spellings)), np.concatenate(origins))

    @cached_property
    def truncations(self) -> "Variants":
        """Well-known aliases without their last few letters, those that lose fewest first."""
        spellings, origins = [], []
        for lost in range(1, 6):
            is_fit = self._lengths - lost >= np.maximum(SHORTEST_VARIANT - 1, 0.7 * self._lengths)
            rows = np.flatnonzero(is_fit & (self.column("source") < Source.INDEX))
            spellings.append(pc.utf8_slice_codeunits(self._keys.take(rows), 0, -lost))
            origins.append(rows)
        return Variants(StringIndex(pa.concat_arrays(spellings)), np.concatenate(origins))

    @cached_property
    def _keys(self) -> pa.Array:
        return as_strings(self.aliases["key"])

    @cached_property
    def _lengths(self) -> Array:
        return to_numpy(pc.utf8_length(self._keys))

    def column(self, name: str) -> Array:
        return self._columns[name]

    @cached_property
    def _columns(self) -> dict[str, Array]:
        numbers = self.aliases.drop_columns(["words", "product", "key"])
        columns = {name: to_numpy(numbers[name]) for name in numbers.column_names}
        return columns | {"size": to_numpy(pc.binary_length(self._keys))}

    def suits(self, brand: Array, trade: Array) -> Array:
        """Whether each trade is one of its brand's category."""
        category = take_or(self._category_numbers, brand, 0)
        suits: Array = self._suited[category, trade] & (brand >= 0) & (trade >= 0)
        return suits

    def is_in_trade(self, brand: Array, trade: str) -> Array:
        return self.suits(brand, np.full(len(brand), self._trade_names.index(trade)))

    def is_independent(self, trade: Array) -> Array:
        """Whether each trade is one that brands of other categories keep out of."""
        return take_or(self._suited[-1], trade, False)

    @cached_property
    def _trade_names(self) -> list[str]:
        return [*Lexicon.of(self.files).trade_names, BRANCHES]

    @cached_property
    def _categories(self) -> pa.DictionaryArray:
        return as_strings(self.table["category"]).dictionary_encode()

    @cached_property
    def _category_numbers(self) -> Array:
        return to_numpy(self._categories.indices)

    @cached_property
    def _suited(self) -> Array:
        listed = {"": BRANCHES} | {row[0]: row[1] for row in reversed(self.files.rows("categories.txt", 2))}
        categories = [*self._categories.dictionary.to_pylist(), "independent"]
        return np.array([np.isin(self._trade_names, listed.get(category, "").split()) for category in categories])


@dataclass(frozen=True)
class Variants:
    """Other spellings of some aliases."""

    index: StringIndex
    aliases: Array

    def find_spans(self, data: Array, starts: Array, stops: Array) -> Array:
        return take_or(self.aliases, self.index.find_spans(data, starts, stops), -1)


@lru_cache(4)
def _load(own: MerchantList, files: DataFiles) -> tuple[pa.Table, pa.Table]:
    """The brands, and every spelling of each."""
    schema = pa.schema([(column, STRING) for column in COLUMNS])
    tables = [pa.Table.from_pylist([dict(zip(COLUMNS, row, strict=True)) for row in own.rows], schema)]
    for name in () if own.alone else ("brands.csv", "brands_nsi.csv"):
        tables.append(csv.read_csv(SHIPPED / name, convert_options=csv.ConvertOptions(column_types=schema)))
    table = concatenate(tables)
    sources = np.repeat(np.arange(len(tables)), [len(part) for part in tables])

    def listed(cells: pa.ChunkedArray, reach: Reach) -> pa.Table:
        lists = pc.split_pattern(as_strings(cells), "|")
        brands = to_numpy(pc.list_parent_indices(lists))
        parts = pc.list_slice(pc.split_pattern(lists.flatten(), "=", max_splits=1), 0, 2, return_fixed_size_list=True)
        spellings, products = (parts.values[at::2] for at in (0, 1))
        reaches = np.full(len(brands), reach)
        return pa.table(
            {"words": spellings, "product": products, "brand": brands, "reach": reaches, "source": sources[brands]}
        )

    without_web_ending = pc.replace_substring_regex(
        table["name"], r"(?i)\.(com|ca|co\.uk|io)$|,? (inc|ltd|llc|plc|limited)\.?$", ""
    )
    aliases = concatenate(
        [
            *(listed(cells, Reach.ALONE) for cells in (table["name"], without_web_ending, table["aliases"])),
            *(listed(table[column], Reach.LEADING) for column in ("leading", "products")),
            listed(table["anywhere"], Reach.ANYWHERE),
        ]
    )
    words = match_words(as_strings(aliases["words"]))
    # A web address keeps the AND that is dropped from words.
    has_and = pc.match_substring_regex(aliases["words"], "(?i) (and|&) ")
    glued = pc.replace_substring(as_strings(aliases["words"].filter(has_and)), "&", "AND")
    words = pa.concat_arrays([words, match_words(Text.of(glued).translate(compact).to_arrow())])
    aliases = concatenate([aliases, aliases.filter(has_and)])
    aliases = aliases.set_column(0, "words", words).append_column("key", Text.of(words).translate(compact).to_arrow())
    return table.append_column("source", [sources]), _describe(aliases.filter(pc.not_equal(words, "")), files)


def _describe(aliases: pa.Table, files: DataFiles) -> pa.Table:
    words = Words.of(aliases["words"])
    meanings = Meanings(words, Lexicon.of(files))
    is_coined = words.any(meanings.is_coined & (words.text.sizes() > 3))
    is_personal = ~words.any(~meanings.is_person & ~meanings.is_place & (words.text.sizes() > 1))
    for name, values in (("word_count", words.counts), ("is_coined", is_coined), ("is_personal", is_personal)):
        aliases = aliases.append_column(name, [values])
    return aliases
