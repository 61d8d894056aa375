"""The probability that two records are one place."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from gpumatch.engine.partitions import Parts, Runner
from gpumatch.engine.threads import in_threads
from gpumatch.engine.trees import Trees
from gpumatch.errors import InputError
from gpumatch.places.matching.census import Census
from gpumatch.places.matching.evidence import FIELDS, about
from gpumatch.places.matching.seats import by_partition, rows_of
from gpumatch.places.matching.vocabulary import DATA
from gpumatch_kernels.primitives import Array

SHIPPED_MODEL = DATA / "same_place.json"
PAIRS_AT_ONCE = 1 << 13
PAIRS_PER_ROUND = 1 << 21
"""How many pairs have a record in transit between partitions at one time."""

Model = Trees | str | Path | None


def load_model(model: Model = None) -> Trees:
    """The model in a file, or the shipped one."""
    if isinstance(model, Trees):
        return model
    if model is None:
        return _shipped()
    try:
        trees = Trees.load(Path(model))
    except OSError as error:
        raise InputError(f"cannot read {model}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        trees = None
    if trees is None or not set(trees.names) <= set(_shipped().names):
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
    census: Census

    def rows(self, left: pa.Table, right: pa.Table) -> Array:
        """Of the records in the same row of two tables."""

        def score(start: int) -> Array:
            batches = (side.slice(start, PAIRS_AT_ONCE) for side in (left, right))
            return self.model.predict(about(*batches, self.census))

        return np.concatenate([np.empty(0), *in_threads(score, range(0, len(left), PAIRS_AT_ONCE))])

    def seats(self, runner: Runner, records: Parts[pa.Table], pairs: Parts[pa.Table]) -> Iterator[Parts[pa.Table]]:
        """Add `probability` to pairs that are in the partitions of their left seats. They come in rounds."""
        rounds = runner.count_rows(pairs) // PAIRS_PER_ROUND + 1
        for turn in range(rounds):
            packed = runner.map(_pack, records, pairs, turn, rounds)
            yield runner.map(self._unpack, records, runner.shuffle(packed, by_partition("right"), len(records)))

    def _unpack(self, records: pa.Table, packed: pa.Table) -> pa.Table:
        right = records.select(FIELDS).take(rows_of(packed["right"].to_numpy()))
        return packed.drop_columns(FIELDS).append_column("probability", [self.rows(packed, right).astype(np.float32)])


def _pack(records: pa.Table, pairs: pa.Table, turn: int, rounds: int) -> pa.Table:
    pairs = pairs.take(np.arange(turn, len(pairs), rounds))
    left = records.select(FIELDS).take(rows_of(pairs["left"].to_numpy()))
    return pa.table([*pairs.columns, *left.columns], [*pairs.column_names, *FIELDS])
