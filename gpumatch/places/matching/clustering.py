"""From scored pairs to places. Two groups merge only if their members match across them, so nothing chains."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import offsets_of, spread
from gpumatch.places.digests import cell_digests
from gpumatch.places.matching.positions import pair_numbers
from gpumatch.places.tables import among
from gpumatch_kernels.primitives import Array

MATCH = 0.5
VETO = 0.02
"""One pair this unlikely keeps two groups apart, however well a vague record matches both."""
SURE_PARTNER = 0.9
DELEGATES = 4
"""How many of a group's members are compared with those of another."""
ACCEPTED = 2.0
"""Stands for the probability of a pair that a person accepted."""

Score = Callable[[Array, Array], Array]


@dataclass(frozen=True)
class NodePairs:
    """Pairs of nodes. Nodes are numbered from 0, in an order that does not depend on the partitions."""

    left: Array
    right: Array
    probabilities: Array

    def where(self, chosen: Array) -> "NodePairs":
        return NodePairs(self.left[chosen], self.right[chosen], self.probabilities[chosen])

    def plus(self, pairs: Array, probability: float) -> "NodePairs":
        left, right = np.hstack([[self.left, self.right], pairs.astype(self.left.dtype)])
        return NodePairs(left, right, np.append(self.probabilities, np.full(pairs.shape[1], probability, np.float32)))


def cluster(nodes: int, links: NodePairs, score: Score, rejected: Array, sources: Array | None) -> tuple[Array, Array]:
    """The lowest node of each node's group, and the probability of the weakest merge that the node took part in.

    No group holds both nodes of a `rejected` pair, nor, unless a person accepted it, two nodes of one of `sources`.
    """
    groups, scores = np.arange(nodes), np.ones(nodes, np.float32)
    links = _scrambled(links)
    is_ruled = np.zeros(nodes, bool)
    is_ruled[np.concatenate([links.left, links.right])[np.tile(links.probabilities == ACCEPTED, 2)]] = True
    recall = _remembering(links, score)
    unsettled, sizes = np.arange(nodes), np.ones(nodes, np.int32)
    while len(links.left):
        left, right = groups[links.left], groups[links.right]
        is_linked = np.zeros(nodes, bool)
        is_linked[left] = is_linked[right] = True
        unsettled, between = unsettled[is_linked[groups[unsettled]]], pair_numbers(left, right)
        chosen = _first_of_both(left, right, links.probabilities, sizes)
        left, right, probabilities = left[chosen], right[chosen], links.probabilities[chosen]
        members = _Members(unsettled, groups, left, right)

        is_accepted = probabilities == ACCEPTED
        is_allowed = ~among(between[chosen], pair_numbers(*groups[rejected]))
        if sources is not None:
            is_allowed &= is_accepted | ~members.share(sources)
        means, weakest = members.compare(recall, is_allowed)
        # A person who joins two unlike records joins their places, so each one's sure partners still come in.
        is_sure = (is_ruled[left] | is_ruled[right]) & (probabilities >= SURE_PARTNER)
        is_sound = is_allowed & (is_sure | ((means >= MATCH) & (weakest >= VETO)))
        means = np.where(is_sure, np.minimum(probabilities, 1), means)

        merge, node = members.merges[is_sound[members.merges]], members.nodes[is_sound[members.merges]]
        is_ruled[np.minimum(left, right)] |= is_sound & is_ruled[np.maximum(left, right)]
        sizes[np.minimum(left, right)[is_sound]] = (sizes[left] + sizes[right])[is_sound]
        groups[node] = np.minimum(left, right)[merge]
        scores[node] = np.minimum(scores[node], means[merge])
        links = links.where((groups[links.left] != groups[links.right]) & ~among(between, between[chosen[~is_sound]]))
    return groups, scores


def _scrambled(links: NodePairs) -> NodePairs:
    """Or else a run of equal records would merge one at a time."""
    return links.where(np.argsort(cell_digests(pa.array(pair_numbers(links.left, links.right)))))


def _first_of_both(left: Array, right: Array, probabilities: Array, sizes: Array) -> Array:
    """The links that beat every other link of either of their groups.

    Of equally likely ones, those of smaller groups win, so that a big group does not take in its equals one by one.
    """
    steps, magnitudes = (probabilities * (1 << 23)).astype(np.int64), np.frexp(sizes[left] + sizes[right])[1]
    ranks = (steps << 5 | 31 - magnitudes) << 32 | np.arange(len(left))
    best = np.zeros(len(sizes), np.int64)
    np.maximum.at(best, left, ranks)
    np.maximum.at(best, right, ranks)
    return np.flatnonzero((best[left] == ranks) & (best[right] == ranks))


def _remembering(links: NodePairs, score: Score) -> Score:
    numbers = pair_numbers(links.left, links.right)
    order = np.argsort(numbers)
    numbers, known = numbers[order], np.minimum(links.probabilities[order], 1)

    def recall(left: Array, right: Array) -> Array:
        asked = pair_numbers(left, right)
        in_order, at = np.argsort(asked), np.empty(len(asked), np.int64)  # a search in order stays in the cache
        at[in_order] = np.minimum(np.searchsorted(numbers, asked[in_order]), len(numbers) - 1)
        probabilities: Array = known[at]
        if len(new := np.flatnonzero(numbers[at] != asked)):
            probabilities[new] = score(left[new], right[new])
        return probabilities

    return recall


class _Members:
    """The nodes of groups that are about to merge in twos."""

    def __init__(self, nodes: Array, groups: Array, left: Array, right: Array) -> None:
        sides_from_one = np.zeros(len(groups), np.int32)
        sides_from_one[np.column_stack([left, right]).ravel()] = np.arange(1, 2 * len(left) + 1)
        sides = sides_from_one[groups[nodes]].astype(np.int64) - 1
        members = np.sort((sides << 32 | nodes)[sides >= 0])
        self.sides, self.nodes = members >> 32, members & 0xFFFFFFFF
        self.merges, self.count = self.sides >> 1, len(left)

    def compare(self, score: Score, is_wanted: Array) -> tuple[Array, Array]:
        """The mean and least probability of the pairs of delegates, for each merge that is wanted."""
        sizes = np.bincount(self.sides)
        starts, sizes = offsets_of(sizes)[:-1].reshape(-1, 2).T, np.minimum(sizes, DELEGATES).reshape(-1, 2).T
        counts = sizes[0] * sizes[1]
        merge, place = spread(counts * is_wanted)
        probabilities = score(*self.nodes[starts[:, merge] + np.divmod(place, sizes[1][merge])])
        weakest = np.ones(self.count, np.float32)
        np.minimum.at(weakest, merge, probabilities)
        return np.bincount(merge, probabilities, self.count) / counts, weakest

    def share(self, sources: Array) -> Array:
        """Which merges have a source on both sides."""
        entries = np.sort((self.merges << 32 | sources[self.nodes]) << 1 | self.sides & 1)
        clashes = entries[1:][entries[1:] ^ entries[:-1] == 1]
        return np.bincount(clashes >> 33, minlength=self.count) > 0
