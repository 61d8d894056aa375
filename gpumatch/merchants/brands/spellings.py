"""Every spelling that the table lists for its brands, and what kind of words each is made of."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.arrow import matches
from gpumatch.compute.device import CPU
from gpumatch.compute.records import Columns
from gpumatch.compute.text import Text, as_strings
from gpumatch.compute.words import Words
from gpumatch.merchants.brands.table import MerchantList, load_brands
from gpumatch.merchants.words.compared import match_words
from gpumatch.merchants.words.data_files import DataFiles, loaded_once
from gpumatch.merchants.words.lexicon import Lexicon
from gpumatch_kernels.merchants.brands import ALONE, ANYWHERE, LEADING
from gpumatch_kernels.primitives import Array

REACH_OF_COLUMN = {"aliases": ALONE, "leading": LEADING, "products": LEADING, "anywhere": ANYWHERE}
ENDING = r"(?i)\.(com|ca|co\.uk|io)$|,? (inc|ltd|llc|plc|limited)\.?$"
"""Descriptors lose these in cleanup, so a name also counts without them."""


@dataclass(frozen=True, eq=False)
class WrittenAliases(Columns):
    """Spellings as the table writes them."""

    text: Text
    product: Text
    brand: Array
    reach: Array


@dataclass(frozen=True, eq=False)
class ListedAliases(Columns):
    """Spellings as they are compared. Several may have one key. `AliasTraits` explains the last four columns."""

    written: WrittenAliases
    key: Text
    words: Text
    word_count: Array
    is_coined: Array
    is_personal: Array
    is_descriptive: Array


@loaded_once
def load_aliases(own: MerchantList, files: DataFiles) -> ListedAliases:
    """Return every spelling of every brand, on the host."""
    written = _written(load_brands(own))
    spaced = match_words(written.text)
    words = Words.of(spaced)
    meanings, sizes = Lexicon.of(files).meanings(words), words.text.sizes()
    is_trade = meanings.trade >= 0
    return ListedAliases(
        written,
        words.joined,
        spaced,
        words.counts,
        is_coined=words.any(meanings.is_coined & (sizes > 3)),
        is_personal=~words.any(~meanings.is_person & ~meanings.is_place & (sizes > 1)),
        is_descriptive=(words.counts < 3) & words.any(is_trade) & ~words.any(~is_trade & (meanings.band > 2)),
        device=CPU,
    )


def _written(table: pa.Table) -> WrittenAliases:
    names = as_strings(table["name"])
    (suffixed,) = matches(names, ENDING).nonzero()
    bare_names = pc.replace_substring_regex(names.take(suffixed), ENDING, "")
    parts = [_aliases(names, np.arange(len(names)), ALONE), _aliases(bare_names, suffixed, ALONE)]
    for column, reach in REACH_OF_COLUMN.items():
        (brands,) = Text.of(table[column]).sizes().nonzero()
        lists = pc.split_pattern(as_strings(table[column]).take(brands), "|")
        halves = pc.list_slice(pc.split_pattern(lists.flatten(), "=", max_splits=1), 0, 2, return_fixed_size_list=True)
        owners = brands[to_numpy(pc.list_parent_indices(lists))]
        parts.append(_aliases(halves.values[0::2], owners, reach, products=halves.values[1::2]))
    written = WrittenAliases.concatenate(parts)
    return WrittenAliases.concatenate([written, _as_web_addresses(written)])


def _aliases(texts: pa.Array, brands: Array, reach: int, products: pa.Array | None = None) -> WrittenAliases:
    product = Text.with_sizes(np.zeros(len(brands), np.int64), CPU) if products is None else Text.of(products)
    return WrittenAliases(Text.of(texts), product, brands, np.full(len(brands), reach), device=CPU)


def _as_web_addresses(written: WrittenAliases) -> WrittenAliases:
    """Return the spellings that have an AND as one word each, since HOLLANDANDBARRETT keeps the AND that words lose."""
    some = written.take(np.flatnonzero(matches(written.text.to_arrow(), "(?i) (and|&) ")))
    glued = pc.replace_substring_regex(pc.replace_substring(some.text.to_arrow(), "&", "AND"), "[[:punct:] ]", "")
    return WrittenAliases(Text.of(glued), some.product, some.brand, some.reach, device=CPU)
