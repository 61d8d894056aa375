"""What only a user's own labels can teach: which words matter, and how much a better match elsewhere counts."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from gpumatch.compute.trees import Trees
from gpumatch.places.matching.evidence import FieldWords
from gpumatch.places.matching.word_counts import SLOTS, WordCounts, slots_of
from gpumatch_kernels.primitives import Array

CLUES = 2 * SLOTS
"""A word is one clue when the other record lacks it, and another when the names share it."""


def word_clues(records: pa.Table, rows: Array, word_counts: WordCounts) -> tuple[Array, Array, Array]:
    """For the words of these pairs' names: the pair, the clue, and how far it holds."""
    sides = records.select(["name", "branch", "address"]).take(rows.ravel()).combine_chunks()
    name, branch, _ = fields = [FieldWords.of(column, word_counts.name) for column in sides.columns]
    in_name, in_branch = (np.maximum.reduce([field.found_in(other) for other in fields]) for field in (name, branch))
    return (
        np.concatenate([field.words.owners for field in (name, branch, name)]) % rows.shape[1],
        np.concatenate([slots_of(name.words), slots_of(branch.words), slots_of(name.words) + SLOTS]),
        np.concatenate([1 - in_name, 1 - in_branch, in_name / 2]),
    )


@dataclass(frozen=True)
class TaughtTrees(Trees):
    clue_odds: Array
    """What each clue adds to the trees' log-odds."""
    rival_weight: float
    """How much of the usual loss to a rival applies."""

    def word_odds(self, records: pa.Table, rows: Array, word_counts: WordCounts) -> Array:
        pairs, clues, amounts = word_clues(records, rows, word_counts)
        return np.bincount(pairs, self.clue_odds[clues] * amounts, rows.shape[1])

    def save(self, path: Path) -> None:
        super().save(path)
        clues = np.flatnonzero(self.clue_odds)
        taught = {"clues": clues.tolist(), "odds": self.clue_odds[clues].tolist(), "rival_weight": self.rival_weight}
        path.write_text(json.dumps(json.loads(path.read_text()) | {"taught": taught}, separators=(",", ":")) + "\n")

    @staticmethod
    def load(path: Path) -> Trees:
        """Plain trees, if that is all the file holds."""
        trees, taught = Trees.load(path), json.loads(path.read_text()).get("taught")
        if taught is None:
            return trees
        clue_odds = np.zeros(CLUES)
        clue_odds[taught["clues"]] = taught["odds"]
        return TaughtTrees(**vars(trees), clue_odds=clue_odds, rival_weight=float(taught["rival_weight"]))
