"""The matcher from end to end: candidates, probabilities, places, and pairs for review.

The records are one table. Candidates are found a key at a time and scored a share at a time, by threads or by a
cluster's workers, and the likely pairs are then clustered in this process.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import best_in_group
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.places.matching.candidates import propose
from gpumatch.places.matching.clustering import ACCEPTED, MATCH, NodePairs, cluster
from gpumatch.places.matching.columns import ends_of, pair_numbers
from gpumatch.places.matching.counts import CorpusCounts
from gpumatch.places.matching.evidence import FIELDS
from gpumatch.places.matching.scoring import Model, Scorer, load_model
from gpumatch.places.tables import among
from gpumatch_kernels.primitives import Array

COMPARED = ["record", "first_code", "second_code", *FIELDS]
"""The matcher reads these columns of a normalized record."""
PAIRS_PER_TASK = 1 << 17
DOUBTFUL = 0.25
SURE = 0.7
"""Review gets two places' best pair from DOUBTFUL up, and a pair under SURE that alone holds a record in its place."""

Rulings = Iterable[tuple[int, int]]


@dataclass(frozen=True)
class Linked:
    clusters: pa.Table
    """Row for row with the records: `record`, `cluster` (its lowest record) and `score`."""
    review: pa.Table
    """`left` and `right`, which are records, and `probability`."""


def link(
    runner: Runner,
    normalized: pa.Table,
    *,
    model: Model = None,
    distinct_sources: bool = False,
    accepted: Rulings = (),
    rejected: Rulings = (),
    corpus: pa.Table | None = None,
) -> Linked:
    """Group the records into places. Where rulings conflict, a rejection wins.

    If the records are only part of a `corpus`, that says which words and addresses are common.
    """
    normalized = normalized.combine_chunks()
    with runner.stage("candidates"):
        pairs = propose(runner, normalized, distinct_sources)
    with runner.stage("score"):
        counts = CorpusCounts.take(normalized) if corpus is None else CorpusCounts.take(corpus, wanted=normalized)
        scorer = Scorer(load_model(model), counts)
        shares = Parts[Array](np.array_split(pairs, runner.width_for(len(pairs), PAIRS_PER_TASK)))
        likely = runner.gather(runner.map(_likely_pairs, shares, scorer, normalized.select(FIELDS)))
        del pairs, shares
    with runner.stage("cluster"):
        # A record's node is its rank by number, so that no result depends on the order of the rows.
        row_of = np.argsort(normalized["record"].to_numpy())
        records, node_of = normalized["record"].to_numpy()[row_of], np.empty(len(row_of), np.int32)
        node_of[row_of] = np.arange(len(row_of))
        left, right = node_of[ends_of(likely["pair"].to_numpy())]
        links = NodePairs(np.minimum(left, right), np.maximum(left, right), likely["probability"].to_numpy())
        accepted_nodes, rejected_nodes = _nodes_of(accepted, records), _nodes_of(rejected, records)
        ruled = pair_numbers(*np.hstack([accepted_nodes, rejected_nodes]))
        links = links.where(~among(pair_numbers(links.left, links.right), ruled))

        def score(left: Array, right: Array) -> Array:
            return replace(scorer, keeps_apart=True).pairs(normalized, row_of[left], row_of[right])

        matches = links.where(links.probabilities >= MATCH).plus(accepted_nodes, ACCEPTED)
        sources = normalized["source"].to_numpy()[row_of] if distinct_sources else None
        groups, scores = cluster(len(records), matches, score, rejected_nodes, sources)
        review = _for_review(links, groups, rejected_nodes)
        return Linked(
            pa.table({"record": normalized["record"], "cluster": records[groups[node_of]], "score": scores[node_of]}),
            pa.table(
                {"left": records[review.left], "right": records[review.right], "probability": review.probabilities}
            ),
        )


def neighbours(normalized: pa.Table, changed: Array, distinct_sources: bool = False) -> Array:
    """Return these records, and those that `link` would compare them with."""
    records = normalized["record"].to_numpy()
    pairs = propose(Runner(), normalized, distinct_sources, chosen=np.flatnonzero(among(records, changed)))
    return np.union1d(changed, records[ends_of(pairs)])


def _likely_pairs(pairs: Array, scorer: Scorer, records: pa.Table) -> pa.Table:
    """Return each `pair` that is at least doubtful, with its `probability`."""
    probabilities = scorer.pairs(records, *ends_of(pairs)).astype(np.float32)
    return pa.table({"pair": pairs, "probability": probabilities}).filter(probabilities >= DOUBTFUL)


def _nodes_of(rulings: Rulings, records: Array) -> Array:
    """Return a row of left nodes and one of right, without the pairs that name an absent record."""
    pairs = np.array(list(rulings), np.int64).reshape(-1, 2).T
    nodes = np.searchsorted(records, pairs)
    is_present = np.searchsorted(records, pairs, "right") > nodes
    return nodes[:, is_present.all(axis=0) & (pairs[0] != pairs[1])]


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
