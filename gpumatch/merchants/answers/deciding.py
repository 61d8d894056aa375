"""From keyed descriptors to their merchants, over all partitions."""

import numpy as np

from gpumatch.compute.partitions import Parts, Runner
from gpumatch.compute.string_index import distinct_strings
from gpumatch.compute.trees import Trees
from gpumatch.merchants.answers.merchants import Answers, DecidedKeys, merchants_of_descriptors, merchants_of_names
from gpumatch.merchants.corpus.traits import CorpusTraits
from gpumatch.merchants.grouping.blocks import Keys
from gpumatch.merchants.grouping.facts import describe
from gpumatch.merchants.grouping.groups import group
from gpumatch.merchants.grouping.names import Names
from gpumatch.merchants.grouping.word_use import WordUse
from gpumatch.merchants.keys import Keyed
from gpumatch.merchants.settings import Settings


def find_answers(
    runner: Runner, keyed: Parts[Keyed], names: Parts[Names], settings: Settings, traits: CorpusTraits, use: WordUse
) -> Parts[Answers]:
    """Group the names, and return each partition's descriptors with their merchants."""
    keys = runner.map(_decide_keys, names, settings, traits, use)
    if len(keyed) > 1 or len(keys) > 1:
        keys = runner.look_up(runner.map(_distinct_keys, keyed), keys, "key")
    return runner.map(merchants_of_descriptors, keyed, keys)


def _decide_keys(names: Names, settings: Settings, traits: CorpusTraits, use: WordUse) -> DecidedKeys:
    described = describe(names, settings, traits, use)
    return merchants_of_names(described, group(described, Trees.load(settings.model)), settings.own.alone)


def _distinct_keys(keyed: Keyed) -> Keys:
    """Return the keys that a partition's descriptors need the merchants of."""
    rows = distinct_strings(keyed.key)[0]
    return Keys(keyed.key.take(rows[np.flatnonzero(keyed.key.sizes()[rows])]), device=keyed.device)
