"""The probability that two records are one place."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from gpumatch.compute.partitions import Parts, Runner, concatenate, split
from gpumatch.compute.threads import in_threads
from gpumatch.compute.trees import Trees
from gpumatch.errors import InputError
from gpumatch.places.matching.columns import RecordColumns, RecordPairs
from gpumatch.places.matching.evidence import FIELDS, Figures, about
from gpumatch.places.matching.phonetics import PHONETIC_KEYS
from gpumatch.places.matching.positions import higher_ends, lower_ends
from gpumatch.places.matching.taught import TaughtTrees
from gpumatch.places.matching.vocabulary import DATA
from gpumatch.places.matching.word_counts import WordCounts
from gpumatch_kernels.places.words import NO_HOUSE
from gpumatch_kernels.primitives import Array

SHIPPED_MODEL = DATA / "same_place.json"
PAIRS_AT_ONCE = 1 << 13
PAIRS_PER_ROUND = 1 << 21
"""How many pairs have a record in transit between partitions at one time."""

OBVIOUS = 0.995
"""The probability of records with the same name and street address. Only a user's own model is asked about them."""
OBVIOUS_METRES = 200
SUSPECT = 0.45
"""The most that a likely shop and its mall, or two named branches, are given. It sends them to review."""
WORDY = 0.03
"""The most that unexplained words take from certainty. Trees rank sure pairs poorly; this puts the closest first."""

Model = Trees | str | Path | None


def load_model(model: Model = None) -> Trees:
    """The model in a file, or the shipped one."""
    if isinstance(model, Trees):
        return model
    if model is None:
        return _shipped()
    try:
        trees = TaughtTrees.load(Path(model))
    except OSError as error:
        raise InputError(f"cannot read {model}: {error.strerror}") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        trees = None
    if trees is None or not set(trees.names) <= {*_shipped().names, *PHONETIC_KEYS}:
        raise InputError(f"{model} is not a model from this version of `gpumatch places-train`")
    return trees


@cache
def _shipped() -> Trees:
    return Trees.load(SHIPPED_MODEL)


def chance(odds: Array) -> Array:
    probabilities: Array = 1 / (1 + np.exp(-odds))
    return probabilities


def log_odds(probabilities: Array) -> Array:
    clipped = np.clip(probabilities, 1e-12, 1 - 1e-12)
    odds: Array = np.log(clipped / (1 - clipped))
    return odds


@dataclass(frozen=True)
class Scorer:
    model: Trees
    word_counts: WordCounts

    def pairs(self, records: pa.Table, left: Array, right: Array) -> Array:
        """Of pairs of rows."""
        probabilities = np.full(len(left), OBVIOUS)
        asked = np.flatnonzero(
            isinstance(self.model, TaughtTrees) | ~_are_obvious(RecordPairs(RecordColumns(records), left, right))
        )
        phonetic = [key for key in PHONETIC_KEYS if key in self.model.names]
        batches = np.array_split(asked, len(asked) // PAIRS_AT_ONCE + 1)

        def score(batch: Array) -> None:
            figures = about(records, left[batch], right[batch], self.word_counts, phonetic)
            predicted = self.model.predict(figures)
            if isinstance(self.model, TaughtTrees):
                rows = np.array([left[batch], right[batch]])
                predicted = chance(log_odds(predicted) + self.model.word_odds(records, rows, self.word_counts))
            probabilities[batch] = np.minimum(predicted, _ceilings(figures))

        list(in_threads(score, [batch for batch in batches if len(batch)]))
        return probabilities

    def positions(self, runner: Runner, records: Parts[pa.Table], pairs: Parts[pa.Table]) -> Iterator[Parts[pa.Table]]:
        """Pairs that were in the partitions of their lower positions, with `probability`. They come in rounds."""
        rounds, width = runner.count_rows(pairs) // PAIRS_PER_ROUND + 1, len(records)
        for turn in range(rounds):
            packed = runner.exchange(width, _pack, records, pairs, turn, rounds, width)
            yield runner.map(self._unpack, records, packed, width)

    def few_positions(self, runner: Runner, records: Parts[pa.Table], left: Array, right: Array) -> Array:
        """Quicker for a few pairs, whose records come to this process."""
        positions, width = np.concatenate([left, right]), len(records)
        fetched = runner.gather(runner.map(_positioned, records, Parts(range(width)), width, positions))
        rows = np.argsort(np.argsort(positions % width, kind="stable"))
        return self.pairs(fetched, *rows.reshape(2, -1))

    def _unpack(self, records: pa.Table, packed: pa.Table, width: int) -> pa.Table:
        both = concatenate([packed.select(FIELDS), records.select(FIELDS).take(higher_ends(packed) // width)])
        probabilities = self.pairs(both, *np.arange(len(both)).reshape(2, -1)).astype(np.float32)
        return pa.table({"pair": packed["pair"], "probability": probabilities})


def _positioned(records: pa.Table, partition: int, width: int, positions: Array) -> pa.Table:
    return records.select(FIELDS).take(positions[positions % width == partition] // width)


def _pack(records: pa.Table, pairs: pa.Table, turn: int, rounds: int, width: int) -> list[pa.Table]:
    """A round's pairs with their lower records, for the partitions of their higher ones."""
    pieces = split(pairs.take(np.arange(turn, len(pairs), rounds)), higher_ends, width)
    fields = records.select(FIELDS).combine_chunks()
    return [fields.take(lower_ends(piece) // width).append_column("pair", piece["pair"]) for piece in pieces]


def _are_obvious(pairs: RecordPairs) -> Array:
    same = [pairs.agreement("name_code"), pairs.agreement("house", NO_HOUSE), pairs.agreement("street_code")]
    are_obvious = (np.minimum.reduce(same) > 0) & np.equal(*pairs.both("branch_code"))
    are_obvious &= pairs.agreement("unit_code") >= 0
    postcodes, phones = pairs.agreement("postcode_code"), pairs.agreement("phone_code")
    by_contacts = np.isnan(pairs.metres) & (postcodes + phones > 0)
    obvious: Array = are_obvious & ((pairs.metres < OBVIOUS_METRES) | by_contacts)
    return obvious


def are_suspect(figures: Figures) -> Array:
    are_branches = (figures["branches"] < 0) & (figures["balance"] < 0)
    suspect: Array = are_branches | (figures["tenant_left_over"] >= 1)
    return suspect


def _ceilings(figures: Figures) -> Array:
    left_over = figures["least_what_left_over"] + figures["most_what_left_over"]
    return np.where(are_suspect(figures), SUSPECT, 1 - WORDY * left_over / (1 + left_over))
