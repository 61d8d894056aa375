"""Stage 3: which names are one merchant. Every member is close to the name at its group's centre."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import best_in_group
from gpumatch.compute.trees import Trees
from gpumatch.merchants.corpus.traits import CorpusTraits
from gpumatch.merchants.grouping.contradictions import contradictions
from gpumatch.merchants.grouping.evidence import Evidence
from gpumatch.merchants.grouping.names import Names
from gpumatch.merchants.grouping.word_use import WordUse
from gpumatch.merchants.settings import Settings
from gpumatch_kernels.primitives import Array

JOIN = 0.65
"""Above even odds, because a wrong merge is worse than a missed one."""
STAY = 0.3
"""A name that came in through a neighbour must be at least this likely to be the centre's merchant too."""
CONTRADICTED = 0.1
"""The share of its probability that a pair keeps when something tells against it outright."""
PAIRS_AT_ONCE = 1 << 15


@dataclass(frozen=True)
class Links:
    """Scored pairs of a name and one of lower rank."""

    joiners: Array
    anchors: Array
    probabilities: Array


@dataclass(frozen=True)
class Judge:
    """Says how likely pairs of one partition's names are to be one merchant."""

    evidence: Evidence
    model: Trees

    @staticmethod
    def of(names: pa.Table, settings: Settings, traits: CorpusTraits, use: WordUse) -> "Judge":
        evidence = Evidence(Names(names, settings.files), use, settings.brands(traits.countries))
        return Judge(evidence, Trees.load(settings.model))

    def score(self, joiners: Array, anchors: Array) -> Links:
        probabilities = np.empty(len(joiners))
        for start in range(0, len(joiners), PAIRS_AT_ONCE):
            batch = slice(start, start + PAIRS_AT_ONCE)
            columns = self.evidence.about(joiners[batch], anchors[batch])
            is_contradicted = np.any(list(contradictions(columns).values()), axis=0)
            probabilities[batch] = self.model.predict(columns) * np.where(is_contradicted, CONTRADICTED, 1)
        return Links(joiners, anchors, probabilities)


@dataclass(frozen=True)
class Groups:
    """For each name."""

    centres: Array
    probabilities: Array
    """Of the link that it joined by. 1 for a centre."""
    rivals: Array
    """The likeliest other centre, or -1."""
    rival_probabilities: Array


def group(links: Links, judge: Judge) -> Groups:
    """First names join names, and then groups join groups."""
    names = judge.evidence.names
    centres, probabilities = np.arange(len(names)), np.ones(len(names))
    for round_ in range(2):
        offers = _between_groups(links, centres, names) if round_ else links
        (good,) = (offers.probabilities >= JOIN).nonzero()
        if not len(good):
            break
        best = good[best_in_group(offers.joiners[good], -offers.probabilities[good])]
        parents = centres.copy()
        parents[offers.joiners[best]] = offers.anchors[best]
        probabilities[offers.joiners[best]] = offers.probabilities[best]
        centres = _settle(parents, links, judge)
    probabilities[centres == np.arange(len(centres))] = 1
    return Groups(centres, probabilities, *_rivals(links, centres))


def _settle(parents: Array, links: Links, judge: Judge) -> Array:
    """A generation at a time, each name takes its parent's centre if it is close to that too, or becomes one."""
    centres, is_settled = parents.copy(), parents[parents] == parents
    while len(ready := np.flatnonzero(~is_settled & is_settled[parents])):
        centres[ready] = centres[parents[ready]]
        indirect = ready[centres[ready] != parents[ready]]
        strays = indirect[_probabilities(indirect, centres[indirect], links, judge) < STAY]
        centres[strays] = strays
        is_settled[ready] = True
    return centres


def _probabilities(joiners: Array, anchors: Array, links: Links, judge: Judge) -> Array:
    """Only the pairs that are not among the links, which are in order, are scored."""
    scored, asked = links.joiners << 32 | links.anchors, joiners << 32 | anchors
    nearest = np.minimum(scored.searchsorted(asked), len(scored) - 1)
    probabilities: Array = links.probabilities[nearest]
    is_new = scored[nearest] != asked
    probabilities[is_new] = judge.score(joiners[is_new], anchors[is_new]).probabilities
    return probabilities


def _between_groups(links: Links, centres: Array, names: Names) -> Links:
    """Links from centre to centre, each the mean of those between their groups."""
    joiners, anchors = names.as_joiners_and_anchors(centres[links.joiners], centres[links.anchors])
    across = (joiners != anchors) & ~names.is_fixed[joiners]
    pairs, pair, counts = np.unique((joiners << 32 | anchors)[across], return_inverse=True, return_counts=True)
    means = np.bincount(pair, links.probabilities[across], len(pairs)) / counts
    return Links(pairs >> 32, pairs & 0xFFFFFFFF, means)


def _rivals(links: Links, centres: Array) -> tuple[Array, Array]:
    across = np.flatnonzero(centres[links.joiners] != centres[links.anchors])
    best = across[best_in_group(links.joiners[across], -links.probabilities[across])]
    rivals, probabilities = np.full(len(centres), -1), np.zeros(len(centres))
    rivals[links.joiners[best]], probabilities[links.joiners[best]] = (
        centres[links.anchors[best]],
        links.probabilities[best],
    )
    return rivals, probabilities
