"""What only a user's own labels can teach: which words matter, and how much a better match elsewhere counts."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from gpumatch.compute.trees import Trees
from gpumatch.places.matching.alignment import TEXTS, AlignedWords
from gpumatch.places.matching.counts import SLOTS, CorpusCounts
from gpumatch_kernels.places.evidence import BRANCH, NAME
from gpumatch_kernels.primitives import Array

CLUES = 2 * SLOTS
"""A word is one clue when the other record lacks it, and another when the names share it."""


def word_clues(records: pa.Table, rows: Array, counts: CorpusCounts) -> tuple[Array, Array, Array]:
    """Return, for the words of these pairs' names and branches, the pair, the clue, and how far it holds."""
    alignment = AlignedWords.of(records.select(TEXTS).take(rows.ravel()).combine_chunks(), counts)
    facts, names, branches = alignment.facts, alignment.words_of(NAME), alignment.words_of(BRANCH)
    found = np.maximum.reduce([facts.in_name, facts.in_branch, facts.in_address])
    pairs, slots = alignment.words.owners % rows.shape[1], alignment.slots
    return (
        np.concatenate([pairs[names], pairs[branches], pairs[names]]),
        np.concatenate([slots[names], slots[branches], slots[names] + SLOTS]),
        np.concatenate([1 - found[names], 1 - found[branches], found[names] / 2]),
    )


@dataclass(frozen=True)
class TaughtTrees(Trees):
    clue_odds: Array
    """What each clue adds to the trees' log-odds."""
    rival_weight: float
    """How much of the usual loss to a rival applies."""

    def word_odds(self, records: pa.Table, rows: Array, counts: CorpusCounts) -> Array:
        pairs, clues, amounts = word_clues(records, rows, counts)
        return np.bincount(pairs, self.clue_odds[clues] * amounts, rows.shape[1])

    def save(self, path: Path) -> None:
        super().save(path)
        clues = np.flatnonzero(self.clue_odds)
        taught = {"clues": clues.tolist(), "odds": self.clue_odds[clues].tolist(), "rival_weight": self.rival_weight}
        path.write_text(json.dumps(json.loads(path.read_text()) | {"taught": taught}, separators=(",", ":")) + "\n")

    @staticmethod
    def load(path: Path) -> Trees:
        """Read a model, which is plain trees if that is all the file holds."""
        trees, taught = Trees.load(path), json.loads(path.read_text()).get("taught")
        if taught is None:
            return trees
        clue_odds = np.zeros(CLUES)
        clue_odds[taught["clues"]] = taught["odds"]
        return TaughtTrees(**vars(trees), clue_odds=clue_odds, rival_weight=float(taught["rival_weight"]))
