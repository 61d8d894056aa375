"""The known merchants as one corpus sees them: which spellings count, and what each brand trades in."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import best_in_group, take_or, to_numpy
from gpumatch.compute.arrow import matches, with_columns
from gpumatch.compute.device import CPU, Device
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import STRING, Text, as_strings
from gpumatch.compute.words import Words
from gpumatch.merchants.brands.known import Aliases, BrandColumns, KnownBrands
from gpumatch.merchants.brands.table import BrandSource, MerchantList, Reach, load_brands
from gpumatch.merchants.words.compared import match_words
from gpumatch.merchants.words.data_files import DataFiles, loaded_once
from gpumatch.merchants.words.lexicon import Lexicon
from gpumatch_kernels.merchants.brands import AliasTraits, BrandTrades
from gpumatch_kernels.primitives import Array

BRANCHES = "branches"
"""The trade of categories whose outlets are named after where they are."""


@dataclass(frozen=True)
class Brands:
    files: DataFiles = field(default_factory=DataFiles)
    own: MerchantList = field(default_factory=MerchantList)
    countries: tuple[str, ...] = ()
    """Where the corpus is from, if that is known."""
    _copies: dict[Device, KnownBrands] = field(default_factory=dict, init=False, repr=False, compare=False)

    @staticmethod
    @loaded_once
    def of(files: DataFiles, own: MerchantList, countries: tuple[str, ...] = ()) -> "Brands":
        return Brands(files, own, countries)

    def on(self, device: Device) -> KnownBrands:
        """Return the brands on a device. They are copied to each device once."""
        if device not in self._copies:
            brands, aliases = self._brand_columns.to(device), self._alias_columns.to(device)
            trades, users_aliases = (device.take_from(CPU, part) for part in (self._trades, self.users_aliases))
            self._copies[device] = KnownBrands(brands, aliases, trades, users_aliases)
        return self._copies[device]

    @cached_property
    def _brand_columns(self) -> BrandColumns:
        is_curated = to_numpy(self.table["source"]) < BrandSource.INDEX
        has_branches = self.is_in_trade(np.arange(len(self.table)), BRANCHES)
        return BrandColumns(Text.of(self.table["name"]), is_curated, has_branches, device=CPU)

    @cached_property
    def _alias_columns(self) -> Aliases:
        key, words, product = (Text.of(self.aliases[column]) for column in ("key", "words", "product"))
        traits = AliasTraits(*map(self.column, AliasTraits._fields))
        return Aliases(key, words, product, self.column("brand"), traits, device=CPU)

    @cached_property
    def _trades(self) -> BrandTrades:
        suited = np.pad(self._suited, ((0, 1), (1, 0)))  # a last row for brand -1, and a first value for trade -1
        row_start = np.append(self._category_numbers, len(suited) - 1).astype(np.int64) * suited.shape[1]
        independent, venue = (np.append(row, False) for row in self._suited[-2:])
        return BrandTrades(row_start, suited.ravel(), independent, venue)

    @cached_property
    def table(self) -> pa.Table:
        return load_brands(self.own, self.files)[0]

    @cached_property
    def aliases(self) -> pa.Table:
        """One row per spelling. Abroad, a brand keeps only the spellings that no namesake would have."""
        table, aliases = load_brands(self.own, self.files)
        brand, source, reach = (to_numpy(aliases[column]) for column in ("brand", "source", "reach"))
        is_local = matches(table["countries"], "|".join(["^$", *self.countries]))[brand]
        is_distinctive = to_numpy(aliases["is_coined"]) | (to_numpy(aliases["word_count"]) > 1)
        if self.countries:
            kept = is_local | (reach > Reach.ALONE) | ((source == BrandSource.CURATED) & is_distinctive)
        else:
            kept = (source < BrandSource.INDEX) | is_distinctive
        candidates = np.flatnonzero(kept)
        spellings = to_numpy(as_strings(aliases["key"]).dictionary_encode().indices)
        has_product = to_numpy(aliases["product"].is_valid())
        costs = (source > BrandSource.USER, ~is_local & bool(self.countries), source, -reach, ~has_product)
        aliases = with_columns(aliases, is_foreign=~is_local & bool(self.countries))
        return aliases.take(candidates[best_in_group(spellings[candidates], *(cost[candidates] for cost in costs))])

    @cached_property
    def index(self) -> StringIndex:
        return StringIndex(self.aliases["key"])

    @cached_property
    def first_words(self) -> StringIndex:
        """Those that the curated aliases start with."""
        words = Words.of(self.aliases["words"].filter(self.column("is_curated")))
        return StringIndex(words.text.to_arrow().take(words.offsets[:-1]))

    @cached_property
    def _keys(self) -> pa.Array:
        return as_strings(self.aliases["key"])

    def column(self, name: str) -> Array:
        return self._columns[name]

    @cached_property
    def _columns(self) -> dict[str, Array]:
        numbers = self.aliases.drop_columns(["words", "product", "key"])
        columns = {name: to_numpy(numbers[name]) for name in numbers.column_names}
        brand, reach = columns["brand"], columns["reach"]
        return columns | {
            "size": to_numpy(pc.binary_length(self._keys)),
            "is_curated": columns["source"] < BrandSource.INDEX,
            "has_branches": self.is_in_trade(brand, BRANCHES),
            "is_outlet": (reach == Reach.ANYWHERE) & self.is_in_trade(brand, "cafe"),
            "is_chain": (StringIndex(self._chains()).find(self._keys) >= 0) & (columns["source"] < BrandSource.INDEX),
        }

    def _chains(self) -> Text:
        """Return the keys of the listed chains that count in the corpus's countries."""
        lines = self.files.rows("chains.txt", 2)
        counted = [chain for chain, where in lines if not where or set(where.split("|")) & set(self.countries)]
        return Words.of(match_words(Text.of(pa.array(counted, STRING)))).joined

    @cached_property
    def users_aliases(self) -> Array:
        return np.flatnonzero(self.column("source") == BrandSource.USER)

    def suits(self, brand: Array, trade: Array) -> Array:
        """Whether each trade is one of its brand's category."""
        category = take_or(self._category_numbers, brand, 0)
        suits: Array = self._suited[category, trade] & (brand >= 0) & (trade >= 0)
        return suits

    def is_in_trade(self, brand: Array, trade: str) -> Array:
        return self.suits(brand, np.full(len(brand), self._trade_names.index(trade)))

    def is_independent(self, trade: Array) -> Array:
        """Whether each trade is one that brands of other categories keep out of."""
        return take_or(self._suited[-2], trade, False)

    def is_venue(self, trade: Array) -> Array:
        """The same, for trades whose premises an outlet may be named after."""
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
        categories = [*self._categories.dictionary.to_pylist(), "independent", "venue"]
        suited = (listed.get(category, "").split() for category in categories)
        return np.array([[trade in trades for trade in self._trade_names] for trades in suited])
