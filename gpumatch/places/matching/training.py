"""Fitting the place matcher to labelled pairs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from gpumatch.compute.evaluation import Evaluation
from gpumatch.compute.training import (
    Examples,
    Learner,
    calibrate,
    folds_of,
    held_out_probabilities,
    mixed,
    threshold_for,
)
from gpumatch.compute.trees import Trees, log_odds
from gpumatch.places.matching.contradictions import ceilings
from gpumatch.places.matching.evidence import Figures, about
from gpumatch.places.matching.pairs import GivenPairs, odds_and_losses
from gpumatch.places.matching.phonetics import PHONETIC_KEYS
from gpumatch.places.matching.scoring import PAIRS_AT_ONCE
from gpumatch.places.matching.taught import CLUES, TaughtTrees, word_clues
from gpumatch_kernels.primitives import Array

RISING = (
    *("_share", "shared", "_word", "overlap", "nearness", "branches", "balance"),
    *("house", "street", "street_start", "numbers", "city", "phone", "domain", "postcode", "unit", "kinds"),
    *PHONETIC_KEYS,
)
LEARNER = Learner(trees=240, depth=5, rising=RISING, falling=("left_over", "conflicts", "crowd", "hotline"))
"""Fixing the direction of most figures is what carries a model to countries that it has not seen."""
FOR_RULES_ONLY = ("corpus_size", "one_source", "highest_house", "street_name", "trade_conflicts")
"""The trees are not told these figures, from which they would learn the habits of the labelled sets."""
PRIOR = (1.0, 0.0, 1.0, 0.0)
"""Before any labels: the weights of the base model, the new trees and the loss to a rival, and the bias."""


def examples_of(given: GivenPairs, labels: Array, weight: float = 1, phonetic: Sequence[str] = ()) -> Examples:
    """Return the labelled pairs with the figures that trees may use."""
    return _for_trees(_figures_of(given, phonetic), labels, weight)


def _figures_of(given: GivenPairs, phonetic: Sequence[str]) -> Figures:
    batches = np.array_split(given.rows, given.rows.shape[1] // PAIRS_AT_ONCE + 1, axis=1)
    parts = [about(given.records, left, right, given.counts, phonetic) for left, right in batches]
    return {name: np.concatenate([part[name] for part in parts], dtype=np.float32) for name in parts[0]}


def _for_trees(figures: Figures, labels: Array, weight: float = 1) -> Examples:
    told = {name: values for name, values in figures.items() if name not in FOR_RULES_ONLY}
    return Examples(told, labels, np.full(len(labels), float(weight)))


@dataclass(frozen=True)
class Trained:
    model: Trees
    threshold: float
    evaluation: Evaluation
    """What each pair got from the `trained` model while it was held out, before any shift to the threshold."""


def train(
    given: GivenPairs, labels: Array, base: Trees, precision: float | None = None, phonetic: Sequence[str] = ()
) -> Trained:
    """Learn trees and words from the labels, and mix them with `base` as far as that helps, so that few do no harm.

    With a `precision`, the odds are shifted so that the threshold which reaches it lies at .5.
    """
    folds_of(labels)  # refuses too few before any work is done
    figures = _figures_of(given, phonetic)
    examples = _for_trees(figures, labels)
    base_odds, (_, losses) = log_odds(base.predict(figures)), odds_and_losses(given, base)
    models = np.column_stack([base_odds, LEARNER.held_out_odds(examples), -losses, np.ones(len(labels))])
    pairs, clues, amounts = word_clues(given.records, given.rows, given.counts)
    seen, columns = np.unique(clues, return_inverse=True)
    words = sparse.csr_array((amounts, (pairs, columns)), (len(labels), len(seen)))
    terms = sparse.hstack([models, words], format="csr")

    probabilities = held_out_probabilities(terms, labels, PRIOR)
    probabilities[ceilings(figures) < 1] = 1e-9  # no model can match these
    threshold = 0.5 if precision is None else threshold_for(probabilities, labels, precision)
    shares, (rival_weight, bias), seen_odds = np.split(calibrate(terms, labels, PRIOR), [2, len(PRIOR)])
    trees = mixed([base, LEARNER.fit(examples)], shares, bias - log_odds(np.array(threshold)))
    clue_odds = np.zeros(CLUES)
    clue_odds[seen] = seen_odds.round(4)
    model = TaughtTrees(**vars(trees), clue_odds=clue_odds, rival_weight=float(rival_weight))
    return Trained(model, threshold, Evaluation(labels, {"trained": probabilities}))
