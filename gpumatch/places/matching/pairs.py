"""Scoring the pairs that a user names."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import best_in_group, take_or
from gpumatch.compute.arrow import with_columns
from gpumatch.compute.columns import as_names
from gpumatch.compute.partitions import Runner
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.trees import Trees, log_odds
from gpumatch.errors import InputError
from gpumatch.places.matching.candidates import propose
from gpumatch.places.matching.columns import ends_of
from gpumatch.places.matching.counts import CorpusCounts
from gpumatch.places.matching.normalizer import normalize
from gpumatch.places.matching.scoring import Model, Scorer, chance, load_model
from gpumatch.places.matching.taught import TaughtTrees
from gpumatch.places.sources import MATCHED_FIELDS, check_fields, columns_for, with_stand_ins
from gpumatch.places.tables import as_table, positions_in
from gpumatch_kernels.primitives import Array

RIVAL_PULL, TWIN_PULL = 0.75, 0.25
"""The share of a rival's lead in log-odds that a pair loses; less if the rival is a copy of the record it beats."""


def score_pairs(records: Any, pairs: Any, model: Model = None) -> Array:
    """Return the probability that each pair of `left_id` and `right_id` is one place. .5 or more means a match.

    As in `link`, a pair is marked down if one of its records has a better match in the other's source.
    """
    trees = load_model(model)
    odds, losses = odds_and_losses(GivenPairs.of(records, pairs), trees)
    return chance(odds - losses * (trees.rival_weight if isinstance(trees, TaughtTrees) else 1))


def odds_and_losses(given: "GivenPairs", model: Trees) -> tuple[Array, Array]:
    """Return each pair's own log-odds, and what it loses of them to a rival."""
    scorer = Scorer(model, given.counts)

    def odds_of(left: Array, right: Array) -> Array:
        return log_odds(scorer.pairs(given.records, left, right))

    odds, ends = odds_of(*given.rows), given.rows.ravel()
    candidates = ends_of(propose(Runner(), given.records, distinct_sources=False, chosen=np.unique(ends)))
    others = given.rows[::-1].ravel()
    rivals, rival_odds = _rivals(ends, others, given.records["source"].to_numpy(), candidates, odds_of(*candidates))
    losses = np.maximum(rival_odds - np.tile(odds, 2), 0)
    beaten = np.flatnonzero(losses)
    losses[beaten] *= RIVAL_PULL - (RIVAL_PULL - TWIN_PULL) * chance(odds_of(others[beaten], rivals[beaten]))
    return odds, losses.reshape(2, -1).max(axis=0)


def _rivals(rows: Array, others: Array, sources: Array, candidates: Array, odds: Array) -> tuple[Array, Array]:
    """Return each row's best candidate in its other's source, and their log-odds, or minus infinity for none."""
    rivals, odds = candidates[::-1].ravel(), np.tile(odds, 2)
    keys, asked = candidates.ravel() << 32 | sources[rivals], rows << 32 | sources[others]
    best = best_in_group(keys, -odds, rivals)
    at = positions_in(asked, keys[best])
    found = take_or(rivals[best], at, -1)
    return found, np.where(found == others, -np.inf, take_or(odds[best], at, -np.inf))


@dataclass(frozen=True)
class GivenPairs:
    records: pa.Table
    """The normalized records. A record's number is its row."""
    rows: Array
    """A row of left records and one of right."""

    @staticmethod
    def of(records: Any, pairs: Any) -> "GivenPairs":
        records = known_columns(with_stand_ins(as_table(records)), ("id", "source", *MATCHED_FIELDS))
        pairs = known_columns(as_table(pairs), ("left_id", "right_id"))
        for what, table, needed in (("records", records, ("id", "name")), ("pairs", pairs, ("left_id", "right_id"))):
            if absent := [name for name in needed if name not in table.column_names]:
                raise InputError(f"The {what} have no column {absent[0]!r}")
        check_fields(records, "the records")
        ids = as_names(records["id"])
        index = StringIndex(ids)
        if len(repeated := ids.filter(index.find(ids) != np.arange(len(ids)))):
            raise InputError(f"The id {repeated[0].as_py()!r} is repeated; ids must be unique across sources")
        asked = pa.concat_arrays([as_names(pairs["left_id"]), as_names(pairs["right_id"])])
        rows = index.find(asked)
        if len(unknown := asked.filter(rows < 0)):
            raise InputError(f"A pair names the id {unknown[0].as_py()!r}, which no record has")
        return GivenPairs(normalize(numbered(records)), rows.reshape(2, -1))

    @cached_property
    def counts(self) -> CorpusCounts:
        return CorpusCounts.take(self.records)


def numbered(records: pa.Table) -> pa.Table:
    """Return the records with `record` and `source` as the integers that `normalize` takes."""
    sources = records["source"] if "source" in records.column_names else pa.nulls(len(records))
    return with_columns(
        records, record=np.arange(len(records)), source=as_names(sources).fill_null("").dictionary_encode().indices
    )


def known_columns(table: pa.Table, names: Iterable[str]) -> pa.Table:
    return pa.table({name: table[column] for name, column in columns_for(names, table.column_names).items()})
