"""Fit the model that `match`, `join` and `dedupe` ship with, on AutoFuzzyJoin's tasks and on retyped names.

    python -m scripts.train_names DATA/names

DATA/names holds autofj.queries.parquet, autofj.reference.parquet and gleif.parquet.
"""

import argparse
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn._loss import HalfBinomialLoss
from sklearn.ensemble import HistGradientBoostingClassifier

from gpumatch.compute.trees import Trees
from gpumatch.names.comparison import FALLING, RISING, SHIPPED_MODEL
from gpumatch_kernels.names.figures import FIGURES
from gpumatch_kernels.primitives import Array
from scripts.name_tasks import Task, autofj_tasks, legal_names, local_names, retyped_task, with_numbered_rivals

QUERIES_PER_TASK = 300
ORDER_WEIGHT = 3
REGISTER_SIZES = np.array([10, 100, 20_000, 140_000])
"""A task's size is rounded to the nearest of these, or the trees would know each task by it."""
TREES = {"max_iter": 200, "max_depth": 5, "learning_rate": 0.11, "l2_regularization": 100, "max_features": 0.15}


class ChoiceLoss(HalfBinomialLoss):  # type: ignore[misc]
    """The log loss of `join`'s choice among a query's candidates and no match, whose odds are 1.

    Where a query has a match, the loss of the choice among its candidates alone is added, so that their order is learnt
    even when none of them is likely.
    """

    def __init__(self, queries: Array) -> None:
        super().__init__()
        self.queries = queries

    def gradient_hessian(
        self, y_true: Array, raw_prediction: Array, gradient_out: Array, hessian_out: Array, **_: Any
    ) -> None:
        odds = np.exp(raw_prediction.ravel())
        total, weight = (np.bincount(self.queries, values)[self.queries] for values in (odds, ORDER_WEIGHT * y_true))
        chance, share = odds / (1 + total), odds / total
        gradient_out[:] = chance - y_true + weight * (share - y_true)
        hessian_out[:] = chance * (1 - chance) + weight * share * (1 - share) + 1e-4


def fit(tasks: Sequence[Task]) -> Trees:
    """Return a model of some tasks, in which half of the queries should have no match."""
    parts = []
    for number, evidence in enumerate(task.evidence for task in tasks):
        unsettled = np.setdiff1d(evidence.queries, evidence.queries[evidence.is_equal])
        taught = np.isin(evidence.queries, np.random.default_rng(number).permutation(unsettled)[:QUERIES_PER_TASK])
        parts.append((evidence.matrix[taught], evidence.is_right[taught], (number << 32) + evidence.queries[taught]))
    matrix, labels, queries = map(np.concatenate, zip(*parts, strict=True))
    sizes = matrix[:, FIGURES.index("register_size")]
    sizes[:] = REGISTER_SIZES[np.abs(sizes[:, None] - REGISTER_SIZES).argmin(axis=1)]
    loss = ChoiceLoss(np.unique(queries, return_inverse=True)[1])
    directions = [name.endswith(RISING) - name.endswith(FALLING) for name in FIGURES]
    model = HistGradientBoostingClassifier(
        loss, max_bins=63, early_stopping=False, random_state=0, monotonic_cst=directions, **TREES
    )
    return Trees.from_sklearn(model.fit(matrix, labels), list(FIGURES))


def halved(tasks: Sequence[Task]) -> list[Task]:
    """Return each task twice, without one half of its answers and without the other."""
    return [task.without_answers(parity) for task in tasks for parity in (0, 1)]


def retyped_tasks(names: Sequence[str]) -> list[Task]:
    """Return tasks of every size, since word counts say little in a small one. Half of the names are left out."""
    rng, seen = random.Random(0), names[: len(names) // 2]
    sizes = [2] * 100 + [10] * 40 + [100] * 8 + [3000] * 5 + [30_000] * 4 + [150_000] * 3
    tasks = [retyped_task(seen, size, min(size // 2 + 1, 300), rng) for size in sizes]
    tasks += [retyped_task(local_names(size, rng), size, 300, rng) for size in [300] * 2 + [3000] * 3 + [20_000] * 4]
    return halved([with_numbered_rivals(task, rng) for task in tasks])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=SHIPPED_MODEL)
    options = parser.parse_args()
    fit(halved(autofj_tasks(options.names)) + retyped_tasks(legal_names(options.names))).save(options.output)
