"""Fit the classifier that says whether two names are one merchant.

python -m scripts.train_merchants CARDS_FOLDER [--without CORPUS] [-o MODEL.json]
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from sklearn.ensemble import HistGradientBoostingClassifier

from gpumatch.compute.arrow import with_columns
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.compute.trees import Trees
from gpumatch.merchants.brands.table import MerchantList
from gpumatch.merchants.grouping.candidates import propose
from gpumatch.merchants.grouping.facts import DescribedNames, describe
from gpumatch.merchants.grouping.scoring import evidence_on
from gpumatch.merchants.keys import Keyed
from gpumatch.merchants.pipeline import prepare
from gpumatch.merchants.rows.counting import Descriptors
from gpumatch.merchants.settings import Settings
from gpumatch_kernels.grouping.columns import FEATURES
from gpumatch_kernels.primitives import Array
from scripts.labelled_cards import CORPORA, Corpus, Label, load


class Sample(NamedTuple):
    """Users' files are often small, often lack MCCs, and may come from where few brands are known."""

    share: float
    with_mcc: bool = False
    with_brands: bool = True
    with_word_use: bool = True
    """A file of a few rows shows nothing of how words are used."""
    of_rows: bool = False
    """The share is of the rows, as a month's file is, and not of the distinct descriptors."""


SAMPLES = (
    Sample(1, with_mcc=True),
    Sample(1, with_brands=False),
    Sample(0.4, with_mcc=True),
    Sample(0.4),
    Sample(0.15),
    Sample(0.6, with_word_use=False),
    *[Sample(0.05, of_rows=True), Sample(0.02, of_rows=True), Sample(0.01, with_word_use=False, of_rows=True)] * 3,
)
RISING = (
    "shared",
    "shared_share",
    "jaro_winkler",
    "ratio_in_full",
    "share_in_order",
    "same_mcc",
    "same_trade",
    "stem_naming",
    "stem_coined",
    "shared_after_typo",
)
FALLING = (
    "stem_family_has_several_trades",
    "both_rest_telling",
    "left_over_in_full",
    "foreign_trade",
    "letters_missing",
    "left_over_after_typo",
)


class Examples(NamedTuple):
    """Each array has a value or a row for each candidate pair."""

    evidence: Array
    chances: Array
    """The chance that the pair is one merchant."""
    weights: Array


def prepared(corpus: Corpus, sample: Sample, seed: int) -> tuple[DescribedNames, Keyed]:
    """Return the names and the descriptors of a sample of a corpus."""
    counts = corpus.counts
    if not sample.with_mcc:
        counts = with_columns(counts, **dict.fromkeys(("mcc_low", "mcc_high"), pa.nulls(len(counts), pa.int32())))
    chances = 1 - (1 - sample.share) ** (counts["rows"].to_numpy() if sample.of_rows else 1)
    counts = counts.filter(np.random.default_rng(seed).random(len(counts)) < chances)
    runner, settings = Runner(), Settings(own=MerchantList(alone=not sample.with_brands))
    found = prepare(runner, Parts([Descriptors.from_counts(counts)]), settings)
    use = found.use if sample.with_word_use else found.use.take(np.arange(0))
    return describe(runner.gather(found.names), settings, found.traits, use), runner.gather(found.keyed)


def examples(names: DescribedNames, labels: list[Label | None]) -> Examples:
    """Return the candidate pairs among some names, but for those of a name that has no label."""
    joiners, anchors = propose(names)
    is_usable = np.array([label is not None for label in labels])
    usable = is_usable[joiners] & is_usable[anchors]
    joiners, anchors, known = joiners[usable], anchors[usable], [label or Label() for label in labels]
    chances = np.array([known[x].chance_of_same(known[y]) for x, y in zip(joiners, anchors, strict=True)])
    # A corner shop counts as much as a chain, so a chain's many pairs share their weight.
    _, merchant, pairs = np.unique([known[y].merchant for y in anchors], return_inverse=True, return_counts=True)
    weights = np.where(chances == 1, np.minimum(1, (6 / pairs[merchant]) ** 0.5), 1)
    return Examples(evidence_on(names, joiners, anchors)[0].reshape(-1, len(FEATURES)), chances, weights)


def labels_of(names: DescribedNames, keyed: Keyed, corpus: Corpus) -> list[Label | None]:
    """Return the label of each name, or None if no descriptor has its key or one that has it is held out."""
    of_key: dict[str, Label] = {}
    held_out = set()
    descriptors = keyed.descriptors.descriptor.to_arrow().to_pylist()
    for descriptor, key in zip(descriptors, keyed.key.to_arrow().to_pylist(), strict=True):
        if not of_key.setdefault(key, Label()).merchant:
            of_key[key] = corpus.labels.get(descriptor, of_key[key])
        if descriptor in corpus.held_out:
            held_out.add(key)
    return [None if key in held_out else of_key.get(key) for key in names.rows.key.to_arrow().to_pylist()]


def draw(corpus: Corpus) -> list[Examples]:
    """Return the examples of each of the SAMPLES of a corpus.

    The groups list only some descriptors of each key, so a key takes the label that it has in the whole corpus. That
    also labels the brands which a sample's descriptors only resemble.
    """
    drawn, in_whole = [], {}
    for seed, sample in enumerate(SAMPLES):
        names, keyed = prepared(corpus, sample, seed)
        labels, keys = labels_of(names, keyed, corpus), names.rows.key.to_arrow().to_pylist()
        if sample == SAMPLES[0]:
            in_whole = dict(zip(keys, labels, strict=True))
        elif sample.with_brands:
            labels = [in_whole.get(key, label) for key, label in zip(keys, labels, strict=True)]
        drawn.append(examples(names, labels))
    return drawn


def fit(drawn: list[Examples]) -> Trees:
    """Return a classifier that is fitted on some examples."""
    table, chance, weight = map(np.concatenate, zip(*drawn, strict=True))
    model = HistGradientBoostingClassifier(
        max_iter=250,
        learning_rate=0.07,
        max_depth=6,
        min_samples_leaf=80,
        l2_regularization=20,
        max_features=0.3,
        monotonic_cst=[(name in RISING) - (name in FALLING) for name in FEATURES],
        early_stopping=False,
        random_state=0,
    )
    # A doubtful pair stands on both sides, in proportion.
    same, apart = np.flatnonzero(chance > 0), np.flatnonzero(chance < 1)
    model.fit(
        table[np.concatenate([same, apart])].round(2),  # few distinct values are far quicker to bin
        np.arange(len(same) + len(apart)) < len(same),
        sample_weight=np.concatenate([(weight * chance)[same], (weight * (1 - chance))[apart]]),
    )
    return Trees.from_sklearn(model, FEATURES)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cards", type=Path)
    parser.add_argument("--without", choices=CORPORA)
    parser.add_argument("-o", "--output", type=Path, default=Settings().model)
    options = parser.parse_args()
    corpora = [load(options.cards, name) for name in CORPORA if name != options.without]
    fit([drawn for corpus in corpora for drawn in draw(corpus)]).save(options.output)
