"""What the re-ranker knows about a pair of names: which words each lacks in the other, and how rare those are."""

import unicodedata
from dataclasses import dataclass, replace
from itertools import pairwise, starmap

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import offsets_of
from gpumatch.compute.device import CPU
from gpumatch.compute.string_index import hash_bytes
from gpumatch.compute.text import Text
from gpumatch.compute.words import Words
from gpumatch.search.nearest import Pairs, select
from gpumatch.search.tfidf import Vocabulary
from gpumatch_kernels.names.word_figures import FIGURES, sum_up_words
from gpumatch_kernels.names.words import align_words
from gpumatch_kernels.primitives import Array

Evidence = dict[str, Array]

BUCKETS = 1 << 21
"""Words are counted by hash, so that the counts, which every worker gets, stay small."""
FEW_NAMES = 100
"""Among fewer, even a legal suffix looks rare, so the model is told how many there are."""
MUTUAL = ("missing_weight", "missing_numbers", "missing_words", "missing_short", "rarest_missing", "gaps")
"""Figures that mean more when both names have them: a word that is replaced, and not just added."""
COMPARED = ("found_share", "missing_weight", "missing_numbers")
"""Figures that are also given as a lead over those of the query's nearest candidate."""


def _split(keys: pa.Array) -> tuple[Words, Array]:
    """The words, and the bucket that each is counted in."""
    text = Text.of(keys)
    words = Words.of(keys if text.is_ascii() else text.translate(_set_apart).to_arrow())
    bounds = words.text.offsets
    return words, hash_bytes(words.text.data, bounds[:-1], bounds[1:]).astype(np.int32) & (BUCKETS - 1)


def _set_apart(character: str) -> str:
    """Chinese and Japanese are written without spaces, so each character stands for a word."""
    return f" {character} " if unicodedata.east_asian_width(character) == "W" else character


def count_words(keys: pa.Array) -> Vocabulary:
    _, buckets = _split(keys)
    return Vocabulary(*np.unique(buckets, return_counts=True), len(keys))


def _rarities(buckets: Array, counts: Vocabulary) -> Array:
    """IDF on a scale from 0 to 1, whatever the number of names."""
    table = np.zeros(BUCKETS, np.float32)
    table[counts.codes] = np.log1p(np.minimum(counts.frequencies, counts.names)) / np.log(counts.names + 2)
    rarities: Array = 1 - table[buckets]
    return rarities


@dataclass(frozen=True)
class Side:
    """The names on one side of some pairs."""

    words: Words
    sizes: Array
    rarities: Array
    foreignness: Array
    """How rare each word is on the other side."""
    among: int
    """How many names the words were counted in."""

    @staticmethod
    def of(keys: pa.Array, everywhere: Vocabulary, opposite: Vocabulary) -> "Side":
        words, buckets = _split(keys)
        rarities = _rarities(buckets, everywhere)
        foreignness = rarities if opposite is everywhere else _rarities(buckets, opposite)
        return Side(words, words.joined.sizes(), rarities, foreignness, everywhere.names)

    def sought_in(self, other: "Side", rows: Array, other_rows: Array) -> Evidence:
        places = offsets_of(self.words.counts[rows])
        likeness, figures = np.empty(places[-1], np.float32), np.empty((len(FIGURES), len(rows)), np.float32)
        ours = (rows, *self._buffers())
        CPU.launch(align_words, len(rows), *ours, other_rows, *other._buffers(), places, likeness)
        CPU.launch(sum_up_words, len(rows), *ours, self.rarities, self.foreignness, places, likeness, figures.ravel())
        return dict(zip(FIGURES, figures, strict=True))

    def _buffers(self) -> tuple[Array, Array, Array]:
        return self.words.offsets, self.words.text.offsets, self.words.text.data


@dataclass(frozen=True)
class Comparison:
    """Pairs of a left and a right name. A pair of rank n comes n places after its query's nearest."""

    left: Side
    right: Side
    pairs: Pairs
    ranks: Array

    def batches(self, size: int) -> list["Comparison"]:
        """Of about so many pairs, with all those of a query in one."""
        starts = np.arange(0, len(self.ranks), size)
        spans = starmap(slice, pairwise([*dict.fromkeys(starts - self.ranks[starts]), None]))
        return [replace(self, pairs=select(self.pairs, span), ranks=self.ranks[span]) for span in spans]

    def evidence(self) -> Evidence:
        left, right, (queries, rows, cosines), ranks = self.left, self.right, self.pairs, self.ranks
        ours, theirs = left.sought_in(right, queries, rows), right.sought_in(left, rows, queries)
        positions = np.arange(len(ranks))
        nearest = positions - ranks
        evidence = {
            "cosine": cosines,
            "cosine_lead": cosines - cosines[nearest],
            "cosine_step": cosines[positions - (ranks > 0)] - cosines,
            "rank": ranks,
            "names": np.full(len(ranks), min(left.among, FEW_NAMES)),
            "size_ratio": left.sizes[queries] / right.sizes[rows],
            "total_missing": ours["missing_weight"] + theirs["missing_weight"],
            "both_found": ours["found_share"] * theirs["found_share"],
            "most_found": np.maximum(ours["found_share"], theirs["found_share"]),
        }
        for side, figures in (("left", ours), ("right", theirs)):
            evidence |= {f"{side}_{name}": values for name, values in figures.items()}
            evidence |= {f"{side}_{name}_lead": figures[name] - figures[name][nearest] for name in COMPARED}
        return evidence | {f"both_{name}": np.minimum(ours[name], theirs[name]) for name in MUTUAL}
