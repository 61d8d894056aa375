"""The matcher from end to end: candidates, probabilities, places, and pairs for review.

Records stay in their partitions. Only the likely pairs, at 12 bytes each, come to one process to be clustered.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import best_in_group, offsets_of
from gpumatch.compute.partitions import Parts, Runner, concatenate
from gpumatch.compute.threads import in_threads
from gpumatch.places.matching.candidates import pairs_with, propose
from gpumatch.places.matching.clustering import ACCEPTED, MATCH, NodePairs, cluster
from gpumatch.places.matching.counts import CorpusCounts
from gpumatch.places.matching.evidence import FIELDS
from gpumatch.places.matching.indexes import higher_ends, indexes_of, lower_ends, pair_numbers
from gpumatch.places.matching.scoring import Model, Scorer, load_model
from gpumatch.places.tables import among, whole
from gpumatch_kernels.primitives import Array

COMPARED = ["record", "source", "first_code", "second_code", *FIELDS]
"""What is read of a normalized record."""
MOST_IN_ONE_PARTITION = 3_000_000
"""Up to this many records, threads over one partition are quicker than shuffles between several."""
DOUBTFUL = 0.25
SURE = 0.7
"""Pairs between these go to review, as do likelier ones that were kept apart."""

Rulings = Iterable[tuple[int, int]]


@dataclass(frozen=True)
class Linked:
    clusters: Parts[pa.Table]
    """Row for row with the records: `record`, `cluster` (its lowest record) and `score`."""
    review: Parts[pa.Table]
    """`left` and `right`, which are records, and `probability`."""


def link(
    runner: Runner,
    normalized: Parts[pa.Table],
    *,
    model: Model = None,
    distinct_sources: bool = False,
    accepted: Rulings = (),
    rejected: Rulings = (),
    corpus: Parts[pa.Table] | None = None,
) -> Linked:
    """Group the records into places. Where rulings conflict, a rejection wins.

    If the records are only part of a `corpus`, that says which words and addresses are common.
    """
    with runner.stage("candidates"):
        if runner.width_for(rows := runner.count_rows(normalized), None) == 1 and rows <= MOST_IN_ONE_PARTITION:
            normalized = Parts([_in_one_piece(runner.fetch(normalized))])
        pairs = propose(runner, normalized, distinct_sources)
    with runner.stage("score"):
        counts = CorpusCounts.take(runner, corpus or normalized, runner.gather(normalized) if corpus else None)
        scorer = Scorer(load_model(model), counts)
        likely = [runner.gather(runner.map(_likely, scored)) for scored in scorer.in_rounds(runner, normalized, pairs)]
        del pairs
    with runner.stage("cluster"):
        nodes = _Nodes.of(runner, normalized)
        links = nodes.links(concatenate(likely))
        del likely
        accepted_nodes, rejected_nodes = nodes.nodes_of(accepted), nodes.nodes_of(rejected)
        rulings = np.concatenate([accepted_nodes, rejected_nodes], axis=1)
        links = links.where(~among(pair_numbers(links.left, links.right), pair_numbers(*rulings)))

        def score(left: Array, right: Array) -> Array:
            return replace(scorer, keeps_apart=True).few_pairs(
                runner, normalized, nodes.indexes[left], nodes.indexes[right]
            )

        matches = links.where(links.probabilities >= MATCH).plus(accepted_nodes, ACCEPTED)
        sources = nodes.sources if distinct_sources else None
        groups, scores = cluster(len(nodes.records), matches, score, rejected_nodes, sources)
        review = _for_review(links, groups, rejected_nodes)
        return Linked(nodes.clusters(groups, scores), Parts([nodes.as_records(review)]))


def neighbours(runner: Runner, normalized: Parts[pa.Table], changed: Array, distinct_sources: bool = False) -> Array:
    """Return these records, and those that `link` would compare them with."""
    with runner.stage("neighbours"):
        return np.union1d(changed, pairs_with(runner, normalized, changed, distinct_sources))


def _in_one_piece(tables: list[pa.Table]) -> pa.Table:
    if len(tables) == 1:
        return tables[0].combine_chunks()
    rows = pa.concat_tables(tables)
    return pa.table([*in_threads(whole, rows.columns)], rows.column_names)


def _likely(scored: pa.Table) -> pa.Table:
    return scored.filter(scored["probability"].to_numpy() >= DOUBTFUL)


def _for_review(links: NodePairs, groups: Array, rejected: Array) -> NodePairs:
    """Return the likeliest pair between two places that nobody has ruled on, and weak pairs that hold one together."""
    left, right = groups[links.left], groups[links.right]
    best = np.zeros(len(groups), np.float32)
    for nodes in (links.left, links.right):
        np.maximum.at(best, nodes[left == right], links.probabilities[left == right])
    is_weak = (links.probabilities < SURE) & (links.probabilities == np.minimum(best[links.left], best[links.right]))
    apart = np.flatnonzero(left != right)
    between = pair_numbers(left[apart], right[apart])
    first = best_in_group(between, -links.probabilities[apart], pair_numbers(links.left[apart], links.right[apart]))
    first = first[~among(between[first], pair_numbers(*groups[rejected]))]
    review = links.where(np.concatenate([apart[first], np.flatnonzero(is_weak & (left == right))]))
    return review.where(np.argsort(pair_numbers(review.left, review.right)))


@dataclass(frozen=True)
class _Nodes:
    """All the records, lowest first. A record's place in that order is its node."""

    records: Array
    sources: Array
    indexes: Array
    starts: Array
    """Where each partition would start, were they laid end to end."""
    nodes: Array
    """The node of each row of the partitions, laid end to end."""

    @staticmethod
    def of(runner: Runner, normalized: Parts[pa.Table]) -> "_Nodes":
        tables = runner.fetch(runner.map(pa.Table.select, normalized, ["record", "source"]))
        records, sources = (column.to_numpy() for column in concatenate(tables).columns)
        indexes = np.concatenate(
            [indexes_of(np.arange(len(table)), at, len(tables)) for at, table in enumerate(tables)]
        )
        order, nodes = np.argsort(records), np.empty(len(records), np.int32)
        nodes[order] = np.arange(len(order))
        return _Nodes(records[order], sources[order], indexes[order], offsets_of(np.array([*map(len, tables)])), nodes)

    def links(self, scored: pa.Table) -> NodePairs:
        ends = (np.divmod(indexes, len(self.starts) - 1) for indexes in (lower_ends(scored), higher_ends(scored)))
        left, right = (self.nodes[self.starts[partitions] + rows] for rows, partitions in ends)
        return NodePairs(np.minimum(left, right), np.maximum(left, right), scored["probability"].to_numpy())

    def nodes_of(self, rulings: Rulings) -> Array:
        """Return a row of left nodes and one of right, without the pairs that name an absent record."""
        pairs = np.array(list(rulings), np.int64).reshape(-1, 2).T
        nodes = np.searchsorted(self.records, pairs)
        is_present = np.searchsorted(self.records, pairs, "right") > nodes
        return nodes[:, is_present.all(axis=0) & (pairs[0] != pairs[1])]

    def clusters(self, groups: Array, scores: Array) -> Parts[pa.Table]:
        return Parts(
            [
                pa.table({"record": self.records[at], "cluster": self.records[groups[at]], "score": scores[at]})
                for at in np.split(self.nodes, self.starts[1:-1])
            ]
        )

    def as_records(self, links: NodePairs) -> pa.Table:
        left, right = self.records[links.left], self.records[links.right]
        return pa.table({"left": left, "right": right, "probability": links.probabilities})
