"""The known merchants as one corpus sees them: which spellings count there, and for which brand."""

from dataclasses import dataclass, field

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
from gpumatch.merchants.brands.variants import variants_of
from gpumatch.merchants.words.compared import match_words
from gpumatch.merchants.words.data_files import DataFiles, loaded_once
from gpumatch.merchants.words.saved import saved_between_runs
from gpumatch_kernels.merchants.brands import ALONE, ANYWHERE, AliasTraits, BrandBuffers
from gpumatch_kernels.primitives import Array


@dataclass(frozen=True)
class Brands:
    """The user's merchants and the shipped brands. Nothing is read until it is asked for."""

    files: DataFiles = field(default_factory=DataFiles)
    own: MerchantList = field(default_factory=MerchantList)
    countries: tuple[str, ...] = ()
    """Where the corpus is from, if that is known."""

    @property
    def table(self) -> pa.Table:
        """The brands on the host, as `load_brands` gives them."""
        return load_brands(self.own)

    @loaded_once
    def on(self, device: Device) -> KnownBrands:
        """Return the brands on a device."""
        return _known_brands(self.files, self.own, self.countries).to(device)


@saved_between_runs
def _known_brands(files: DataFiles, own: MerchantList, countries: tuple[str, ...]) -> KnownBrands:
    """Return the brands with the spellings that count in some countries, on the host."""
    table = load_brands(own)
    trades, source = CategoryTrades(table, files), to_numpy(table["source"])
    is_curated, has_branches = source < BrandSource.INDEX, trades.brands_in(BRANCHES)
    is_foreign = ~matches(table["countries"], "|".join(["^$", *countries])) & bool(countries)
    listed = _counted(load_aliases(own, files), source, is_foreign, bool(countries))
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
        is_chain=is_curated[brand] & (_chains(files, countries).find(listed.key) >= 0),
        is_outlet=(reach == ANYWHERE) & trades.brands_in("cafe")[brand],
    )
    is_plain = ~traits.is_coined & (traits.word_count == 1) & (reach == ALONE) & ~traits.is_chain
    return KnownBrands(
        BrandColumns(Text.of(table["name"]), Text.of(table["merchant_id"]), is_curated, has_branches, device=CPU),
        Aliases(listed.key, listed.words, listed.written.product, brand, traits.is_foreign | is_plain, device=CPU),
        BrandBuffers(StringIndex(listed.key).buffers, brand, traits, trades.buffers(), variants_of(listed.key, traits)),
        users_aliases=np.flatnonzero(source[brand] == BrandSource.USER),
    )


def _counted(listed: ListedAliases, sources: Array, foreign_brands: Array, knows_countries: bool) -> ListedAliases:
    """Return one row for each key that counts here, with the brand that has the best claim to it."""
    brand, reach = listed.written.brand, listed.written.reach
    source, is_foreign = sources[brand], foreign_brands[brand]
    is_distinctive = listed.is_coined | (listed.word_count > 1)
    if knows_countries:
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


def _chains(files: DataFiles, countries: tuple[str, ...]) -> StringIndex:
    """Return the keys of the listed chains that count in some countries."""
    lines = files.rows("chains.txt", 2)
    counted = [chain for chain, where in lines if not where or set(where.split("|")) & set(countries)]
    return StringIndex(Words.of(match_words(Text.of(pa.array(counted, STRING)))).joined)
