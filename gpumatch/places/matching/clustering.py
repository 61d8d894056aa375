"""From scored pairs to places. Two groups merge only if their members match across them, so nothing chains."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gpumatch.compute.arrays import group_minimums, offsets_of, spread
from gpumatch.compute.string_index import StringIndex
from gpumatch.places.matching.columns import pair_numbers
from gpumatch.places.tables import among, as_keys
from gpumatch_kernels.primitives import Array

MATCH = 0.5
VETO = 0.02
"""One pair this unlikely keeps two groups apart, however well a vague record matches both."""
LINK_SHARE = 0.6
"""How much the best link counts beside the mean of two groups' pairs. A name that a source pads out matches few."""
SURE_PARTNER = 0.9
"""A pair this likely joins a group that a person has ruled on, whatever its other members say."""
DELEGATES = 4
"""How many of a group's members are compared with those of another."""
ACCEPTED = 2.0
"""This stands for the probability of a pair that a person accepted."""

Score = Callable[[Array, Array], Array]


@dataclass(frozen=True)
class NodePairs:
    """Pairs of nodes. Nodes are numbered from 0, in an order that does not depend on the input's."""

    left: Array
    right: Array
    probabilities: Array

    def where(self, chosen: Array) -> "NodePairs":
        return NodePairs(self.left[chosen], self.right[chosen], self.probabilities[chosen])

    def plus(self, pairs: Array, probability: float) -> "NodePairs":
        left, right = np.hstack([[self.left, self.right], pairs.astype(self.left.dtype)])
        return NodePairs(left, right, np.append(self.probabilities, np.full(pairs.shape[1], probability, np.float32)))


def cluster(nodes: int, links: NodePairs, score: Score, rejected: Array, sources: Array | None) -> tuple[Array, Array]:
    """Return the lowest node of each node's group, and the probability of the weakest merge that it took part in.

    No group holds both nodes of a `rejected` pair, nor, unless a person accepted it, two nodes of one of `sources`.
    """
    groups, scores = np.arange(nodes), np.ones(nodes, np.float32)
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
        means += LINK_SHARE * (np.minimum(probabilities, 1) - means)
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


def _first_of_both(left: Array, right: Array, probabilities: Array, sizes: Array) -> Array:
    """Return the links that beat every other link of either of their groups.

    Of equally likely ones, those of smaller groups win, so that a big group does not take in its equals one by one.
    Lots decide the rest, since in their own order a run of equal records would merge one at a time.
    """
    likelihood, smallness = (probabilities * (1 << 23)).astype(np.int64), 31 - np.frexp(sizes[left] + sizes[right])[1]
    lots = (pair_numbers(left, right).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)).view(np.int64)
    # One number holds all three, with the likelihood in its highest bits and the lot in its lowest.
    ranks = (likelihood << 5 | smallness) << 32 | lots
    best = np.zeros(len(sizes), np.int64)
    np.maximum.at(best, left, ranks)
    np.maximum.at(best, right, ranks)
    chosen = np.flatnonzero((best[left] == ranks) & (best[right] == ranks))
    # Links that tie, as several between two groups can, are put in an order that does not depend on the input's.
    chosen = chosen[np.argsort(pair_numbers(left[chosen], right[chosen]))]
    places, firsts = np.arange(len(chosen)), np.full(len(sizes), len(chosen))
    np.minimum.at(firsts, left[chosen], places)
    np.minimum.at(firsts, right[chosen], places)
    unrivalled: Array = chosen[(firsts[left[chosen]] == places) & (firsts[right[chosen]] == places)]
    return unrivalled


def _remembering(links: NodePairs, score: Score) -> Score:
    """Return a `Score` that scores only the pairs that are not among the links."""
    index, known = StringIndex(as_keys(pair_numbers(links.left, links.right))), np.minimum(links.probabilities, 1)

    def recall(left: Array, right: Array) -> Array:
        found = index.find(as_keys(pair_numbers(left, right)))
        probabilities: Array = known[found]
        if len(new := np.flatnonzero(found < 0)):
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
        """Return the mean and least probability of the pairs of delegates, for each merge that is wanted."""
        sizes = np.bincount(self.sides)
        starts, sizes = offsets_of(sizes)[:-1].reshape(-1, 2).T, np.minimum(sizes, DELEGATES).reshape(-1, 2).T
        counts = sizes[0] * sizes[1]
        merge, place = spread(counts * is_wanted)
        probabilities = score(*self.nodes[starts[:, merge] + np.divmod(place, sizes[1][merge])])
        return np.bincount(merge, probabilities, self.count) / counts, group_minimums(
            merge, probabilities, self.count, 1
        )

    def share(self, sources: Array) -> Array:
        """Mark the merges that have some source on both sides."""
        merge_and_source, is_right = self.merges << 32 | sources[self.nodes], self.sides & 1
        in_order = np.sort(merge_and_source << 1 | is_right)
        # A source on both sides of a merge now stands twice in a row, and differs only in the last bit.
        is_on_both_sides = in_order[1:] ^ in_order[:-1] == 1
        merges = in_order[1:][is_on_both_sides] >> 33
        return np.bincount(merges, minlength=self.count) > 0
