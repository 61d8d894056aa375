"""Comparing pairs of names: the evidence that a kernel gathers, and what a model makes of it."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from gpumatch.compute.device import CPU, Device
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import STRING, Text
from gpumatch.compute.trees import Trees
from gpumatch.compute.words import Words
from gpumatch.errors import InputError
from gpumatch.files.locations import reading
from gpumatch.names.distinct import DistinctNames
from gpumatch.names.neighbours import Candidates
from gpumatch.names.normalizer import DATA, company_normalizer, list_lines, shipped_list
from gpumatch.names.word_counts import RegisterWords
from gpumatch_kernels.names import word_traits
from gpumatch_kernels.names.evidence import ALIKE, NamePairs, weigh_pairs
from gpumatch_kernels.names.figures import FIGURES
from gpumatch_kernels.names.word_traits import ComparedNames, WordTraits, describe_words
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.table import IndexBuffers

SHIPPED_MODEL = DATA / "same_name.json"
RISING = ("found_share", "same_share", "squared_share", "likeness", "cosine", "letters_shared", "forms")
FALLING = ("missing_weight", "missing_numbers", "missing_contrasts", "missing_letters", "total_missing")
BYTES_PER_PAIR = 1 << 15
"""A batch has one pair for each so many bytes of a tile, which on the CPU keeps its evidence within the cache."""


def load_model(path: str | os.PathLike[str] | None = None) -> Trees:
    """Return the shipped model, or one that was trained on a user's pairs."""
    path = Path(path or SHIPPED_MODEL)
    with reading(str(path)):
        try:
            model = Trees.load(path)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError(f"{path} is not a model of names; `gpumatch join-train` writes one") from None
    if model.names != list(FIGURES):
        raise InputError(f"{path} is not a model of names for this version; `gpumatch join-train` writes one")
    return model


@dataclass(frozen=True)
class Comparison:
    """Pairs of names, ready to be weighed. `pairs` gives positions among the queries and then the candidates' names."""

    device: Device
    names: ComparedNames
    pairs: NamePairs

    @staticmethod
    def of(
        queries: DistinctNames, found: DistinctNames, candidates: Candidates, words: RegisterWords, is_mutual: bool
    ) -> "Comparison":
        """Compare each query with its candidates. Both sets of names must be in the order of their rows.

        In a mutual comparison the queries are in the register too, and both directions of a pair come out alike.
        """
        device, names = queries.device, DistinctNames.concatenate([queries, found])
        left = np.searchsorted(queries.row, candidates.query)
        right = len(queries) + device.factorize(candidates.row)[1].astype(np.int64)
        if is_mutual:
            sizes = names.normal.words.sizes()
            order = sizes << 40 | (names.spelling ^ names.normal.form) >> 23
            is_turned = order[left] > order[right]
            left, right = np.where(is_turned, right, left), np.where(is_turned, left, right)
        return Comparison(device, _described(names, words), NamePairs(left, right, words.size, int(is_mutual)))

    def __len__(self) -> int:
        return len(self.pairs.left)

    def take(self, pairs: Array | slice) -> "Comparison":
        return replace(self, pairs=self.pairs._replace(left=self.pairs.left[pairs], right=self.pairs.right[pairs]))

    @property
    def is_equal(self) -> Array:
        """Marks the pairs whose names differ only in case, accents and punctuation."""
        marks: Array = self.names.spellings[self.pairs.left] == self.names.spellings[self.pairs.right]
        return marks

    def evidence(self) -> tuple[Array, Array]:
        """Return a row of FIGURES for each pair, and its verdict."""
        device, xp = self.device, self.device.xp
        matrix, verdicts = xp.empty(len(self) * len(FIGURES), np.float32), xp.empty(len(self), np.int8)
        lists = company_normalizer().on(device)
        device.launch(weigh_pairs, len(self), self.names, lists, self.pairs, matrix, verdicts, grain=512)
        return matrix.reshape(len(self), len(FIGURES)), verdicts

    def judge(self, model: Trees, only_alike: bool = False) -> tuple[Array, Array]:
        """Return the model's probability for each pair, and its verdict.

        With `only_alike` the model is spared the pairs that are not alike, which get 0.
        """
        chances, verdicts = self.device.xp.zeros(len(self)), self.device.xp.empty(len(self), np.int8)
        for batch in self._batches():
            matrix, verdicts[batch] = self.take(batch).evidence()
            asked = np.flatnonzero(verdicts[batch] == ALIKE) if only_alike else slice(None)
            chances[batch][asked] = model.score(matrix[asked].ravel(), self.device)
        return chances, verdicts

    def _batches(self) -> Iterator[slice]:
        size = self.device.tile_bytes() // BYTES_PER_PAIR
        return (slice(start, start + size) for start in range(0, len(self), size))


def _described(names: DistinctNames, use: RegisterWords) -> ComparedNames:
    device, xp, words = names.device, names.device.xp, Words.of(names.normal.words)
    count, counts = len(words.text), use.counts_of(words)
    traits = WordTraits(
        counts, xp.empty(count, np.int8), *(xp.empty(count, np.int32) for _ in range(3)), xp.empty(count, np.int64)
    )
    device.launch(describe_words, count, words.buffers, *_word_kinds(device), traits, grain=1 << 13)
    return ComparedNames(words.buffers, traits, names.normal.form, names.normal.asides, names.size, names.spelling)


@cache
def _word_kinds(device: Device) -> tuple[IndexBuffers, Array]:
    """Return the words of `data/word_kinds.txt`, and the kind of each with one more for a word that is not there."""
    lines = list_lines(shipped_list("word_kinds"))
    listed = [(word, getattr(word_traits, kind.upper())) for kind, words in lines for word in words.split(",")]
    words, kinds = zip(*listed, strict=True)
    index = StringIndex(company_normalizer()(Text.of(pa.array(words, STRING))).words).buffers
    return device.take_from(CPU, index), device.xp.asarray(np.array([*kinds, word_traits.PLAIN], np.int8))
