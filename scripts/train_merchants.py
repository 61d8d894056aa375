"""Fit the classifier that says whether two names are one merchant.

python -m scripts.train_merchants CARDS_FOLDER [--without CORPUS] [-o MODEL.json]
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from gpumatch.compute.device import CPU
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.compute.trees import Trees
from gpumatch.merchants.brands.table import MerchantList
from gpumatch.merchants.grouping.candidates import propose
from gpumatch.merchants.grouping.evidence import Columns, Evidence
from gpumatch.merchants.grouping.names import Names
from gpumatch.merchants.grouping.word_use import WordUse
from gpumatch.merchants.keys import keyed_table
from gpumatch.merchants.pipeline import prepare
from gpumatch.merchants.rows.counting import Descriptors, as_counts, count_descriptors
from gpumatch.merchants.settings import Settings
from gpumatch_kernels.primitives import Array
from scripts.labelled_cards import CORPORA, Corpus, Label, load


class Sample(NamedTuple):
    """Users' files are often small, often lack MCCs, and may come from where few brands are known."""

    share: float
    with_mcc: bool = False
    with_brands: bool = True
    with_word_use: bool = True
    """A file of a few rows shows nothing of how words are used."""


SAMPLES = (
    Sample(1, with_mcc=True),
    Sample(1, with_brands=False),
    Sample(0.4, with_mcc=True),
    Sample(0.4),
    Sample(0.15),
    Sample(0.6, with_word_use=False),
)
RISING = (
    "shared",
    "shared_share",
    "jaro_winkler",
    "ratio_in_full",
    "token_set_in_full",
    "share_in_order",
    "same_mcc",
    "same_trade",
    "stem_naming",
    "stem_coined",
)
FALLING = (
    "family_has_several_trades",
    "both_rest_telling",
    "left_over_in_full",
    "foreign_trade",
    "letters_missing",
    "edits_beyond_length",
)


def examples(corpus: Corpus, sample: Sample, seed: int) -> tuple[Columns, Array, Array]:
    """The evidence on a sample's candidate pairs, the chance that each is one merchant, and their weights."""
    codes = corpus.rows["mcc"] if sample.with_mcc and "mcc" in corpus.rows.column_names else None
    counts = count_descriptors([as_counts(corpus.rows["descriptor"], codes=codes)]).sort_by("descriptor")
    counts = counts.filter(np.random.default_rng(seed).random(len(counts)) < sample.share)
    runner, settings = Runner(), Settings(own=MerchantList(alone=not sample.with_brands))
    prepared = prepare(runner, Parts([Descriptors.from_counts(counts)]), settings)
    names, keyed = Names(runner.gather(prepared.names)), keyed_table(runner.gather(prepared.keyed))

    of_key: dict[str, Label] = {}
    held_out = set()
    for descriptor, key in zip(keyed["descriptor"].to_pylist(), keyed["key"].to_pylist(), strict=True):
        if not of_key.setdefault(key, Label()).merchant:
            of_key[key] = corpus.labels.get(descriptor, of_key[key])
        if descriptor in corpus.held_out:
            held_out.add(key)
    is_usable = np.array([key in of_key and key not in held_out for key in names["key"]])
    labels = [of_key.get(key, Label()) for key in names["key"]]

    joiners, anchors = propose(names, CPU)
    usable = is_usable[joiners] & is_usable[anchors]
    joiners, anchors = joiners[usable], anchors[usable]
    chances = np.array([labels[x].chance_of_same(labels[y]) for x, y in zip(joiners, anchors, strict=True)])
    # A corner shop counts as much as a chain, so a chain's many pairs share their weight.
    _, merchant, pairs = np.unique([labels[y].merchant for y in anchors], return_inverse=True, return_counts=True)
    weights = np.where(chances == 1, np.minimum(1, (6 / pairs[merchant]) ** 0.5), 1)
    use = prepared.use if sample.with_word_use else WordUse(prepared.use.table[:0])
    evidence = Evidence(names, use, settings.brands(prepared.traits.countries))
    return evidence.about(joiners, anchors), chances, weights


def fit(corpora: list[Corpus]) -> Trees:
    drawn = [examples(corpus, sample, seed) for corpus in corpora for seed, sample in enumerate(SAMPLES)]
    evidence, chances, weights = zip(*drawn, strict=True)
    names = list(evidence[0])
    table = np.column_stack([np.concatenate([part[name] for part in evidence]).astype(np.float32) for name in names])
    chance, weight = np.concatenate(chances), np.concatenate(weights)
    model = HistGradientBoostingClassifier(
        max_iter=250,
        learning_rate=0.07,
        max_depth=6,
        min_samples_leaf=80,
        l2_regularization=20,
        max_features=0.3,
        monotonic_cst=[(name in RISING) - (name in FALLING) for name in names],
        early_stopping=False,
        random_state=0,
    )
    # A doubtful pair stands on both sides, in proportion.
    same, apart = np.flatnonzero(chance > 0), np.flatnonzero(chance < 1)
    model.fit(
        table[np.concatenate([same, apart])],
        np.arange(len(same) + len(apart)) < len(same),
        sample_weight=np.concatenate([(weight * chance)[same], (weight * (1 - chance))[apart]]),
    )
    return Trees.from_sklearn(model, names)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cards", type=Path)
    parser.add_argument("--without", choices=CORPORA)
    parser.add_argument("-o", "--output", type=Path, default=Settings().model)
    options = parser.parse_args()
    fit([load(options.cards, name) for name in CORPORA if name != options.without]).save(options.output)
