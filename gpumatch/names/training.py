"""Fitting the model of names to a user's own labelled pairs."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy import sparse
from scipy.special import expit, logit

from gpumatch.compute import training
from gpumatch.compute.device import CPU
from gpumatch.compute.evaluation import Evaluation
from gpumatch.compute.training import Examples, Learner
from gpumatch.compute.trees import Trees, log_odds
from gpumatch.names.comparison import FALLING, RISING, Comparison, load_model
from gpumatch.names.distinct import read_normalized
from gpumatch.names.neighbours import Candidates
from gpumatch.names.word_counts import RegisterWords
from gpumatch_kernels.names.figures import FIGURES
from gpumatch_kernels.primitives import Array

LEARNER = Learner(trees=100, depth=5, rising=RISING, falling=FALLING, learning_rate=0.1)
PRIOR = (1.0, 0.0, 0.0)
"""Before any labels: the weights of the shipped model and of the new trees, and the bias."""


def train(
    left: pa.Table, right: pa.Table, labels: Array, words: RegisterWords, precision: float | None
) -> tuple[Trees, Evaluation]:
    """Return a model of the pairs in two tables of names, and how it does on pairs that were held out in turn.

    New trees are mixed with the shipped ones as far as that helps, so that a few labels do no harm. With a `precision`,
    the odds are shifted so that the threshold which reaches it lies at 0.5.
    """
    folds, shipped, comparison = training.folds_of(labels), load_model(), _compared(left, right, words)
    pairs = comparison.pairs
    turned = replace(comparison, pairs=pairs._replace(left=pairs.right, right=pairs.left))
    given, both_ways = _examples(comparison, labels), [_examples(way, labels) for way in (comparison, turned)]
    own = np.empty(len(labels))
    for held in folds:
        trees = LEARNER.fit(Examples.unite([way.where(~held) for way in both_ways]))
        own[held] = log_odds(trees.predict(given.where(held).figures))
    before = shipped.predict(given.figures)
    terms = sparse.csr_array(np.column_stack([log_odds(before), own, np.ones(len(own))]))
    after = np.where(comparison.is_equal, 1, training.held_out_probabilities(terms, labels, PRIOR))
    shift = 0 if precision is None else -logit(training.threshold_for(after, labels, precision))
    *shares, bias = training.calibrate(terms, labels, PRIOR)
    model = training.mixed([shipped, LEARNER.fit(Examples.unite(both_ways))], np.array(shares), bias + shift)
    models = {"trained": expit(log_odds(after) + shift), "shipped": np.where(comparison.is_equal, 1, before)}
    return model, Evaluation(labels, models)


def _compared(left: pa.Table, right: pa.Table, words: RegisterWords) -> Comparison:
    """Return the comparison of each left row with the right row beside it."""
    rows, parts = np.arange(len(left)), (read_normalized(table, 0, CPU) for table in (left, right))
    queries, found = (replace(part.names.take(part.rows.name), row=rows) for part in parts)
    return Comparison.of(queries, found, Candidates(rows, rows, rows, device=CPU), words, is_mutual=False)


def _examples(comparison: Comparison, labels: Array) -> Examples:
    matrix, _ = comparison.evidence()
    return Examples(dict(zip(FIGURES, matrix.T, strict=True)), labels, np.ones(len(labels)))
