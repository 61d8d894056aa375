"""Which names are one merchant. Every member of a group is close to the name at its centre."""

from typing import NamedTuple

import numpy as np

from gpumatch.compute.arrays import best_in_group
from gpumatch.compute.trees import Trees
from gpumatch.merchants.grouping.candidates import propose
from gpumatch.merchants.grouping.facts import DescribedNames
from gpumatch.merchants.grouping.scoring import score_pairs
from gpumatch_kernels.primitives import Array

JOIN = 0.65
"""It is above even odds, because a wrong merge is worse than a missed one."""
STAY = 0.3
"""A name that came in through a neighbour must be at least this likely to be the centre's merchant too."""


class Groups(NamedTuple):
    """Each array has a value for each name."""

    centres: Array
    probabilities: Array
    """The probability of the link that it joined by, or 1 for a centre."""
    rivals: Array
    """The likeliest other centre, or its own if there is none."""
    rival_probabilities: Array


def group(names: DescribedNames, model: Trees) -> Groups:
    """Return each name's group. A name joins the likeliest of the names of lower rank, if that is likely enough."""
    joiners, anchors = propose(names)
    scores, everyone = score_pairs(names, model, joiners, anchors), names.rows.device.xp.arange(len(names))

    def best_links(is_wanted: Array, ends: Array, otherwise: Array) -> tuple[Array, Array]:
        """Return the end of each name's likeliest wanted link and its score, or else `otherwise` and 0."""
        wanted = np.flatnonzero(is_wanted)
        best = wanted[best_in_group(joiners[wanted], -scores[wanted])]
        chosen, probabilities = otherwise.copy(), np.zeros(len(names), like=scores)
        chosen[joiners[best]], probabilities[joiners[best]] = ends[best], scores[best]
        return chosen, probabilities

    parents, probabilities = best_links(scores >= JOIN, anchors, everyone)
    centres = _centres(parents, names, model)
    rivals = best_links(centres[joiners] != centres[anchors], centres[anchors], centres)
    return Groups(centres, np.where(centres == everyone, 1, probabilities), *rivals)


def _centres(parents: Array, names: DescribedNames, model: Trees) -> Array:
    """Return each name's centre: that of its parent if it is close to that too, or else itself."""
    centres, is_settled = parents.copy(), parents[parents] == parents
    waiting = np.flatnonzero(~is_settled)
    while len(waiting):  # a generation at a time
        is_ready = is_settled[parents[waiting]]
        ready, waiting = waiting[is_ready], waiting[~is_ready]
        centres[ready] = centres[parents[ready]]
        indirect = ready[centres[ready] != parents[ready]]
        strays = indirect[score_pairs(names, model, indirect, centres[indirect]) < STAY]
        centres[strays], is_settled[ready] = strays, True
    return centres
