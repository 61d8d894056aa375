"""Pairwise F1 of the place matcher on labelled sets, each from a model that never saw that set.

python -m benchmarks.places_accuracy DATA/places [--own] [--compare] [--companies DATA/names/gleif.parquet]

The sets were labelled by Sheila Tejada (fodors-zagats), Zhu, Li and Jin (pittsburgh), dedupe's authors (chicago), and
Balsebre and others (edinburgh and singapore from Geo-ER, seattle from GTMiner).
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.metrics import f1_score, precision_recall_curve, precision_recall_fscore_support
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer
from sklearn.svm import SVC

from benchmarks.harness import Row, argument_parser, publish
from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.partitions import Runner
from gpumatch.compute.training import Examples
from gpumatch.compute.trees import Trees
from gpumatch.places import resolve
from gpumatch.places.matching import link, score_pairs
from gpumatch.places.matching.pairs import GivenPairs
from gpumatch.places.matching.phonetics import PHONETIC_KEYS
from gpumatch.places.matching.training import LEARNER, train
from gpumatch_kernels.primitives import Array
from scripts.train_places import ONE_TO_ONE, SETS, LabelledSet, invented_examples

STRICT_PRECISION = 0.981
SVM_EXAMPLES = 15_000
COMPANIES = 3000
OFFICE = {"address": "1209 Orange St", "postcode": "19801", "phone": "302-555-0100", "lat": 39.7484, "lon": -75.5477}


def end_to_end(labelled: LabelledSet, model: Trees) -> Row:
    linked = link(Runner(), labelled.given.records, model=model, distinct_sources=labelled.name in ONE_TO_ONE)
    clusters = linked.clusters["cluster"].to_numpy()
    sizes, true = np.bincount(clusters), len(labelled.pairs)
    found, right = (sizes * (sizes - 1) // 2).sum(), np.equal(*clusters[labelled.given.rows]).sum()
    return {"precision": right / found, "recall": right / true, "F1": 2 * right / (found + true)}


def on_test_pairs(labelled: LabelledSet, model: Trees) -> Row:
    pairs = labelled.split("test")
    labels, probabilities = to_numpy(pairs["match"]), score_pairs(labelled.records, pairs, model)
    precision, recall, f1, _ = precision_recall_fscore_support(labels, probabilities >= 0.5, average="binary")
    precisions, recalls, _ = precision_recall_curve(labels, probabilities)
    strict = recalls[precisions >= STRICT_PRECISION].max()
    return {"precision": precision, "recall": recall, "F1": f1, f"recall at precision {STRICT_PRECISION}": strict}


def all_but(name: str, examples: dict[str, Examples]) -> Examples:
    return Examples.unite([part for other, part in examples.items() if other != name])


def accuracy(sets: list[LabelledSet], examples: dict[str, Examples], with_own: bool) -> Iterator[Row]:
    for labelled in sets:
        model = LEARNER.fit(all_but(labelled.name, examples))
        measure = end_to_end if labelled.is_end_to_end else on_test_pairs
        yield {"set": labelled.name, "model": "never saw it", **measure(labelled, model)}
        if with_own and not labelled.is_end_to_end:
            pairs = labelled.split("train")
            own = train(GivenPairs.of(labelled.records, pairs), to_numpy(pairs["match"]), model).model
            yield {"set": labelled.name, "model": "its train split", **measure(labelled, own)}


def at_one_office(path: Path) -> Row:
    """Count the places that the shipped model makes of different companies with one address, phone and point."""
    names = pq.read_table(path)["name"].unique()
    drawn = names.take(np.random.default_rng(0).choice(len(names), COMPANIES, replace=False))
    records = pa.table({"name": drawn, **{field: [value] * COMPANIES for field, value in OFFICE.items()}})
    return {"set": f"{COMPANIES:,} companies at one office", "model": "shipped", "places": len(resolve(records).places)}


def by_trees(phonetic: str | None, seen: Examples, unseen: Examples) -> Array:
    figures = {name: values for name, values in seen.figures.items() if name not in PHONETIC_KEYS or name == phonetic}
    return LEARNER.fit(replace(seen, figures=figures)).predict(unseen.figures)


def by_svm(seen: Examples, unseen: Examples) -> Array:
    drawn = np.random.default_rng(0).choice(len(seen.labels), SVM_EXAMPLES, p=seen.weights / seen.weights.sum())
    plain = [name not in PHONETIC_KEYS for name in seen.figures]
    svm = make_pipeline(QuantileTransformer(random_state=0), SVC(C=3))
    svm.fit(seen.matrix()[drawn][:, plain], seen.labels[drawn])
    margins: Array = svm.decision_function(unseen.matrix()[:, plain])
    return margins > 0


def comparison(sets: list[LabelledSet], examples: dict[str, Examples]) -> Iterator[Row]:
    """Compare classifiers alone, on the pairs that a set would otherwise lend to training."""
    designs: dict[str, Callable[[Examples, Examples], Array]] = {"SVM": by_svm, "trees": partial(by_trees, None)}
    designs |= {f"trees + {key}": partial(by_trees, key) for key in PHONETIC_KEYS}
    for design, predict in designs.items():
        scores = {}
        for name in (labelled.name for labelled in sets):
            scores[name] = f1_score(examples[name].labels, predict(all_but(name, examples), examples[name]) >= 0.5)
        yield {"model": design, **scores, "mean": np.mean(list(scores.values()))}


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("places", type=Path)
    parser.add_argument("--set", action="append", choices=SETS, help="report only these")
    parser.add_argument("--own", action="store_true", help="also train on a set's own train split")
    parser.add_argument("--compare", action="store_true", help="compare classifiers and phonetic keys instead")
    parser.add_argument("--companies", type=Path, metavar="FILE", help="also put names from this file at one office")
    options = parser.parse_args()
    sets = {name: LabelledSet.read(options.places, name) for name in SETS}
    phonetic = PHONETIC_KEYS if options.compare else ()
    examples = {name: labelled.examples(phonetic) for name, labelled in sets.items()}
    examples["invented"] = invented_examples(phonetic)
    chosen = [sets[name] for name in options.set or SETS]
    rows = comparison(chosen, examples) if options.compare else accuracy(chosen, examples, options.own)
    publish([*rows, *map(at_one_office, filter(None, [options.companies]))], options.json)


if __name__ == "__main__":
    main()
