"""The known merchants as one corpus sees them: which spellings count there, and for which brand."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import best_in_group, to_numpy
from gpumatch.compute.arrow import matches
from gpumatch.compute.device import CPU, Device
from gpumatch.compute.string_index import StringIndex, distinct_strings
from gpumatch.compute.text import STRING, Text
from gpumatch.compute.words import Words
from gpumatch.merchants.brands.known import Aliases, BrandColumns, KnownBrands
from gpumatch.merchants.brands.spellings import ListedAliases, load_aliases
from gpumatch.merchants.brands.table import BrandSource, MerchantList, load_brands
from gpumatch.merchants.brands.trades import BRANCHES, CategoryTrades
from gpumatch.merchants.words.compared import match_words
from gpumatch.merchants.words.data_files import DataFiles, loaded_once
from gpumatch_kernels.merchants.brands import ALONE, ANYWHERE, AliasTraits
from gpumatch_kernels.primitives import Array


@dataclass(frozen=True)
class Brands:
    """The user's merchants and the shipped brands. Nothing is read until it is asked for."""

    files: DataFiles = field(default_factory=DataFiles)
    own: MerchantList = field(default_factory=MerchantList)
    countries: tuple[str, ...] = ()
    """Where the corpus is from, if that is known."""
    _copies: dict[Device, KnownBrands] = field(default_factory=dict, init=False, repr=False, compare=False)

    @staticmethod
    @loaded_once
    def of(files: DataFiles, own: MerchantList, countries: tuple[str, ...] = ()) -> "Brands":
        """Return the one instance for these arguments, so that what it has loaded is shared."""
        return Brands(files, own, countries)

    @property
    def table(self) -> pa.Table:
        """The brands on the host, as `load_brands` gives them."""
        return load_brands(self.own)

    def on(self, device: Device) -> KnownBrands:
        """Return the brands on a device. They are copied to each device once."""
        if device not in self._copies:
            self._copies[device] = self._on_host.to(device)
        return self._copies[device]

    @cached_property
    def _on_host(self) -> KnownBrands:
        table, trades = self.table, CategoryTrades(self.table, self.files)
        source, has_branches = to_numpy(table["source"]), trades.brands_in(BRANCHES)
        is_curated = source < BrandSource.INDEX
        is_foreign = ~matches(table["countries"], "|".join(["^$", *self.countries])) & bool(self.countries)
        listed = self._counted(load_aliases(self.own, self.files), source, is_foreign)
        brand, reach = listed.written.brand, listed.written.reach
        traits = AliasTraits(
            reach,
            listed.word_count,
            is_curated=is_curated[brand],
            is_foreign=is_foreign[brand],
            is_coined=listed.is_coined,
            is_personal=listed.is_personal,
            is_descriptive=listed.is_descriptive,
            has_branches=has_branches[brand],
            is_chain=is_curated[brand] & (self._chains().find(listed.key) >= 0),
            is_outlet=(reach == ANYWHERE) & trades.brands_in("cafe")[brand],
        )
        is_plain = ~traits.is_coined & (traits.word_count == 1) & (reach == ALONE) & ~traits.is_chain
        names, ids = Text.of(table["name"]), Text.of(table["merchant_id"])
        return KnownBrands(
            BrandColumns(names, ids, is_curated, has_branches, device=CPU),
            Aliases(
                listed.key,
                listed.words,
                listed.written.product,
                brand,
                traits.is_foreign | is_plain,
                traits,
                device=CPU,
            ),
            trades.buffers(),
            users_aliases=np.flatnonzero(source[brand] == BrandSource.USER),
        )

    def _counted(self, listed: ListedAliases, brand_sources: Array, foreign_brands: Array) -> ListedAliases:
        """Return one row for each key that counts here, with the brand that has the best claim to it."""
        brand, reach = listed.written.brand, listed.written.reach
        source, is_foreign = brand_sources[brand], foreign_brands[brand]
        is_distinctive = listed.is_coined | (listed.word_count > 1)
        if self.countries:
            # Abroad, a brand keeps only the spellings that no namesake would have.
            counts = ~is_foreign | (reach > ALONE) | ((source == BrandSource.CURATED) & is_distinctive)
        else:
            # The Index has little-known brands of every country, so MINI MART or BOXER could be anyone.
            counts = (source < BrandSource.INDEX) | (is_distinctive & ~listed.is_descriptive)
        rows = np.flatnonzero(counts & (listed.key.sizes() > 0))
        has_product = listed.written.product.sizes() > 0
        costs = (source > BrandSource.USER, is_foreign, source, -reach, ~has_product)
        _, keys = distinct_strings(listed.key)
        return listed.take(rows[best_in_group(keys[rows], *(cost[rows] for cost in costs))])

    def _chains(self) -> StringIndex:
        """Return the keys of the listed chains that count in the corpus's countries."""
        lines = self.files.rows("chains.txt", 2)
        counted = [chain for chain, where in lines if not where or set(where.split("|")) & set(self.countries)]
        return StringIndex(Words.of(match_words(Text.of(pa.array(counted, STRING)))).joined)
