"""What is known about words, before any corpus is seen."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pyarrow as pa

from gpumatch.engine.arrays import take_or
from gpumatch.engine.folding import compact, fold
from gpumatch.engine.lookup import StringIndex
from gpumatch.engine.text import Text
from gpumatch.engine.words import Words
from gpumatch.merchants.data_files import DataFiles
from gpumatch_kernels.primitives import Array

LONGEST_PLACE = 3
"""In words."""
NOT_ENGLISH = 5
"""The band after the rarest English words'."""


class Lexicon:
    def __init__(self, files: DataFiles) -> None:
        def index(words: pa.Array) -> StringIndex:
            return StringIndex(Text.of(words).translate(compact).to_arrow())

        english, bands = files.columns("english.txt", 2)
        self.english, self.bands = index(english), np.array([int(band or 1) for band in bands.unique().to_pylist()])
        self.bands = self.bands[bands.dictionary_encode().indices.to_numpy()]
        trade_words, trades = files.columns("trades.txt", 2)
        self.trade_words, encoded = index(trade_words), trades.dictionary_encode()
        self.trades, self.trade_names = encoded.indices.to_numpy(), encoded.dictionary.to_pylist()
        short, self.expansions = files.columns("abbreviations.txt", 2)
        self.abbreviations = index(short)
        self.people, self.filler, self.connectives, self.regions, self.towns = (
            index(*files.columns(f"{name}.txt")) for name in ("people", "filler", "connectives", "regions", "towns")
        )
        self.spaced_towns = StringIndex(Text.of(*files.columns("towns.txt")).translate(fold).to_arrow())

    @staticmethod
    @cache
    def of(files: DataFiles) -> "Lexicon":
        return Lexicon(files)


@dataclass(frozen=True)
class Meanings:
    """What the lexicon says of each word of some names."""

    words: Words
    lexicon: Lexicon

    @cached_property
    def _distinct(self) -> pa.DictionaryArray:
        return self.words.text.to_arrow().dictionary_encode()

    def find(self, index: StringIndex) -> Array:
        found: Array = index.find(self._distinct.dictionary)[self._distinct.indices.to_numpy()]
        return found

    @cached_property
    def in_full(self) -> pa.DictionaryArray:
        """Abbreviations spelled out."""
        distinct, expansions = self._distinct.dictionary, self.lexicon.expansions
        found = self.lexicon.abbreviations.find(distinct)
        spelled = pa.concat_arrays([expansions, distinct]).take(
            np.where(found >= 0, found, len(expansions) + np.arange(len(found)))
        )
        return pa.DictionaryArray.from_arrays(self._distinct.indices, spelled)

    def _find_in_full(self, index: StringIndex) -> Array:
        found: Array = index.find(self.in_full.dictionary)[self.in_full.indices.to_numpy()]
        return found

    @cached_property
    def band(self) -> Array:
        """From 1 for the commonest English words up to NOT_ENGLISH."""
        return take_or(self.lexicon.bands, self._find_in_full(self.lexicon.english), NOT_ENGLISH)

    @cached_property
    def trade(self) -> Array:
        """What the word says that a business does, or -1."""
        return take_or(self.lexicon.trades, self._find_in_full(self.lexicon.trade_words), -1)

    @cached_property
    def is_person(self) -> Array:
        return self.find(self.lexicon.people) >= 0

    @cached_property
    def is_filler(self) -> Array:
        return self.find(self.lexicon.filler) >= 0

    @cached_property
    def is_connective(self) -> Array:
        return self.find(self.lexicon.connectives) >= 0

    @cached_property
    def has_digit(self) -> Array:
        has: Array = self.words.text.first_bytes(_IS_DIGIT)[:, 1] >= 0
        return has

    @cached_property
    def is_region(self) -> Array:
        return self._regions[0]

    @cached_property
    def is_place(self) -> Array:
        """A trade is taken at its word, though there are towns called Cars and Bar."""
        is_place: Array = (self._towns[0] | self.is_region) & (self.trade < 0)
        return is_place

    @cached_property
    def is_incidental(self) -> Array:
        """Says where or how one paid, not whom."""
        is_incidental: Array = self.is_place | self.is_filler | self.has_digit
        return is_incidental

    @cached_property
    def is_coined(self) -> Array:
        """In no list, as invented names are."""
        is_coined: Array = (self.band == NOT_ENGLISH) & (self.trade < 0) & ~self.is_person & ~self.is_incidental
        is_coined &= self.find(self.lexicon.abbreviations) < 0
        return is_coined

    @cached_property
    def continues_place(self) -> Array:
        """Marks ROSA in SANTA ROSA."""
        continues: Array = self._towns[1] | self._regions[1]
        return continues

    @cached_property
    def _towns(self) -> tuple[Array, Array]:
        return self._within(self.lexicon.towns)

    @cached_property
    def _regions(self) -> tuple[Array, Array]:
        return self._within(self.lexicon.regions)

    def _within(self, places: StringIndex) -> tuple[Array, Array]:
        """Which words are part of a place, and which of those are not its first."""
        text = self.words.text
        starts, continues = self.find(places) >= 0, np.zeros(len(text), bool)
        for length in range(2, LONGEST_PLACE + 1):
            firsts = self.words.runs(length)
            firsts = firsts[places.find_spans(text.data, text.offsets[firsts], text.offsets[firsts + length]) >= 0]
            starts[firsts], continues[firsts[:, None] + np.arange(1, length)] = True, True
        return starts | continues, continues


_IS_DIGIT = np.isin(np.arange(256), list(b"0123456789")).astype(np.uint8)
