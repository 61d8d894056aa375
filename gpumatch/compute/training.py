"""Fitting a classifier of pairs to labels, for places and for names. Only `fit` needs scikit-learn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, minimize
from scipy.special import expit

from gpumatch.compute.trees import Trees, log_odds
from gpumatch.errors import InputError, needing_extra
from gpumatch_kernels.primitives import Array

FOLDS = 5
FEWEST = 10
"""The least number of matches, and of pairs that are not, to train on."""


@dataclass(frozen=True)
class Examples:
    """Labelled pairs, with a column for each figure that the classifier is told."""

    figures: Mapping[str, Array]
    labels: Array
    weights: Array

    @staticmethod
    def unite(parts: Sequence["Examples"]) -> "Examples":
        names = parts[0].figures
        figures = {name: np.concatenate([part.figures[name] for part in parts], dtype=np.float32) for name in names}
        labels, weights = [part.labels for part in parts], [part.weights for part in parts]
        return Examples(figures, np.concatenate(labels), np.concatenate(weights))

    def where(self, chosen: Array) -> "Examples":
        figures = {name: values[chosen] for name, values in self.figures.items()}
        return Examples(figures, self.labels[chosen], self.weights[chosen])

    def matrix(self) -> Array:
        return np.column_stack(list(self.figures.values()))


@dataclass(frozen=True)
class Learner:
    """How boosted trees are fitted."""

    trees: int
    depth: int
    rising: tuple[str, ...] = ()
    """More of a figure whose name ends in one of these never makes a match less likely."""
    falling: tuple[str, ...] = ()
    """More of a figure whose name ends in one of these never makes a match more likely."""
    learning_rate: float = 0.07

    def fit(self, examples: Examples) -> Trees:
        with needing_extra("train", "training"):
            from sklearn.ensemble import HistGradientBoostingClassifier
        names = list(examples.figures)
        model = HistGradientBoostingClassifier(
            max_iter=self.trees,
            learning_rate=self.learning_rate,
            max_depth=self.depth,
            l2_regularization=10,
            max_features=0.25,
            monotonic_cst=[name.endswith(self.rising) - name.endswith(self.falling) for name in names],
            early_stopping=False,
            random_state=0,
        )
        return Trees.from_sklearn(model.fit(examples.matrix(), examples.labels, examples.weights), names)

    def held_out_odds(self, examples: Examples) -> Array:
        """Return each example's log-odds from trees that were fitted on the other folds."""
        odds = np.empty(len(examples.labels))
        for held in folds_of(examples.labels):
            odds[held] = log_odds(self.fit(examples.where(~held)).predict(examples.where(held).figures))
        return odds


def folds_of(labels: Array) -> list[Array]:
    """Return a mask for each fold. Every fold gets its share of the matches, and too few labels are refused."""
    if min(labels.sum(), (~labels).sum()) < FEWEST:
        raise InputError(f"Training needs at least {FEWEST} pairs that match and {FEWEST} that do not")
    folds = np.empty(len(labels), np.int64)
    folds[np.argsort(labels, kind="stable")] = np.arange(len(labels)) % FOLDS
    return [folds == fold for fold in range(FOLDS)]


def calibrate(terms: sparse.csr_array, labels: Array, prior: Sequence[float]) -> Array:
    """Return the weights of a logistic regression on some terms, which lean towards `prior` and past its end towards 0.

    The prior's last term is the bias. Those before it are models' log-odds, which get no negative weight.
    """
    centre, signs = np.pad(prior, (0, terms.shape[1] - len(prior))), 2 * labels - 1

    def loss_and_slope(weights: Array) -> tuple[float, Array]:
        errors, drift = -signs * (terms @ weights), weights - centre
        return np.logaddexp(0, errors).sum() + (drift**2).sum() / 2, drift - terms.T @ (signs * expit(errors))

    lowest = np.where(np.arange(len(centre)) < len(prior) - 1, 0, -np.inf)
    weights: Array = minimize(loss_and_slope, centre, jac=True, bounds=Bounds(lowest, np.inf)).x
    return weights


def held_out_probabilities(terms: sparse.csr_array, labels: Array, prior: Sequence[float]) -> Array:
    """Return each pair's probability from a `calibrate` on the other folds."""
    probabilities = np.empty(len(labels))
    for held in folds_of(labels):
        probabilities[held] = expit(terms[held] @ calibrate(terms[~held], labels[~held], prior))
    return probabilities


def threshold_for(probabilities: Array, labels: Array, precision: float) -> float:
    """Return the threshold with the most recall at this precision or better."""
    values, groups = np.unique(-probabilities, return_inverse=True)
    right = np.cumsum(np.bincount(groups, labels))
    precisions = right / np.cumsum(np.bincount(groups))
    if not (precisions >= precision).any():
        raise InputError(f"No threshold reaches a precision of {precision}; the best is {precisions.max():.3f}")
    last = np.argmax(np.where(precisions >= precision, right, -1))
    return float(-np.append(values, 0)[last : last + 2].mean())


def mixed(models: Sequence[Trees], shares: Array, shift: float) -> Trees:
    """Return one model whose log-odds are a weighted sum of some others', which have trees of one depth."""
    names = list(dict.fromkeys(name for model in models for name in model.names))
    return Trees(
        names=names,
        bias=float(shares @ [model.bias for model in models] + shift),
        features=np.concatenate([np.array([*map(names.index, model.names)])[model.features] for model in models]),
        splits=np.concatenate([model.splits for model in models]),
        leaves=np.concatenate([model.leaves * np.float32(share) for model, share in zip(models, shares, strict=True)]),
    )
