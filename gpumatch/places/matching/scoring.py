"""The probability that two records are one place."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from gpumatch.compute.partitions import Parts, Runner, concatenate, split
from gpumatch.compute.threads import in_threads, thread_count
from gpumatch.compute.trees import Trees
from gpumatch.errors import InputError
from gpumatch.places.matching.categories import FIXTURES, UNLISTED
from gpumatch.places.matching.columns import RecordColumns, RecordPairs
from gpumatch.places.matching.contradictions import ceilings
from gpumatch.places.matching.counts import CorpusCounts
from gpumatch.places.matching.evidence import FIELDS, Figures, about, form_conflicts, qualifier_conflicts
from gpumatch.places.matching.indexes import higher_ends, lower_ends
from gpumatch.places.matching.phonetics import PHONETIC_KEYS
from gpumatch.places.matching.taught import TaughtTrees
from gpumatch.places.matching.vocabulary import DATA
from gpumatch_kernels.places.addresses import NO_HOUSE
from gpumatch_kernels.primitives import Array

SHIPPED_MODEL = DATA / "same_place.json"
PAIRS_AT_ONCE = 1 << 13
PAIRS_PER_ROUND = 1 << 21
"""How many pairs have a record in transit between partitions at one time."""

OBVIOUS = 0.995
"""The probability of records with the same name and street address. Only a user's own model is asked about them."""
OBVIOUS_METRES = 200
WORDY = 0.03
"""The most that unexplained words take from certainty. Trees rank sure pairs poorly; this puts the closest first."""

Model = Trees | str | Path | None


def load_model(model: Model = None) -> Trees:
    """Return the model in a file, or the shipped one."""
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
    counts: CorpusCounts
    keeps_apart: bool = False
    """Whether a pair that must not share a place gets 0, and not a probability that sends it to review."""

    def pairs(self, records: pa.Table, left: Array, right: Array) -> Array:
        """Return the probability of each pair of rows."""
        probabilities, columns = np.full(len(left), OBVIOUS), RecordColumns(records)

        def unsettled(start: int) -> Array:
            some = slice(start, start + 4 * PAIRS_AT_ONCE)
            is_obvious = _are_obvious(RecordPairs(columns, left[some], right[some]))
            return start + np.flatnonzero(isinstance(self.model, TaughtTrees) | ~is_obvious)

        asked = np.concatenate([*in_threads(unsettled, range(0, len(left) + 1, 4 * PAIRS_AT_ONCE))])
        phonetic = [key for key in PHONETIC_KEYS if key in self.model.names]
        batches = np.array_split(asked, max(len(asked) // PAIRS_AT_ONCE + 1, min(len(asked) // 500, thread_count())))

        def score(batch: Array) -> None:
            figures = about(records, left[batch], right[batch], self.counts, phonetic)
            predicted = self.model.predict(figures)
            if isinstance(self.model, TaughtTrees):
                rows = np.array([left[batch], right[batch]])
                predicted = chance(log_odds(predicted) + self.model.word_odds(records, rows, self.counts))
            probabilities[batch] = np.minimum.reduce(
                [predicted, _certainty(figures), ceilings(figures, self.keeps_apart)]
            )

        list(in_threads(score, [batch for batch in batches if len(batch)]))
        return probabilities

    def in_rounds(self, runner: Runner, records: Parts[pa.Table], pairs: Parts[pa.Table]) -> Iterator[Parts[pa.Table]]:
        """Yield in rounds the pairs, which were in the partitions of their lower indexes, with their `probability`."""
        rounds, width = runner.count_rows(pairs) // PAIRS_PER_ROUND + 1, len(records)
        if width == 1:
            yield runner.map(self._within, records, pairs)
            return
        for turn in range(rounds):
            packed = runner.exchange(width, _pack, records, pairs, turn, rounds, width)
            yield runner.map(self._unpack, records, packed, width)

    def few_pairs(self, runner: Runner, records: Parts[pa.Table], left: Array, right: Array) -> Array:
        """Return the probabilities of a few pairs of indexes, whose records come to this process."""
        indexes, width = np.concatenate([left, right]), len(records)
        if width == 1:
            return runner.fetch(runner.map(self.pairs, records, left, right))[0]
        fetched = runner.gather(runner.map(_at_indexes, records, Parts(range(width)), width, indexes))
        rows = np.argsort(np.argsort(indexes % width, kind="stable"))
        return self.pairs(fetched, *rows.reshape(2, -1))

    def _within(self, records: pa.Table, pairs: pa.Table) -> pa.Table:
        probabilities = self.pairs(records, lower_ends(pairs), higher_ends(pairs))
        return pairs.append_column("probability", [probabilities.astype(np.float32)])

    def _unpack(self, records: pa.Table, packed: pa.Table, width: int) -> pa.Table:
        both = concatenate([packed.select(FIELDS), records.select(FIELDS).take(higher_ends(packed) // width)])
        probabilities = self.pairs(both, *np.arange(len(both)).reshape(2, -1)).astype(np.float32)
        return pa.table({"pair": packed["pair"], "probability": probabilities})


def _at_indexes(records: pa.Table, partition: int, width: int, indexes: Array) -> pa.Table:
    return records.select(FIELDS).take(indexes[indexes % width == partition] // width)


def _pack(records: pa.Table, pairs: pa.Table, turn: int, rounds: int, width: int) -> list[pa.Table]:
    """Return a round's pairs with their lower records, for the partitions of their higher ones."""
    pieces = split(pairs.take(np.arange(turn, len(pairs), rounds)), higher_ends, width)
    fields = records.select(FIELDS).combine_chunks()
    return [fields.take(lower_ends(piece) // width).append_column("pair", piece["pair"]) for piece in pieces]


def _are_obvious(pairs: RecordPairs) -> Array:
    """Mark the pairs with one name and street address, where something confirms it and nothing speaks against it."""
    same = [pairs.agreement("name_code"), pairs.agreement("house", NO_HOUSE), pairs.agreement("street_code")]
    are_obvious = (np.minimum.reduce(same) > 0) & np.equal(*pairs.both("branch_code"))
    kinds, other_kinds = pairs.both("kinds")
    is_kind_telling = (np.minimum(kinds, other_kinds) > UNLISTED) | ((kinds | other_kinds) & FIXTURES > 0)
    doubts = [pairs.agreement("unit_code") < 0, is_kind_telling & (kinds & other_kinds == 0), form_conflicts(pairs)]
    are_obvious &= ~np.logical_or.reduce([*doubts, *qualifier_conflicts(pairs).values()])
    postcodes, phones = pairs.agreement("postcode_code"), pairs.agreement("phone_code")
    by_contacts = np.isnan(pairs.metres) & (postcodes + phones > 0)
    obvious: Array = are_obvious & ((pairs.metres < OBVIOUS_METRES) | by_contacts)
    return obvious


def _certainty(figures: Figures) -> Array:
    left_over = figures["least_what_left_over"] + figures["most_what_left_over"]
    certainty: Array = 1 - WORDY * left_over / (1 + left_over)
    return certainty
