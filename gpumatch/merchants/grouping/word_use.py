"""How a corpus uses each word. One that follows many different names is generic, or a place, in any language."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import take_or, to_numpy
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.words import Words
from gpumatch.merchants.corpus.tallies import Tally, distinct_pairs
from gpumatch.merchants.grouping.names import Names
from gpumatch.merchants.words.spans import find_words
from gpumatch_kernels.primitives import Array

MOST_WORDS = 300_000


@dataclass(frozen=True, eq=False)
class WordUse:
    table: pa.Table
    """For each `word`, in how many blocks it `follows` another word, and in how many it `extends` a whole name."""

    @cached_property
    def _index(self) -> StringIndex:
        return StringIndex(self.table["word"])

    def of(self, words: Words) -> tuple[Array, Array]:
        found = find_words(self._index, words)
        return take_or(to_numpy(self.table["follows"]), found, 1), take_or(to_numpy(self.table["extends"]), found, 0)


def learn_word_use(runner: Runner, names: Parts[pa.Table]) -> WordUse:
    tally = Tally("word", _follows_several, ("follows",), MOST_WORDS)
    return WordUse(tally.of(runner, runner.map(_count_words, names)))


def _count_words(table: pa.Table) -> pa.Table:
    names = Names(table)
    words = names.words
    later = np.flatnonzero(words.places > 0)
    is_name = np.bincount(names.stems[words.offsets[1:] - 1], minlength=len(names.stems)) > 0
    texts = words.text.to_arrow().take(later)
    rows, extends = distinct_pairs(texts, names.blocks[words.owners[later]], is_name[names.stems[later - 1]])
    counts = {"follows": np.ones(len(rows), np.int64), "extends": extends.astype(np.int64)}
    return pa.table({"word": texts.take(rows), **counts})


def _follows_several(totals: pa.Table) -> Array:
    return to_numpy(totals["follows"]) > 1
