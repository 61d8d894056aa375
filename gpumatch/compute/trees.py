"""A boosted-tree classifier, kept as JSON and run by a kernel. Only fitting one needs scikit-learn."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from gpumatch.compute.device import CPU, Device
from gpumatch.errors import InputError
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.trees import DEEPEST, MOST_FEATURES, TreeBuffers, score_rows

FORMAT = 1
NEVER = 1e30
ROWS_IN_CACHE = 2000
_ARRAYS = ("features", "splits", "leaves")


@dataclass(frozen=True)
class Trees:
    """Each tree is a full heap: node 1 is the root, and node n leads to 2n or, above its split, to 2n + 1."""

    names: list[str]
    bias: float
    features: Array
    splits: Array
    leaves: Array

    def __post_init__(self) -> None:
        """Refuse trees of the wrong shape, since the kernel trusts them and a model file can be anyone's."""
        width = self.leaves.shape[-1]
        is_shaped = self.features.shape == self.splits.shape == self.leaves.shape and width in 2 << np.arange(DEEPEST)
        if not (is_shaped and np.isin(self.features, range(len(self.names))).all()):
            raise InputError(f"a model must have full trees of at most {DEEPEST} levels over its named features")
        if len(self.names) > MOST_FEATURES:
            raise InputError(f"a model may have at most {MOST_FEATURES} features")

    def score(self, matrix: Array, device: Device = CPU) -> Array:
        """Return the probability of each row, with the same bits on every device.

        The matrix is float32, flat and on the device. Feature `f` of row `r` is at `r * len(names) + f`.
        """
        depth = self.leaves.shape[1].bit_length() - 1
        nodes = (part.ravel() for part in (self.features, self.splits, self.leaves))
        trees = device.take_from(CPU, TreeBuffers(depth, len(self.names), float(self.bias), *nodes))
        probabilities: Array = device.xp.empty(len(matrix) // len(self.names), np.float64)
        device.launch(score_rows, -(-len(probabilities) // device.lanes), trees, matrix, probabilities, grain=64)
        return probabilities

    def predict(self, evidence: Mapping[str, Array]) -> Array:
        """Return the probability of each row, from a column on the host for each of the model's features."""
        rows = len(evidence[self.names[0]])
        matrix = np.empty((rows, len(self.names)), np.float32)
        columns = [np.broadcast_to(evidence[name], rows) for name in self.names]
        for start in range(0, rows, ROWS_IN_CACHE):
            some = slice(start, start + ROWS_IN_CACHE)
            matrix[some] = np.array([column[some] for column in columns], np.float32).T
        return self.score(matrix.ravel())

    @staticmethod
    def load(path: Path) -> "Trees":
        return Trees._load(path, path.stat().st_mtime_ns)

    @staticmethod
    @lru_cache(8)
    def _load(path: Path, _modified: int) -> "Trees":
        saved = json.loads(path.read_text())
        if saved.get("format") != FORMAT:
            raise InputError(f"{path} is not a model of format {FORMAT}")
        arrays = (np.array(saved[part], np.int64 if part == "features" else np.float32) for part in _ARRAYS)
        return Trees(saved["names"], saved["bias"], *arrays)

    def save(self, path: Path) -> None:
        arrays = {part: [[float(f"{x:.7g}") for x in tree] for tree in getattr(self, part)] for part in _ARRAYS}
        arrays["features"] = self.features.tolist()
        saved = {"format": FORMAT, "names": self.names, "bias": self.bias, **arrays}
        path.write_text(json.dumps(saved, separators=(",", ":")) + "\n")

    @staticmethod
    def from_sklearn(model: Any, names: list[str]) -> "Trees":
        """Convert a fitted HistGradientBoostingClassifier with a `max_depth`, which saw no missing values."""
        width = 1 << model.max_depth
        features, splits, leaves = np.zeros((3, len(model._predictors), width))
        for tree, (predictor,) in enumerate(model._predictors):
            sources = np.zeros(2 * width, np.int64)
            for node in range(1, width):
                source = predictor.nodes[sources[node]]
                features[tree, node] = source["feature_idx"]
                splits[tree, node] = NEVER if source["is_leaf"] else source["num_threshold"]
                children = sources[node] if source["is_leaf"] else (source["left"], source["right"])
                sources[2 * node : 2 * node + 2] = children
            leaves[tree] = predictor.nodes["value"][sources[width:]]
        bias = float(model._baseline_prediction.item())
        return Trees(names, bias, features.astype(np.int64), splits.astype(np.float32), leaves.astype(np.float32))


def log_odds(probabilities: Array) -> Array:
    """Return each probability as log-odds, which stay finite for 0 and 1."""
    clipped = np.clip(probabilities, 1e-12, 1 - 1e-12)
    odds: Array = np.log(clipped / (1 - clipped))
    return odds
