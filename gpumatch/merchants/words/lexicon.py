"""What is known about words, before any corpus is seen."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import offsets_of, spread, to_numpy
from gpumatch.compute.folding import compact, fold
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import STRING, Text
from gpumatch.compute.words import Words
from gpumatch.errors import InputError
from gpumatch.merchants.words.data_files import DataFiles, loaded_once
from gpumatch.merchants.words.spans import find_runs, find_words
from gpumatch_kernels.primitives import Array

LONGEST_PLACE = 3
"""In words."""
NOT_ENGLISH = 5
"""The band after the rarest English words'."""
TOWN, REGION = 1, 2
_WITH_VALUES = ("english", "trades", "abbreviations")
_PLAIN = ("people", "filler", "connectives", "regions", "towns")
_IS_DIGIT = np.isin(np.arange(256), list(b"0123456789")).astype(np.uint8)


class Lexicon:
    """Every list's words are in one `index`, so one search tells all about a word.

    Each array has a value for each entry of the index, and a last one for a word that is not found.
    """

    def __init__(self, files: DataFiles) -> None:
        lists = {name: files.columns(f"{name}.txt", 1 + (name in _WITH_VALUES)) for name in _WITH_VALUES + _PLAIN}
        self._towns, self.expansions = lists["towns"][0], lists["abbreviations"][1]
        words = Text.of(pa.concat_arrays([columns[0] for columns in lists.values()])).translate(compact).to_arrow()
        self.index = StringIndex(words)
        ends = offsets_of(np.array([len(columns[0]) for columns in lists.values()]))[1:-1]
        entries = dict(zip(lists, np.split(self.index.find(words), ends), strict=True))

        def listed(name: str, values: Any = True, otherwise: Any = False) -> Array:
            column = np.full(len(words) + 1, otherwise)
            column[entries[name][::-1]] = np.flip(values)  # of a word's lines, the first counts
            return column

        trades = lists["trades"][1].dictionary_encode()
        self.trade_names: list[str] = trades.dictionary.to_pylist()
        self.band = listed("english", _bands(lists["english"][1]), np.int8(NOT_ENGLISH))
        self.trade = listed("trades", to_numpy(trades.indices), np.int32(-1))
        self.expansion = listed("abbreviations", np.arange(len(self.expansions)), np.int32(-1))
        self.place = listed("towns", TOWN, np.int8(0)) | listed("regions", REGION, np.int8(0))
        self.is_person, self.is_filler, self.is_connective = map(listed, ("people", "filler", "connectives"))
        self.in_full = np.arange(len(words) + 1)
        """The entry of each word once it is spelled out."""
        self.in_full[self.expansion >= 0] = self.index.find(self.expansions)[self.expansion[self.expansion >= 0]]

    @staticmethod
    @loaded_once
    def of(files: DataFiles) -> "Lexicon":
        return Lexicon(files)

    @cached_property
    def spaced_towns(self) -> StringIndex:
        return StringIndex(Text.of(self._towns).translate(fold).to_arrow())


def _bands(written: pa.Array) -> Array:
    bands = pc.index_in(written, pa.array(["", *map(str, range(1, NOT_ENGLISH))], STRING))
    if bands.null_count:
        bad = written.filter(bands.is_null())[0].as_py()
        raise InputError(f"english.txt: a word's band is a number from 1 to {NOT_ENGLISH - 1}, not {bad!r}")
    numbers: Array = np.maximum(to_numpy(bands), 1)
    return numbers


@dataclass(frozen=True)
class Meanings:
    """What the lexicon says of each word of some names."""

    words: Words
    lexicon: Lexicon

    @cached_property
    def _entries(self) -> Array:
        return find_words(self.lexicon.index, self.words)

    @cached_property
    def expansion(self) -> Array:
        """Which of the lexicon's `expansions` the word is short for, or -1."""
        return self.lexicon.expansion.take(self._entries)

    @cached_property
    def band(self) -> Array:
        """From 1 for the commonest English words up to NOT_ENGLISH."""
        return self.lexicon.band.take(self.lexicon.in_full[self._entries])

    @cached_property
    def trade(self) -> Array:
        """What the word says that a business does, or -1."""
        return self.lexicon.trade.take(self.lexicon.in_full[self._entries])

    @cached_property
    def is_person(self) -> Array:
        return self.lexicon.is_person.take(self._entries)

    @cached_property
    def is_filler(self) -> Array:
        return self.lexicon.is_filler.take(self._entries)

    @cached_property
    def is_connective(self) -> Array:
        return self.lexicon.is_connective.take(self._entries)

    @cached_property
    def has_digit(self) -> Array:
        has: Array = self.words.text.first_bytes(_IS_DIGIT)[:, 1] >= 0
        return has

    @cached_property
    def is_region(self) -> Array:
        return self._places[0] & REGION > 0

    @cached_property
    def is_place(self) -> Array:
        """A trade is taken at its word, though there are towns called Cars and Bar."""
        is_place: Array = (self._places[0] > 0) & (self.trade < 0)
        return is_place

    @cached_property
    def is_incidental(self) -> Array:
        """Says where or how one paid, not whom."""
        is_incidental: Array = self.is_place | self.is_filler | self.has_digit
        return is_incidental

    @cached_property
    def is_coined(self) -> Array:
        """In no list, as invented names are."""
        is_listed = (self.band < NOT_ENGLISH) | (self.trade >= 0) | (self.expansion >= 0) | self.is_person
        is_coined: Array = ~(is_listed | self.is_incidental)
        return is_coined

    @property
    def continues_place(self) -> Array:
        """Marks ROSA in SANTA ROSA."""
        return self._places[1]

    @cached_property
    def _places(self) -> tuple[Array, Array]:
        """The kinds of place that each word is part of, and whether it is after the first word of one."""
        kinds, continues = self.lexicon.place[self._entries], np.zeros(len(self._entries), bool)
        first, stop, entry = find_runs(self.lexicon.index, self.words, 2, LONGEST_PLACE)
        if len(first):
            kind = self.lexicon.place[entry]
            run, place = spread((stop - first) * (kind > 0))
            np.bitwise_or.at(kinds, first[run] + place, kind[run])
            continues[(first[run] + place)[place > 0]] = True
        return kinds, continues
