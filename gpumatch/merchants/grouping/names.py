"""The names that descriptors spell, and merging them into one row for each key."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpumatch.compute.arrays import best_in_group, group_maximums, group_minimums, group_sums
from gpumatch.compute.records import Columns
from gpumatch.compute.sorting import string_order
from gpumatch.compute.string_index import hash_strings
from gpumatch.compute.text import Text
from gpumatch.merchants.brands.known import KnownBrands
from gpumatch.merchants.corpus.traits import CorpusTraits
from gpumatch.merchants.keys import Keyed
from gpumatch.merchants.rows.counting import ABOVE_EVERY_MCC, NO_MCC
from gpumatch.merchants.settings import Settings
from gpumatch_kernels.grouping.spellings import hash_prefixes, mark_companies, rate_spellings
from gpumatch_kernels.merchants.brands import POSSIBLE
from gpumatch_kernels.primitives import Array

IN_ONE_BLOCK, ORIGINAL, COPY = range(3)
"""A name that starts the names of several blocks is in each of them, and only the original is given an answer."""
MANY_SPELLINGS = 500
"""Among more than so many, it pays to merge equal spellings before they are shuffled and sorted."""


@dataclass(frozen=True, eq=False)
class Names(Columns):
    """Ways to spell some keys, and what their descriptors were like."""

    key: Text
    name: Text
    words: Text
    descriptors: Array
    has_number: Array
    """Whether any of the descriptors has one. The three flags that follow hold for all of them."""
    has_facilitator: Array
    is_domain: Array
    is_cut: Array
    mcc_low: Array
    mcc_high: Array
    brand: Array
    """The brand whose alias it is, or -1."""
    known_id: Text
    """The merchant that a catalog holds it under, which it keeps."""
    block: Array
    """A hash that the names which may be compared have in common."""
    copy: Array
    """IN_ONE_BLOCK, ORIGINAL or COPY, as an int8."""
    is_company: Array
    """Whether the word COMPANY follows the name in any of the descriptors. Catalogs do not store it."""


def prefix_hashes(keys: Text) -> Array:
    """Return a hash of the first few characters of each key."""
    hashes: Array = keys.device.xp.empty(len(keys), np.int64)
    keys.device.launch(hash_prefixes, len(keys), keys.buffers, hashes, grain=1 << 15)
    return hashes


def new_names(key: Text, name: Text, words: Text, **figures: Any) -> Names:
    """Return names in the blocks of their first characters. A figure that is not given says nothing."""
    device, xp, count = key.device, key.device.xp, len(key)
    never, no_code = xp.zeros(count, bool), xp.full(count, NO_MCC, np.int32)
    silent = dict.fromkeys(("has_number", "has_facilitator", "is_domain", "is_cut", "is_company"), never)
    silent |= {"descriptors": xp.zeros(count, np.int64), "mcc_low": no_code, "mcc_high": no_code}
    silent |= {"brand": xp.full(count, -1), "known_id": Text.with_sizes(silent["descriptors"], device)}
    block, copy = prefix_hashes(key), xp.zeros(count, np.int8)
    return Names(key, name, words, **silent | figures, block=block, copy=copy, device=device)


def names_in(keyed: Keyed, settings: Settings, traits: CorpusTraits) -> Names:
    """Return each spelling of some descriptors' names, and of the brands that they name or possibly name."""
    parts, counts, xp = keyed.parts, keyed.descriptors, keyed.device.xp
    known = settings.brands(traits.countries).on(keyed.device)
    own = np.flatnonzero((keyed.key.sizes() > 0) & (keyed.brand < 0))
    figures = {column: getattr(parts, column)[own] for column in ("has_number", "has_facilitator", "is_domain")}
    figures |= {"mcc_low": counts.mcc_low[own], "mcc_high": counts.mcc_high[own], "is_cut": keyed.is_cut[own]}
    figures |= {"descriptors": xp.ones(len(own), np.int64), "is_company": xp.zeros(len(own), bool)}
    names = new_names(keyed.key.take(own), parts.name.take(own), parts.words.take(own), **figures)
    keyed.device.launch(mark_companies, len(own), parts.text.buffers, own, names.name.buffers, names.is_company)
    if len(names) > MANY_SPELLINGS:
        distinct, groups = names.device.factorize(_spelling_hashes(names))
        names = names if len(distinct) == len(names) else _merged(names, groups, best_in_group(groups))

    aliases = np.concatenate([keyed.alias[keyed.match <= POSSIBLE], known.users_aliases])
    if not len(aliases):
        return names
    of_brands = _brand_names(keyed, known, np.unique(aliases))
    return Names.concatenate([names, of_brands]) if len(own) else of_brands


def _brand_names(keyed: Keyed, known: KnownBrands, aliases: Array) -> Names:
    """Return a name for each of some sorted aliases, with the figures of the descriptors that name it."""
    named, count, counts = np.flatnonzero(keyed.brand >= 0), len(aliases), keyed.descriptors
    groups, words = np.searchsorted(aliases, keyed.alias[named]), known.aliases.words.take(aliases)
    low, high = _mcc_range(groups, counts.mcc_low[named], counts.mcc_high[named], count)
    figures = {"mcc_low": low, "mcc_high": high, "brand": known.aliases.brand[aliases]}
    figures["descriptors"] = group_sums(groups, np.ones_like(groups), count)
    figures["has_number"] = group_sums(groups, keyed.parts.has_number[named], count) > 0
    return new_names(known.aliases.key.take(aliases), words, words, **figures)


def one_per_key(names: Names) -> Names:
    """Return a row for each key in each block, sorted by block and key, under the spelling that says most."""
    if len(names) < 2:
        return names
    order, is_new = string_order(names.key, names.block)
    if is_new.all():
        return names.take(order)
    device, xp = names.device, names.device.xp
    keys, costs, hashes = xp.empty(len(names), np.int64), xp.empty(len(names), np.int64), _spelling_hashes(names)
    keys[order] = is_new.cumsum() - 1
    distinct, spellings = device.factorize(hashes ^ names.block)
    uses = group_sums(spellings, names.descriptors, len(distinct))[spellings]
    device.launch(rate_spellings, len(names), names.name.buffers, names.words.buffers, uses, hashes, costs)
    return _merged(names, keys, best_in_group(keys, costs))


def _spelling_hashes(names: Names) -> Array:
    hashes: Array = hash_strings(names.name, seed=1) ^ hash_strings(names.words, seed=2)
    return hashes


def _mcc_range(groups: Array, lows: Array, highs: Array, count: int) -> tuple[Array, Array]:
    highest = group_maximums(groups, highs, count, NO_MCC)
    has_code = np.flatnonzero(lows != NO_MCC)
    return np.minimum(group_minimums(groups[has_code], lows[has_code], count, ABOVE_EVERY_MCC), highest), highest


def _merged(names: Names, groups: Array, chosen: Array) -> Names:
    """Return the chosen row of each group, with the figures of the whole group."""
    count, known = len(chosen), np.flatnonzero(names.known_id.sizes())

    def holds_for_any(marks: Array) -> Array:
        holds: Array = names.device.xp.zeros(count, bool)
        holds[groups[marks]] = True
        return holds

    with_id = chosen.copy()
    with_id[groups[known]] = known  # a catalog gives all the rows of a key one id
    mcc_low, mcc_high = _mcc_range(groups, names.mcc_low, names.mcc_high, count)
    return replace(
        names.take(chosen),
        descriptors=group_sums(groups, names.descriptors, count),
        has_number=holds_for_any(names.has_number),
        has_facilitator=~holds_for_any(~names.has_facilitator),
        is_domain=~holds_for_any(~names.is_domain),
        is_cut=~holds_for_any(~names.is_cut),
        is_company=holds_for_any(names.is_company),
        mcc_low=mcc_low,
        mcc_high=mcc_high,
        brand=group_maximums(groups, names.brand, count, -1),
        known_id=names.known_id.take(with_id),
    )
