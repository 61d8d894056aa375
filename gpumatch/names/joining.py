"""Each row's one best match in a register, or none, with a probability.

A name's candidates are its neighbours in the register. A rough likeness drops most of them, boosted trees give each of
the others a chance, and the best one's odds are weighed against those of its rivals and of no match.
"""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import count_values, offsets_of, take_or
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.compute.records import Columns
from gpumatch.compute.string_index import hash_strings
from gpumatch.compute.trees import Trees
from gpumatch.names.comparison import Comparison, load_model
from gpumatch.names.distinct import DistinctNames, NamePartition, read_names, read_normalized
from gpumatch.names.neighbours import Candidates
from gpumatch.names.numbered import Numbered
from gpumatch.names.register import Register
from gpumatch.names.spellings import Spellings
from gpumatch.names.word_counts import RegisterWords
from gpumatch.search.nearest import check_threshold
from gpumatch_kernels.names.neighbours import CLOSEST, Window
from gpumatch_kernels.names.pairs import choose_best
from gpumatch_kernels.primitives import Array

SMALL_REGISTER = 50_000
"""Up to so many names, a wider search costs little."""
MARGIN = CLOSEST * 4 // 10
"""A candidate that is this much less close than another is hardly ever the match."""


@dataclass(frozen=True)
class Decider:
    """A model, and the least probability that counts as a match."""

    model: Trees
    threshold: float
    is_shipped: bool

    @staticmethod
    def of(model: str | os.PathLike[str] | None, threshold: float) -> "Decider":
        """Return a decider with the model in a file, or else with the shipped one."""
        check_threshold(threshold)
        return Decider(load_model(model), threshold, model is None)


@dataclass(frozen=True, eq=False)
class BestMatches(Columns):
    row: Array
    """The first row of the register with the matching name, or -1."""
    probability: Array


def window_for(register_size: int) -> Window:
    """Return how many candidates a query gets."""
    reach, k = (16, 48) if register_size <= SMALL_REGISTER else (10, 12)
    return Window(reach, k, CLOSEST // 4, skips_itself=0)


def register_of(runner: Runner, tables: Numbered[pa.Table]) -> Register:
    """Return the register of some tables of names."""
    return Register(runner, read_names(runner, Spellings.of(runner, tables).tables, read_normalized))


def join_names(runner: Runner, left: Numbered[pa.Table], register: Register, decider: Decider) -> Parts[BestMatches]:
    """Return the best match of each row in some tables of names. It depends on no other left row."""
    answers: list[Any] = []
    for tables in left.rounds(runner.threads):
        parts = runner.map(read_normalized, tables.parts, tables.first_rows, runner.device)
        queries = tables.holding(runner.map(NamePartition.queries, parts))
        candidates = register.neighbours(queries, window_for(register.words.size))
        candidates = runner.map(Candidates.near_the_closest, candidates, MARGIN)
        found = register.names_in(candidates)
        answers += runner.map(best_matches, parts, found, candidates, register.words, decider).handles
    return Parts(answers)


def best_matches(
    part: NamePartition, found: DistinctNames, pairs: Candidates, words: RegisterWords, decider: Decider
) -> BestMatches:
    """Return the best match of each row of a partition, given its names' candidates."""
    queries, device, xp = part.names, part.names.device, part.names.device.xp
    comparison = Comparison.of(queries, found, pairs, words, is_mutual=False)
    comparison = comparison.take(comparison.promising())
    left, right = comparison.pairs.left, comparison.pairs.right - len(queries)
    chances, _ = comparison.judge(decider.model)
    identities = (hash_strings(found.normal.words) ^ found.normal.form)[right]
    best, probabilities = xp.empty(len(queries), np.int64), xp.empty(len(queries), np.float64)
    offsets = offsets_of(count_values(left, len(queries)))
    device.launch(choose_best, len(queries), offsets, chances, identities, best, probabilities, grain=1 << 14)
    probabilities = rounded(probabilities)
    is_match = (take_or(chances, best, 0) > 0) & (probabilities >= decider.threshold)
    rows = np.where(is_match, take_or(found.input_row[right], best, -1), -1)
    return BestMatches(rows[part.rows.name], probabilities[part.rows.name], device=device)


def rounded(probabilities: Array) -> Array:
    """Return probabilities to the four places that they are written with."""
    in_places: Array = np.rint(probabilities * 10_000) / 10_000
    return in_places
