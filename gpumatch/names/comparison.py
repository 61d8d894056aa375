"""Comparing pairs of names: the evidence that a kernel gathers, and what a model makes of it."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gpumatch.compute.arrays import group_maximums, group_minimums
from gpumatch.compute.device import Device
from gpumatch.compute.trees import Trees
from gpumatch.compute.words import Words
from gpumatch.errors import InputError
from gpumatch.files.locations import reading
from gpumatch.names.distinct import DistinctNames
from gpumatch.names.neighbours import Candidates
from gpumatch.names.normalizer import DATA, company_normalizer
from gpumatch.names.numbered import distinct_rows
from gpumatch.names.word_counts import RegisterWords, word_kinds
from gpumatch_kernels.names.evidence import ALIKE, APART, weigh_pairs
from gpumatch_kernels.names.figures import FIGURES
from gpumatch_kernels.names.screening import ALL_FOUND, screen_pairs
from gpumatch_kernels.names.word_traits import ComparedNames, NamePairs, WordTraits, describe_words
from gpumatch_kernels.primitives import Array

SHIPPED_MODEL = DATA / "same_name.json"
RISING = ("found_share", "same_share", "squared_share", "likeness", "cosine", "letters_shared", "forms")
FALLING = ("missing_weight", "missing_numbers", "missing_contrasts", "missing_letters", "total_missing")
NEARLY_SURE = 0.9999
ROUGH_MARGIN, LEAST_ROUGH = ALL_FOUND // 3, ALL_FOUND * 27 // 100
"""A candidate is hardly ever the match if its rough likeness is this far below a rival's, or is less than this."""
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
    """Pairs of names, ready to be weighed. Unless it is mutual, the queries come first among `names`."""

    device: Device
    names: ComparedNames
    blocks: Array
    pairs: NamePairs

    @staticmethod
    def of(
        queries: DistinctNames, found: DistinctNames, candidates: Candidates, words: RegisterWords, is_mutual: bool
    ) -> "Comparison":
        """Compare each query with its candidates. Both sets of names must be in the order of their rows.

        In a mutual comparison the queries are in the register too, and both directions of a pair come out alike.
        """
        device, found_at = queries.device, distinct_rows(candidates.row, queries.device)[1]
        left, right = np.searchsorted(queries.row, candidates.query), len(queries) + found_at
        names = DistinctNames.concatenate([queries, found])
        if is_mutual:
            rows, numbers = distinct_rows(names.row, device)
            used, ends = distinct_rows(numbers[np.concatenate([left, right])], device)
            names = names.take(group_minimums(numbers, device.xp.arange(len(names)), len(rows), len(names))[used])
            left, right = ends[: len(left)], ends[len(left) :]
            order = names.normal.words.sizes() << 40 | (names.spelling ^ names.normal.form) >> 23
            is_turned = order[left] > order[right]
            left, right = np.where(is_turned, right, left), np.where(is_turned, left, right)
        pairs = NamePairs(left, right, words.size, int(is_mutual))
        return Comparison(device, _described(names, words), names.block, pairs)

    def __len__(self) -> int:
        return len(self.pairs.left)

    def take(self, pairs: Array | slice) -> "Comparison":
        return replace(self, pairs=self.pairs._replace(left=self.pairs.left[pairs], right=self.pairs.right[pairs]))

    @property
    def is_equal(self) -> Array:
        """Marks the pairs whose names differ only in case, accents and punctuation."""
        marks: Array = self.names.spellings[self.pairs.left] == self.names.spellings[self.pairs.right]
        return marks

    def promising(self) -> Array:
        """Return the positions of the pairs that are worth weighing, which include the likeliest of each left name."""
        left, likeness = self.pairs.left, self.device.xp.empty(len(self), np.int32)
        self.device.launch(screen_pairs, len(self), self.names, self.pairs, likeness)
        likeness *= self.blocks[left] == self.blocks[self.pairs.right]
        best = group_maximums(left, likeness, len(self.blocks), 0)[left]
        is_promising = (likeness >= best - ROUGH_MARGIN) & (likeness >= LEAST_ROUGH)
        return np.flatnonzero(is_promising | (likeness == best) | self.is_equal)

    def evidence(self, least: int = APART) -> tuple[Array, Array]:
        """Return a row of FIGURES for each pair, and its verdict. Below the `least` verdict, the row is not filled."""
        device, xp = self.device, self.device.xp
        matrix, verdicts = xp.empty(len(self) * len(FIGURES), np.float32), xp.empty(len(self), np.int8)
        arguments = (self.names, company_normalizer().on(device), self.pairs, least, matrix, verdicts)
        device.launch(weigh_pairs, len(self), *arguments, grain=512)
        return matrix.reshape(len(self), len(FIGURES)), verdicts

    def judge(self, model: Trees, least: int = APART) -> tuple[Array, Array]:
        """Return the model's probability for each pair, and its verdict.

        Names with one spelling get 1. Those with less than the `least` verdict get 0, and so do those of two blocks,
        which may be candidates because keys are hashes.
        """
        xp, (left, right) = self.device.xp, self.pairs[:2]
        is_equal, is_comparable = self.is_equal, self.blocks[left] == self.blocks[right]
        chances, verdicts = (is_equal & is_comparable).astype(np.float64), xp.full(len(self), ALIKE, np.int8)
        asked = np.flatnonzero(is_comparable & ~is_equal)
        once, copies = asked, xp.arange(len(asked))
        if self.pairs.left_is_counted:
            distinct, copies = self.device.factorize(left[asked] << 31 | right[asked])
            once = group_minimums(copies, asked, len(distinct), len(self))
        own_chances, own_verdicts = self.take(once)._weigh(model, least)
        chances[asked], verdicts[asked] = np.minimum(own_chances, NEARLY_SURE)[copies], own_verdicts[copies]
        return chances, verdicts

    def _weigh(self, model: Trees, least: int) -> tuple[Array, Array]:
        chances, verdicts = self.device.xp.zeros(len(self)), self.device.xp.empty(len(self), np.int8)
        size = self.device.tile_bytes() // BYTES_PER_PAIR
        for batch in (slice(start, start + size) for start in range(0, len(self), size)):
            matrix, verdicts[batch] = self.take(batch).evidence(least)
            asked = slice(None) if least == APART else np.flatnonzero(verdicts[batch] >= least)
            chances[batch][asked] = model.score(matrix[asked].ravel(), self.device)
        return chances, verdicts


def _described(names: DistinctNames, register: RegisterWords) -> ComparedNames:
    device, xp, words = names.device, names.device.xp, Words.of(names.normal.words)
    unfilled = (xp.empty(len(words.text), dtype) for dtype in (np.int8, np.int32, np.int32, np.int32, np.int64))
    traits = WordTraits(register.counts_of(words), *unfilled)
    device.launch(describe_words, len(words.text), words.buffers, *word_kinds(device), traits, grain=1 << 13)
    return ComparedNames(words.buffers, traits, names.normal.form, names.normal.asides, names.size, names.spelling)
