"""The categories and websites that are looked up, and not guessed."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.device import Device
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import STRING, Text, as_strings
from gpumatch.merchants.brands.table import BrandSource
from gpumatch.merchants.enrichment.categories import CATEGORIES, CODES, code_categories, named_categories
from gpumatch.merchants.settings import Settings
from gpumatch.merchants.words.data_files import loaded_once
from gpumatch_kernels.primitives import Array


class CategoryIndex:
    """Some strings, and a category for each."""

    def __init__(self, keys: pa.Array, categories: Array, device: Device) -> None:
        self._index = StringIndex(Text.of(keys, device))
        self._categories = device.xp.asarray(np.append(categories, -1).astype(np.int8))

    def find(self, strings: Text) -> Array:
        """Return the category of each string, or -1."""
        categories: Array = self._categories[self._index.find(strings)]
        return categories


@dataclass(frozen=True, eq=False)
class Listed:
    """The lists on one device. Merchants are found by id, so a ruling that names a brand brings its details."""

    users_merchants: CategoryIndex
    products: CategoryIndex
    brands: CategoryIndex
    facilitators: CategoryIndex
    hinting_facilitators: CategoryIndex
    sure_codes: Array
    suggesting_codes: Array
    website_owners: StringIndex
    websites: Text
    ruled_categories: dict[str, str]
    """The category for each value that a person may have given, in lower case. An empty one clears it."""

    @staticmethod
    @loaded_once
    def of(settings: Settings, device: Device) -> "Listed":
        """Return the shipped lists, with the user's merchants and words."""
        table, named = settings.brands().table, named_categories(settings.files)
        ids, categories = as_strings(table["merchant_id"]), brand_categories(table, named)
        is_users = to_numpy(table["source"]) == BrandSource.USER
        users, brands = (
            CategoryIndex(ids.filter(kept), categories[kept], device)
            for kept in (is_users & (categories >= 0), categories >= 0)
        )
        products, facilitators, hinting = (
            CategoryIndex(pa.array(named[kind], STRING), np.array(list(named[kind].values())), device)
            for kind in ("product", "facilitator", "hinting")
        )
        has_website = Text.of(table["website"]).sizes() > 0
        owners, websites = (Text.of(column.filter(has_website), device) for column in (ids, table["website"]))
        sure, suggesting = map(device.xp.asarray, code_categories(settings.files))
        ruled = {value: CATEGORIES[category] for value, category in named["finer"].items()} | {"": ""}
        indexes = users, products, brands, facilitators, hinting
        return Listed(*indexes, sure, suggesting, StringIndex(owners), websites, ruled)

    def by_codes(self, low: Array, high: Array) -> tuple[Array, Array]:
        """Return the category that a descriptor's lowest and highest MCC decide, and the one that they suggest."""
        low, high = np.minimum(low, CODES), np.minimum(high, CODES)
        by_low, by_high = self.sure_codes[low], self.sure_codes[high]
        do_agree = (by_low == by_high) | (by_low < 0) | (by_high < 0)
        decided = np.where(do_agree, np.maximum(by_low, by_high), np.int8(-1))
        return decided, first_given(self.suggesting_codes[low], self.suggesting_codes[high])


def brand_categories(brands: pa.Table, named: dict[str, dict[str, int]]) -> Array:
    """Return each brand's category, or -1 where a user's list gives a value that is not known here."""
    finer = as_strings(brands["category"]).dictionary_encode()
    of_finer = np.array([named["finer"].get(value.lower(), -1) for value in finer.dictionary.to_pylist()], np.int8)
    exceptions = StringIndex(pa.array(named["brand"], STRING)).find(brands["name"])
    is_exception = (exceptions >= 0) & (to_numpy(brands["source"]) == BrandSource.CURATED)
    of_exceptions = np.array(list(named["brand"].values()), np.int8)
    return np.where(is_exception, of_exceptions[exceptions], of_finer[to_numpy(finer.indices)])


def first_given(*categories: Array) -> Array:
    """Return, for each row, the first of some categories that is not -1."""
    chosen, *others = categories
    for other in others:
        chosen = np.where(chosen < 0, other, chosen)
    return chosen
