"""What the classifier is told about a pair of names.

A pair has a stem, the leading words that both share, and each has a rest. `short` is the name with less after the stem.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow.compute as pc
from rapidfuzz import fuzz, process
from rapidfuzz.distance import OSA, JaroWinkler, LCSseq

from gpumatch.compute.arrays import starts_run, take_or, to_numpy
from gpumatch.compute.arrow import distinct
from gpumatch.compute.string_index import shared_prefixes
from gpumatch.merchants.brands.aliases import BRANCHES, Brands
from gpumatch.merchants.brands.table import BrandSource
from gpumatch.merchants.grouping.names import Names
from gpumatch.merchants.grouping.word_use import WordUse
from gpumatch_kernels.primitives import Array

Columns = dict[str, Array]
NO_MCC = -1
STEM_SUMS = ("rarity", "trade", "town", "person", "coined", "telling", "naming", "connective")
REST_SUMS = ("trade", "town", "filler", "coined", "telling", "digit")
OF_NEXT_WORD = ("size", "band", "trade", "town", "region", "person", "digit", "continues_place", "follows", "extends")
OF_NAME = ("is_cut", "is_domain", "has_facilitator", "has_number", "descriptors")


class WordFigures:
    """Running totals of some numbers about each word, side by side, so that one read fetches them all."""

    def __init__(self, columns: Columns) -> None:
        self._places = {name: at for at, name in enumerate(columns)}
        figures = np.array(list(columns.values()), np.int32)
        self._totals = np.zeros((figures.shape[1] + 1, len(columns)), np.int32)
        self._totals[1:] = figures.cumsum(axis=1, dtype=np.int32).T

    def of(self, word: Array, exists: Array, *columns: str) -> Columns:
        """-1 where there is no such word."""
        rows = self._between(word, word + 1)
        rows[~exists] = -1
        return self._picked(rows, columns)

    def sums(self, start: Array, stop: Array, *columns: str) -> Columns:
        return self._picked(self._between(start, stop), columns)

    def _between(self, start: Array, stop: Array) -> Array:
        rows: Array = self._totals.take(stop, axis=0, mode="clip") - self._totals.take(start, axis=0, mode="clip")
        return rows

    def _picked(self, rows: Array, columns: tuple[str, ...]) -> Columns:
        return {column: rows[:, self._places[column]] for column in columns}


@dataclass(frozen=True)
class Evidence:
    names: Names
    use: WordUse
    brands: Brands

    def about(self, left: Array, right: Array) -> Columns:
        sizes = self._by_name["size"]
        swap = (sizes[left] > sizes[right]) | ((sizes[left] == sizes[right]) & (left > right))
        short, long = np.where(swap, right, left), np.where(swap, left, right)
        shared = shared_prefixes(self.names.keys, short, long)
        short_rest, long_rest = self._first_unshared_word(short, shared), self._first_unshared_word(long, shared)
        ends = self.names.words.text.offsets
        short_stem, long_stem = (
            ends[rest] - self.names.keys.offsets[name] for rest, name in ((short_rest, short), (long_rest, long))
        )
        # A glued name has no word ends to go by, so the stem is read from the name that has more of it in words.
        by_short = short_stem > long_stem
        columns = {
            "shared": shared,
            "shared_share": shared / np.maximum(sizes[short], 1),
            "stem_size": np.minimum(short_stem, long_stem),
            **self._stem(np.where(by_short, short, long), np.where(by_short, short_rest, long_rest)),
            **_named("short", self._side(short, short_rest, shared, short_stem)),
            **_named("long", self._side(long, long_rest, shared, long_stem)),
            **self._agreement(short, long, short_rest, long_rest),
            **self._likeness(short, long, shared),
        }
        for column in ("rest_telling", "rest_trade", "rest_town", "next_continues_place", "next_follows"):
            columns[f"both_{column}"] = np.minimum(columns[f"short_{column}"], columns[f"long_{column}"])
        return columns

    def _first_unshared_word(self, name: Array, shared: Array) -> Array:
        word: Array = self._word_at_byte[self.names.keys.offsets[name] + shared]
        return word

    @cached_property
    def _word_at_byte(self) -> Array:
        text = self.names.words.text
        return np.append(np.repeat(np.arange(len(text)), text.sizes()), len(text))

    @cached_property
    def _words(self) -> WordFigures:
        meanings, words = self.names.meanings, self.names.words
        follows, extends = self.use.of(words)
        sizes, is_town = words.text.sizes(), meanings.is_place & ~meanings.is_region
        commonness = np.select(
            [meanings.trade >= 0, meanings.is_filler | meanings.is_region, is_town, meanings.is_person],
            [0, 0, 2, 2],
            meanings.band,
        )
        columns = {
            "size": sizes,
            "band": meanings.band,
            "rarity": np.minimum(commonness, meanings.band + 1) * np.minimum(sizes, 6),
            "trade": meanings.trade >= 0,
            "town": is_town,
            "region": meanings.is_region,
            "filler": meanings.is_filler,
            "person": meanings.is_person,
            "continues_place": meanings.continues_place,
            "naming": ~meanings.is_incidental & ~meanings.is_connective & (meanings.trade < 0) & (meanings.band > 1),
            "connective": meanings.is_connective,
            "digit": meanings.has_digit,
            "coined": meanings.is_coined,
            "telling": ~meanings.is_incidental & (sizes > 2),
            "follows": np.rint(4 * np.log2(follows)).astype(np.int64),
            "extends": np.rint(16 * extends / (follows + 1)).astype(np.int64),
        }
        return WordFigures(columns)

    @cached_property
    def _by_name(self) -> Columns:
        names, words = self.names, self.names.words
        is_curated = take_or(to_numpy(self.brands.table["source"]), names["brand"], 0) < BrandSource.INDEX
        standing = 2 + 2 * is_curated + self.brands.is_in_trade(names["brand"], BRANCHES)
        return {
            "size": names.keys.sizes(),
            "size_in_full": names.keys_in_full.sizes(),
            "length": to_numpy(pc.utf8_length(names.table["key"])),
            "last_word": distinct(words.text.to_arrow().take(words.offsets[1:] - 1))[1],
            # 0 for no brand, and more for a better known one, and for one with branches.
            "standing": np.where(names["brand"] >= 0, standing, 0),
            **{end: to_numpy(names.table[end].fill_null(NO_MCC)) for end in ("mcc_low", "mcc_high")},
        }

    @cached_property
    def _trade_words(self) -> Array:
        """For each word, the first from it on that is a trade, in whichever name."""
        count = len(self.names.words.text)
        marked = np.append(np.where(self.names.meanings.trade >= 0, np.arange(count), count), count)
        return np.minimum.accumulate(marked[::-1])[::-1]

    @cached_property
    def _families(self) -> Columns:
        """For each stem, what the names that start with it are like."""
        names, words = self.names, self.names.words
        stems, after, stop = names.stems, np.arange(len(names.stems)) + 1, words.offsets[words.owners + 1]
        rest = self._words.sums(after, stop, "telling", "trade")

        def count(weights: Array | None = None) -> Array:
            return np.bincount(stems, weights, len(stems))

        size, is_whole = np.maximum(count(), 1), after == stop
        is_first_use = np.append(starts_run(np.maximum.accumulate(stems)), False)
        is_trading = rest["trade"] > 0
        trading, trade = stems[is_trading], names.meanings.trade[self._trade_words[after[is_trading]]]
        one_trade = np.zeros(len(stems), trade.dtype)
        one_trade[trading] = trade
        return {
            "names": size,
            "has_several_trades": np.bincount(trading[trade != one_trade[trading]], minlength=len(stems)) > 0,
            "continuations": count(is_first_use[after] & ~is_whole),
            "alone": count(is_whole * names["descriptors"][words.owners]),
            "branch_share": count((rest["telling"] == 0) & ~is_whole) / size,
            "trade_share": count(is_trading) / size,
            "number_share": count(names["has_number"][words.owners]) / size,
        }

    def _stem(self, name: Array, rest: Array) -> Columns:
        start = self.names.words.offsets[name]
        exists = rest > start
        stem = self.names.stems[np.maximum(rest - 1, start)]
        return {
            "stem_words": rest - start,
            **_named("stem", self._words.sums(start, rest, *STEM_SUMS)),
            **_named("stem_last", self._words.of(rest - 1, exists, "size", "band", "trade", "connective", "follows")),
            **_named("first", self._words.of(start, start >= 0, "size", "band", "person", "town", "follows")),
            **{f"family_{column}": values[stem] * exists for column, values in self._families.items()},
            "first_word_names": self._families["names"][self.names.stems[start]],
        }

    def _side(self, name: Array, rest: Array, shared: Array, stem_size: Array) -> Columns:
        names, stop = self.names, self.names.words.offsets[name + 1]
        return {
            "left_over": self._by_name["size"][name] - shared,
            "into_word": shared - stem_size,
            "rest_words": stop - rest,
            "ends_in_connective": names.meanings.is_connective[stop - 1] & (names.words.text.sizes()[stop - 1] > 1),
            "is_set_off": (names.aside_at[name] == stem_size) & (rest < stop),
            "brand": self._by_name["standing"][name],
            **{column: names[column][name] for column in OF_NAME},
            **_named("rest", self._words.sums(rest, stop, *REST_SUMS)),
            **_named("next", self._words.of(rest, rest < stop, *OF_NEXT_WORD)),
        }

    def _agreement(self, short: Array, long: Array, short_rest: Array, long_rest: Array) -> Columns:
        """1 where both say and agree, -1 where they differ, and 0 where one is silent."""
        names = self.names
        low, high, last_words = (self._by_name[column] for column in ("mcc_low", "mcc_high", "last_word"))
        short_low, short_high, long_low, long_high = low[short], high[short], low[long], high[long]
        same_code = (
            (short_low == long_low) | (short_low == long_high) | (short_high == long_low) | (short_high == long_high)
        )
        trades = [
            take_or(names.meanings.trade, np.where(word < names.words.offsets[name + 1], word, -1), -1)
            for name, word in ((short, self._trade_words[short_rest]), (long, self._trade_words[long_rest]))
        ]
        brand = names["brand"][short]
        is_foreign = (brand >= 0) & (trades[1] >= 0) & ~self.brands.suits(brand, trades[1])
        return {
            "same_last_word": last_words[short] == last_words[long],
            "foreign_trade": is_foreign
            * (1 + (self.brands.is_independent(trades[1]) | self.brands.is_venue(trades[1]))),
            "same_mcc": (2 * same_code - 1) * (np.minimum(short_low, long_low) != NO_MCC),
            "same_trade": (2 * (trades[0] == trades[1]) - 1) * (np.minimum(*trades) >= 0),
        }

    @cached_property
    def _spellings(self) -> tuple[Array, Array]:
        """As the Python strings that rapidfuzz needs."""
        return self.names["key"], to_numpy(self.names.in_full)

    def _likeness(self, short: Array, long: Array, shared: Array) -> Columns:
        keys, in_full = ((spellings[short], spellings[long]) for spellings in self._spellings)
        shared_in_full = shared_prefixes(self.names.keys_in_full, short, long)
        lengths, full_sizes = self._by_name["length"], self._by_name["size_in_full"]
        in_order = process.cpdist(*keys, scorer=LCSseq.similarity, dtype=np.int32)
        edits = process.cpdist(*keys, scorer=OSA.distance, dtype=np.int32)
        return {
            "left_over_in_full": np.minimum(full_sizes[short], full_sizes[long]) - shared_in_full,
            "gained_in_full": shared_in_full - shared,
            "edits": edits,
            "edits_beyond_length": edits - np.abs(lengths[long] - lengths[short]),
            "letters_missing": lengths[short] - in_order,
            "share_in_order": in_order / np.maximum(lengths[short], 1),
            "rest_in_order": (in_order - shared + 0.5) / (np.abs(lengths[short] - shared) + 1),
            "jaro_winkler": process.cpdist(*keys, scorer=JaroWinkler.similarity),
            "ratio_in_full": process.cpdist(*in_full, scorer=fuzz.ratio),
            "token_set_in_full": process.cpdist(*in_full, scorer=fuzz.token_set_ratio),
        }


def _named(prefix: str, columns: Columns) -> Columns:
    return {f"{prefix}_{name}": values for name, values in columns.items()}
