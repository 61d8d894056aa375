"""Fit the model that re-ranks `match`, on AutoFuzzyJoin's tasks and on retyped legal names.

    python -m scripts.train_reranker DATA/names

DATA/names holds autofj.queries.parquet, autofj.reference.parquet and gleif.parquet.
"""

import argparse
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn._loss import HalfBinomialLoss
from sklearn.ensemble import HistGradientBoostingClassifier

from gpumatch.compute.trees import Trees
from gpumatch.names.rerank.scores import SHIPPED_MODEL, lowest_scores
from gpumatch_kernels.primitives import Array
from scripts.name_tasks import Task, autofj_tasks, legal_names, retyped_task, with_numbered_rivals

QUERIES_PER_TASK = 400
SHARPNESS = 12
"""Turns differences between a query's scores into log odds."""
KEEP_CLOSE = 0.05
"""How much it matters, beside the order, that close pairs which are not the answer keep their cosine."""
TREES = {"max_iter": 100, "max_depth": 5, "learning_rate": 0.15, "l2_regularization": 10, "max_features": 0.3}


class RankingLoss(HalfBinomialLoss):  # type: ignore[misc]
    """Softmax over each query's adjusted scores, with a pull towards leaving the cosine as it is."""

    def __init__(self, queries: Array, cosines: Array, pulls: Array) -> None:
        super().__init__()
        self.queries, self.cosines, self.pulls = queries, cosines, pulls

    def fit_intercept_only(self, *_: Any, **__: Any) -> Array:
        return np.zeros(1)

    def gradient_hessian(
        self, y_true: Array, raw_prediction: Array, gradient_out: Array, hessian_out: Array, **_: Any
    ) -> None:
        trust, lowest = expit(raw_prediction.ravel()), lowest_scores(self.cosines)
        reach = SHARPNESS * (self.cosines - lowest)
        odds = np.exp(SHARPNESS * lowest + reach * trust)
        chance = odds / np.bincount(self.queries, odds)[self.queries]
        slope = reach * trust * (1 - trust)
        gradient_out[:] = (chance - y_true) * slope + self.pulls * (trust - 1)
        hessian_out[:] = chance * (1 - chance) * slope**2 + self.pulls * trust * (1 - trust) + 1e-3


def fit(tasks: Sequence[Task]) -> Trees:
    names, parts = list(tasks[0].evidence), []
    for number, task in enumerate(tasks):
        queries, is_right = task.unequal.queries, task.answers[task.unequal.queries] == task.unequal.rows
        taught = np.isin(queries, np.random.default_rng(number).permutation(queries[is_right])[:QUERIES_PER_TASK])
        columns = np.array([task.evidence[name][taught] for name in names], np.float32).T
        pulls = np.where(is_right, task.keep_right, KEEP_CLOSE * task.unequal.scores**4)
        parts.append((columns, is_right[taught], (number << 32) + queries[taught], pulls[taught]))
    columns, labels, queries, pulls = map(np.concatenate, zip(*parts, strict=True))
    loss = RankingLoss(np.unique(queries, return_inverse=True)[1], columns[:, names.index("cosine")], pulls)
    model = HistGradientBoostingClassifier(loss, max_bins=63, early_stopping=False, random_state=0, **TREES)
    return Trees.from_sklearn(model.fit(columns, labels), names)


def retyped_tasks(names: Sequence[str]) -> list[Task]:
    """Small references too, where word counts say little. The second half of the names is kept for measuring."""
    rng, sizes = random.Random(0), [1] * 400 + [3] * 150 + [10] * 60 + [100] * 10 + [3000] * 8 + [30_000] * 3
    seen = names[: len(names) // 2]
    tasks = (with_numbered_rivals(retyped_task(seen, size, min(size // 2 + 1, 200), rng), rng) for size in sizes)
    return [task for task in tasks if len(task.unequal.rows)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=SHIPPED_MODEL)
    options = parser.parse_args()
    fit(autofj_tasks(options.names) + retyped_tasks(legal_names(options.names))).save(options.output)
