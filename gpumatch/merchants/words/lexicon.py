"""What is known about words, before any corpus is seen."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import offsets_of, to_numpy
from gpumatch.compute.device import CPU, Device
from gpumatch.compute.folding import compact
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import STRING, Text
from gpumatch.compute.words import Words
from gpumatch.errors import InputError
from gpumatch.merchants.words.compared import Abbreviations
from gpumatch.merchants.words.data_files import DataFiles, loaded_once
from gpumatch.merchants.words.saved import saved_between_runs
from gpumatch_kernels.merchants.lexicon import NOT_ENGLISH, REGION, TOWN, LexiconBuffers, WordMeanings, look_up_words
from gpumatch_kernels.primitives import Array

_WITH_VALUES = ("english", "trades", "abbreviations")
_PLAIN = ("people", "filler", "connectives", "regions", "towns")


class Lexicon:
    """Every list's words are in one `index`, so one search tells all about a word.

    Each array has a value for each entry of the index, and a last one for a word that is not found.
    """

    def __init__(self, files: DataFiles) -> None:
        lists = {name: files.columns(f"{name}.txt", 1 + (name in _WITH_VALUES)) for name in _WITH_VALUES + _PLAIN}
        short, self.expansions = lists["abbreviations"]
        self.abbreviations = Abbreviations(
            StringIndex(Text.of(short).translate(compact)).buffers, Text.of(self.expansions).buffers
        )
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
    @saved_between_runs
    def of(files: DataFiles) -> "Lexicon":
        """Return the one lexicon of some lists."""
        return Lexicon(files)

    @loaded_once
    def on(self, device: Device) -> LexiconBuffers:
        """Return the lexicon as a kernel's argument."""
        arrays = (getattr(self, name) for name in LexiconBuffers._fields[1:])
        buffers: LexiconBuffers = device.take_from(CPU, LexiconBuffers(self.index.buffers, *arrays))
        return buffers

    def meanings(self, words: Words) -> WordMeanings:
        """Return what the lists say of each word, on the words' device."""
        device, count = words.text.device, len(words.text)
        kinds = {"band": np.int8, "trade": np.int32, "expansion": np.int32}
        meanings = WordMeanings(*(device.xp.zeros(count, kinds.get(name, bool)) for name in WordMeanings._fields))
        device.launch(look_up_words, len(words), words.buffers, self.on(device), meanings)
        return meanings


def _bands(written: pa.Array) -> Array:
    """Return the bands of english.txt as numbers. A word that has none is among the commonest."""
    bands = pc.index_in(written, pa.array(["", *map(str, range(1, NOT_ENGLISH))], STRING))
    if bands.null_count:
        bad = written.filter(bands.is_null())[0].as_py()
        raise InputError(f"english.txt: a word's band is a number from 1 to {NOT_ENGLISH - 1}, not {bad!r}")
    numbers: Array = np.maximum(to_numpy(bands), 1)
    return numbers
