"""Which names are one merchant. Every member of a group is close to the name at its centre."""

from typing import NamedTuple

import numpy as np

from gpumatch.compute.arrays import best_in_group, group_sums
from gpumatch.compute.trees import Trees
from gpumatch.merchants.grouping.candidates import propose
from gpumatch.merchants.grouping.facts import DescribedNames
from gpumatch.merchants.grouping.scoring import score_pairs
from gpumatch_kernels.grouping.facts import IS_FIXED, ROW_MASK
from gpumatch_kernels.primitives import Array

JOIN = 0.65
"""Above even odds, because a wrong merge is worse than a missed one."""
STAY = 0.3
"""A name that came in through a neighbour must be at least this likely to be the centre's merchant too."""
STEPS = 1 << 24
"""Probabilities are summed as whole numbers of so many steps, so that the order of a sum does not matter."""


class Links(NamedTuple):
    """Scored pairs of a name and one of lower rank, in order."""

    joiners: Array
    anchors: Array
    probabilities: Array


class Groups(NamedTuple):
    """Each array has a value for each name."""

    centres: Array
    probabilities: Array
    """The probability of the link that it joined by, or 1 for a centre."""
    rivals: Array
    """The likeliest other centre, or its own if there is none."""
    rival_probabilities: Array


def group(names: DescribedNames, model: Trees) -> Groups:
    """Return each name's group. First names join names, and then groups join groups."""
    xp, (joiners, anchors) = names.rows.device.xp, propose(names)
    links = Links(joiners, anchors, score_pairs(names, model, joiners, anchors))
    everyone = xp.arange(len(names))
    centres, probabilities, offers = everyone, xp.ones(len(names)), links
    for is_last_round in (False, True):
        good = np.flatnonzero(offers.probabilities >= JOIN)
        if not len(good):
            break
        best = good[best_in_group(offers.joiners[good], -offers.probabilities[good])]
        parents, joined = centres.copy(), offers.joiners[best]
        parents[joined], probabilities[joined] = offers.anchors[best], offers.probabilities[best]
        centres = _settle(parents, links, names, model)
        across = np.flatnonzero(centres[links.joiners] != centres[links.anchors])
        apart = Links(*(column[across] for column in links))
        if is_last_round or not (apart.probabilities >= JOIN).any():
            break
        offers = _between_groups(apart, centres, names)
    probabilities[centres == everyone] = 1
    return Groups(centres, probabilities, *_rivals(links if centres is everyone else apart, centres))


def _settle(parents: Array, links: Links, names: DescribedNames, model: Trees) -> Array:
    """Return each name's centre: that of its parent if it is close to that too, or else itself."""
    centres, is_settled = parents.copy(), parents[parents] == parents
    waiting = np.flatnonzero(~is_settled)
    while len(waiting):  # a generation at a time
        is_ready = is_settled[parents[waiting]]
        ready, waiting = waiting[is_ready], waiting[~is_ready]
        centres[ready] = centres[parents[ready]]
        indirect = ready[centres[ready] != parents[ready]]
        strays = indirect[_probabilities(indirect, centres[indirect], links, names, model) < STAY]
        centres[strays], is_settled[ready] = strays, True
    return centres


def _probabilities(joiners: Array, anchors: Array, links: Links, names: DescribedNames, model: Trees) -> Array:
    """Return the probability of each pair. Only those that are not among the links are scored."""
    scored, asked = links.joiners << 32 | links.anchors, joiners << 32 | anchors
    nearest = np.minimum(np.searchsorted(scored, asked), len(scored) - 1)
    probabilities: Array = links.probabilities[nearest]
    new = np.flatnonzero(scored[nearest] != asked)
    probabilities[new] = score_pairs(names, model, joiners[new], anchors[new])
    return probabilities


def _between_groups(links: Links, centres: Array, names: DescribedNames) -> Links:
    """Return links from centre to centre, each the mean of the links between their groups."""
    facts = names.buffers.of_name
    ranks = facts.rank[centres[links.joiners]], facts.rank[centres[links.anchors]]
    joiners, anchors = np.maximum(*ranks) & ROW_MASK, np.minimum(*ranks) & ROW_MASK
    free = np.flatnonzero(facts.flags[joiners] & IS_FIXED == 0)
    pairs, pair, counts = np.unique((joiners << 32 | anchors)[free], return_inverse=True, return_counts=True)
    sums = group_sums(pair, (links.probabilities[free] * STEPS).astype(np.int64), len(pairs))
    return Links(pairs >> 32, pairs & ROW_MASK, sums / (counts * STEPS))


def _rivals(links: Links, centres: Array) -> tuple[Array, Array]:
    """Return for each name the centre at the other end of its best link to another group, and its probability."""
    best = best_in_group(links.joiners, -links.probabilities)
    rivals, probabilities = centres.copy(), np.zeros(len(centres), like=centres)
    rivals[links.joiners[best]] = centres[links.anchors[best]]
    probabilities[links.joiners[best]] = links.probabilities[best]
    return rivals, probabilities
