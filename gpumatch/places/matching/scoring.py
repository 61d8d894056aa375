"""The probability that two records are one place."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from gpumatch.compute.threads import in_threads, thread_count
from gpumatch.compute.trees import Trees, log_odds
from gpumatch.errors import InputError
from gpumatch.places.matching.categories import FIXTURES, UNLISTED
from gpumatch.places.matching.columns import RecordColumns, RecordPairs
from gpumatch.places.matching.contradictions import ceilings
from gpumatch.places.matching.counts import CorpusCounts
from gpumatch.places.matching.evidence import Figures, about, form_conflicts, qualifier_conflicts
from gpumatch.places.matching.phonetics import PHONETIC_KEYS
from gpumatch.places.matching.taught import TaughtTrees
from gpumatch.places.matching.vocabulary import DATA
from gpumatch_kernels.places.houses import NO_HOUSE
from gpumatch_kernels.primitives import Array

SHIPPED_MODEL = DATA / "same_place.json"
PAIRS_AT_ONCE = 1 << 13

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
        return Trees.load(SHIPPED_MODEL)
    try:
        trees = TaughtTrees.load(Path(model))
    except OSError as error:
        raise InputError(f"cannot read {model}: {error.strerror}") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        trees = None
    if trees is None or not set(trees.names) <= {*load_model().names, *PHONETIC_KEYS}:
        raise InputError(f"{model} is not a model from this version of `gpumatch places-train`")
    return trees


def chance(odds: Array) -> Array:
    probabilities: Array = 1 / (1 + np.exp(-odds))
    return probabilities


@dataclass(frozen=True)
class Scorer:
    model: Trees
    counts: CorpusCounts
    keeps_apart: bool = False
    """Whether a pair that must not share a place gets 0, and not a probability that sends it to review."""

    def pairs(self, records: pa.Table, left: Array, right: Array) -> Array:
        """Return the probability of each pair of rows."""
        probabilities, asked = np.full(len(left), OBVIOUS), np.arange(len(left))
        if not isinstance(self.model, TaughtTrees):
            asked = asked[~_are_obvious(RecordPairs(RecordColumns(records), left, right))]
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
    """Return the most that each pair may get, given the words of its names that are unaccounted for."""
    left_over = figures["least_what_left_over"] + figures["most_what_left_over"]
    certainty: Array = 1 - WORDY * left_over / (1 + left_over)
    return certainty
