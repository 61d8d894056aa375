"""Fit the classifier that says whether two names are one merchant.

    python -m scripts.train_merchants CARDS_FOLDER [--corpus NAME]... [-o MODEL.json]

The groups in scripts/data are model-labelled, and name descriptors by hash, so the folder must hold the corpora. Every
descriptor in the folder's own `*.labels.csv` is left out of the training pairs, so that those can judge the result.
"""

import argparse
import csv
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from sklearn.ensemble import HistGradientBoostingClassifier

from gpumatch.engine.device import CPU
from gpumatch.engine.partitions import Parts, Runner
from gpumatch.engine.trees import Trees
from gpumatch.merchants.candidates import propose
from gpumatch.merchants.counting import as_counts, count_descriptors
from gpumatch.merchants.evidence import Evidence
from gpumatch.merchants.names import Names
from gpumatch.merchants.pipeline import prepare
from gpumatch.merchants.settings import Settings

GROUPS = Path(__file__).parent / "data"
SAMPLES = ((1, True), (1, False), (0.4, False), (0.4, True), (0.15, False))
"""The share of a corpus to take, and whether with its MCCs. Users' files are often small, and often have none."""
RISING = ("shared", "shared_share", "jaro_winkler", "ratio_in_full", "token_set_in_full", "share_in_order", "same_mcc")
FALLING = ("letters_missing", "edits_beyond_length")


@dataclass(frozen=True)
class Label:
    merchant: str
    maybe: frozenset[str]

    def chance_of_same(self, other: "Label") -> float:
        if self.merchant and self.merchant == other.merchant:
            return 1
        return 0.6 if ({self.merchant} | self.maybe) & ({other.merchant} | other.maybe) - {""} else 0


ALONE = Label("", frozenset())


def read_labels(corpus: str) -> dict[str, Label]:
    with (GROUPS / f"{corpus}.groups.csv").open() as file:
        return {
            row["descriptor_sha256"]: Label(row["merchant"], frozenset(row["maybe"].split()))
            for row in csv.DictReader(file)
        }


def examples(cards: Path, corpus: str) -> Iterator[tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]]:
    """For each sample of a corpus: the evidence on its candidate pairs, their labels and their weights."""
    rows, labels = pq.read_table(cards / f"{corpus}.parquet"), read_labels(corpus)
    with (cards / f"{corpus}.labels.csv").open() as file:
        held_out = {row["descriptor"] for row in csv.DictReader(file)}
    rng = np.random.default_rng(0)
    for share, with_mcc in SAMPLES:
        codes = rows["mcc"] if with_mcc and "mcc" in rows.column_names else None
        counts = count_descriptors([as_counts(rows["descriptor"], codes=codes)]).sort_by("descriptor")
        runner, settings = Runner(), Settings()
        prepared = prepare(runner, Parts([counts.filter(rng.random(len(counts)) < share)]), settings)
        names = Names(runner.gather(prepared.names))

        of_key: dict[str, Label] = {}
        unusable = set()
        for sighting in runner.gather(prepared.sightings).select(["descriptor", "key", "match"]).to_pylist():
            label = labels.get(hashlib.sha256(sighting["descriptor"].encode()).hexdigest()[:10], ALONE)
            if not of_key.get(sighting["key"], ALONE).merchant:
                of_key[sighting["key"]] = label if label != ALONE else of_key.get(sighting["key"], ALONE)
            if sighting["descriptor"] in held_out:
                unusable.add(sighting["key"])
        keys = names["key"]
        is_usable = np.array([key in of_key and key not in unusable for key in keys])
        joiners, anchors = propose(names, CPU)
        usable = is_usable[joiners] & is_usable[anchors]
        joiners, anchors = joiners[usable], anchors[usable]
        chances = np.array(
            [of_key[keys[x]].chance_of_same(of_key[keys[y]]) for x, y in zip(joiners, anchors, strict=True)]
        )
        # A corner shop counts as much as a chain, so a chain's many pairs share their weight.
        _, merchant, sizes = np.unique(
            [of_key[key].merchant for key in keys[anchors]], return_inverse=True, return_counts=True
        )
        weights = np.where(chances > 0, np.minimum(1, (6 / sizes[merchant]) ** 0.5), 1)
        yield (
            Evidence(names, prepared.use, settings.brands(prepared.customs.countries)).about(joiners, anchors),
            chances,
            weights,
        )


def fit(cards: Path, corpora: list[str]) -> Trees:
    evidence, chances, weights = zip(*(sample for corpus in corpora for sample in examples(cards, corpus)), strict=True)
    names = list(evidence[0])
    table = np.column_stack([np.concatenate([sample[name] for sample in evidence]) for name in names]).astype(
        np.float32
    )
    chance, weight = np.concatenate(chances), np.concatenate(weights)
    # A doubtful pair stands on both sides, in proportion.
    same, apart = np.flatnonzero(chance > 0), np.flatnonzero(chance < 1)
    model = HistGradientBoostingClassifier(
        max_iter=250, learning_rate=0.07, max_depth=6, min_samples_leaf=80, l2_regularization=20, max_features=0.3,
        monotonic_cst=[(name in RISING) - (name in FALLING) for name in names], early_stopping=False, random_state=0,
    )  # fmt: skip
    model.fit(
        table[np.concatenate([same, apart])],
        np.arange(len(same) + len(apart)) < len(same),
        sample_weight=np.concatenate([(weight * chance)[same], (weight * (1 - chance))[apart]]),
    )
    return Trees.from_sklearn(model, names)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cards", type=Path)
    parser.add_argument("--corpus", action="append")
    parser.add_argument("-o", "--output", type=Path, default=Settings().model)
    options = parser.parse_args()
    fit(options.cards, options.corpus or ["birmingham", "toronto"]).save(options.output)
