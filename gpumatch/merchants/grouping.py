"""Stage 3: which names are one merchant. Every member is close to the name at its group's centre."""

from dataclasses import dataclass

import numpy as np

from gpumatch.engine.arrays import best_in_group
from gpumatch.engine.trees import Trees
from gpumatch.merchants.evidence import Evidence
from gpumatch_kernels.primitives import Array

JOIN = 0.6
"""Above even odds, because a wrong merge is worse than a missed one."""
STAY = 0.3
"""A name that came in through a neighbour must be at least this likely to be the centre's merchant too."""
PAIRS_AT_ONCE = 1 << 15


@dataclass(frozen=True)
class Links:
    """Scored pairs of a name and one of lower rank."""

    joiners: Array
    anchors: Array
    probabilities: Array

    @staticmethod
    def score(joiners: Array, anchors: Array, evidence: Evidence, model: Trees) -> "Links":
        batches = [slice(start, start + PAIRS_AT_ONCE) for start in range(0, len(joiners), PAIRS_AT_ONCE)]
        probabilities = [model.predict(evidence.about(joiners[batch], anchors[batch])) for batch in batches]
        return Links(joiners, anchors, np.concatenate([np.empty(0), *probabilities]))


@dataclass(frozen=True)
class Groups:
    """For each name."""

    centres: Array
    probabilities: Array
    """Of the link that it joined by. 1 for a centre."""
    rivals: Array
    """The likeliest other centre, or -1."""
    rival_probabilities: Array


def group(links: Links, evidence: Evidence, model: Trees) -> Groups:
    everyone = np.arange(len(evidence.names))
    best = best_in_group(links.joiners, -links.probabilities)
    best = best[links.probabilities[best] >= JOIN]
    parents, probabilities = everyone.copy(), np.ones(len(everyone))
    parents[links.joiners[best]], probabilities[links.joiners[best]] = links.anchors[best], links.probabilities[best]

    # Names settle a generation at a time: each takes its parent's centre if it is close to that too.
    centres, is_settled = parents.copy(), parents[parents] == parents
    while len(ready := np.flatnonzero(~is_settled & is_settled[parents])):
        centres[ready] = centres[parents[ready]]
        indirect = ready[centres[ready] != parents[ready]]
        strays = indirect[Links.score(indirect, centres[indirect], evidence, model).probabilities < STAY]
        centres[strays], probabilities[strays] = strays, 1
        is_settled[ready] = True
    return Groups(centres, probabilities, *_rivals(links, centres))


def _rivals(links: Links, centres: Array) -> tuple[Array, Array]:
    across = np.flatnonzero(centres[links.joiners] != centres[links.anchors])
    best = across[best_in_group(links.joiners[across], -links.probabilities[across])]
    rivals, probabilities = np.full(len(centres), -1), np.zeros(len(centres))
    rivals[links.joiners[best]], probabilities[links.joiners[best]] = (
        centres[links.anchors[best]],
        links.probabilities[best],
    )
    return rivals, probabilities
