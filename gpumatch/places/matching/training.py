"""Fitting the pair classifier. Only this needs scikit-learn."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, minimize
from scipy.special import expit, logit

from gpumatch.compute.trees import Trees
from gpumatch.errors import InputError, needing_extra
from gpumatch.places.matching.evidence import Figures, about
from gpumatch.places.matching.pairs import GivenPairs, odds_and_losses
from gpumatch.places.matching.phonetics import PHONETIC_KEYS
from gpumatch.places.matching.scoring import PAIRS_AT_ONCE, are_suspect, log_odds
from gpumatch.places.matching.taught import CLUES, TaughtTrees, word_clues
from gpumatch_kernels.primitives import Array

TREES, DEPTH = 240, 5
FOLDS = 5
FEWEST = 10
"""Of matches, and of pairs that are not."""
RISING = (
    *("_share", "shared", "_word", "overlap", "nearness", "branches", "balance"),
    *("house", "street", "street_start", "numbers", "city", "phone", "domain", "postcode", "unit"),
    *PHONETIC_KEYS,
)
"""More of a figure whose name ends so never makes a match less likely. This carries a model to unseen countries."""
FALLING = ("left_over", "conflicts")
PRIOR = (1.0, 0.0, 1.0, 0.0)
"""Before any labels: the weights of the base model, the new trees and the loss to a rival, and the bias."""


@dataclass(frozen=True)
class Examples:
    figures: Figures
    labels: Array
    weights: Array

    @staticmethod
    def of(given: GivenPairs, labels: Array, weight: float = 1, phonetic: Sequence[str] = ()) -> "Examples":
        batches = np.array_split(given.rows, len(labels) // PAIRS_AT_ONCE + 1, axis=1)
        figures = [about(given.records, left, right, given.word_counts, phonetic) for left, right in batches]
        return Examples(_stack(figures), labels, np.full(len(labels), float(weight)))

    @staticmethod
    def unite(parts: Sequence["Examples"]) -> "Examples":
        labels, weights = (
            np.concatenate(column) for column in zip(*((p.labels, p.weights) for p in parts), strict=True)
        )
        return Examples(_stack([part.figures for part in parts]), labels, weights)

    def where(self, chosen: Array) -> "Examples":
        figures = {name: values[chosen] for name, values in self.figures.items()}
        return Examples(figures, self.labels[chosen], self.weights[chosen])

    def matrix(self) -> Array:
        return np.column_stack(list(self.figures.values()))


def _stack(parts: Sequence[Figures]) -> Figures:
    return {name: np.concatenate([part[name] for part in parts], dtype=np.float32) for name in parts[0]}


def fit(examples: Examples) -> Trees:
    with needing_extra("train", "training"):
        from sklearn.ensemble import HistGradientBoostingClassifier
    names = list(examples.figures)
    model = HistGradientBoostingClassifier(
        max_iter=TREES, learning_rate=0.07, max_depth=DEPTH, l2_regularization=10, max_features=0.25,
        monotonic_cst=[name.endswith(RISING) - name.endswith(FALLING) for name in names],
        early_stopping=False, random_state=0,
    )  # fmt: skip
    return Trees.from_sklearn(model.fit(examples.matrix(), examples.labels, examples.weights), names)


@dataclass(frozen=True)
class Trained:
    """The figures are from pairs that were held out in turn."""

    model: Trees
    threshold: float
    precision: float
    recall: float


def train(
    given: GivenPairs, labels: Array, base: Trees, precision: float | None = None, phonetic: Sequence[str] = ()
) -> Trained:
    """Trees and words learnt from the labels, mixed with `base` as far as that helps, so that a few labels do no harm.

    With a `precision`, the odds are shifted so that the threshold which reaches it lies at .5.
    """
    if min(labels.sum(), (~labels).sum()) < FEWEST:
        raise InputError(f"Training needs at least {FEWEST} pairs that match and {FEWEST} that do not")
    examples = Examples.of(given, labels, phonetic=phonetic)
    folds = np.empty(len(labels), np.int64)
    folds[np.argsort(labels, kind="stable")] = np.arange(len(labels)) % FOLDS
    own = np.empty(len(labels))
    for fold in range(FOLDS):
        own[folds == fold] = log_odds(fit(examples.where(folds != fold)).predict(examples.where(folds == fold).figures))
    base_odds, (_, losses) = log_odds(base.predict(examples.figures)), odds_and_losses(given, base)
    pairs, clues, amounts = word_clues(given.records, given.rows, given.word_counts)
    seen, columns = np.unique(clues, return_inverse=True)
    words = sparse.csr_array((amounts, (pairs, columns)), (len(labels), len(seen)))
    terms = sparse.hstack([np.column_stack([base_odds, own, -losses, np.ones(len(own))]), words], format="csr")
    probabilities = np.empty(len(labels))
    for held in (folds == fold for fold in range(FOLDS)):
        probabilities[held] = expit(terms[held] @ _calibrate(terms[~held], labels[~held]))
    probabilities[are_suspect(examples.figures)] = expit(-20)  # no model can match these
    threshold = 0.5 if precision is None else threshold_for(probabilities, labels, precision)
    found = labels[probabilities >= threshold]
    shares, (rival_weight, bias), seen_odds = np.split(_calibrate(terms, labels), [2, len(PRIOR)])
    trees, clue_odds = _mixed([base, fit(examples)], shares, bias - logit(threshold)), np.zeros(CLUES)
    clue_odds[seen] = seen_odds.round(4)
    model = TaughtTrees(**vars(trees), clue_odds=clue_odds, rival_weight=float(rival_weight))
    return Trained(model, threshold, found.sum() / max(len(found), 1), found.sum() / labels.sum())


def threshold_for(probabilities: Array, labels: Array, precision: float) -> float:
    """The threshold with the most recall at this precision or better."""
    values, groups = np.unique(-probabilities, return_inverse=True)
    right = np.cumsum(np.bincount(groups, labels))
    precisions = right / np.cumsum(np.bincount(groups))
    if not (precisions >= precision).any():
        raise InputError(f"No threshold reaches a precision of {precision}; the best is {precisions.max():.3f}")
    last = np.argmax(np.where(precisions >= precision, right, -1))
    return float(-np.append(values, 0)[last : last + 2].mean())


def _calibrate(terms: sparse.csr_array, labels: Array) -> Array:
    """A logistic regression that leans towards `PRIOR`, and towards no effect for the words that follow it."""
    prior, signs = np.pad(PRIOR, (0, terms.shape[1] - len(PRIOR))), 2 * labels - 1

    def loss_and_slope(mix: Array) -> tuple[float, Array]:
        errors, drift = -signs * (terms @ mix), mix - prior
        return np.logaddexp(0, errors).sum() + (drift**2).sum() / 2, drift - terms.T @ (signs * expit(errors))

    lowest = np.where(np.arange(len(prior)) < len(PRIOR) - 1, 0, -np.inf)  # no model gets a negative weight
    mix: Array = minimize(loss_and_slope, prior, jac=True, bounds=Bounds(lowest, np.inf)).x
    return mix


def _mixed(models: list[Trees], shares: Array, shift: float) -> Trees:
    """One model whose log-odds are a weighted sum of some others'."""
    names = list(dict.fromkeys(name for model in models for name in model.names))
    return Trees(
        names=names,
        bias=float(shares @ [model.bias for model in models] + shift),
        features=np.concatenate([np.array([*map(names.index, model.names)])[model.features] for model in models]),
        splits=np.concatenate([model.splits for model in models]),
        leaves=np.concatenate([m.leaves * np.float32(share) for m, share in zip(models, shares, strict=True)]),
    )
