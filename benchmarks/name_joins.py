"""How accurate `join`, `match` and `dedupe` are, always on names that the model was not fitted on.

DATA holds names/ (AutoFuzzyJoin's tasks, GLEIF's names and South Dakota's vendors) and places/. It prints three tables:
top-1 accuracy, the share that is right in each band of probability when half of the queries have no match, and the
pairwise accuracy of `dedupe`. `benchmarks.name_scale` measures the cost.
"""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.harness import Row, argument_parser, publish
from gpumatch import dedupe
from gpumatch.compute.trees import Trees
from gpumatch.names.comparison import load_model
from gpumatch_kernels.primitives import Array
from scripts.name_tasks import Task, autofj_tasks, legal_names, retyped_task
from scripts.train_names import fit, halved, retyped_tasks

SCRIPTS = {"Latin": r"^[\p{Latin}\PL]+$", "Greek, Cyrillic and Han": r"[\p{Greek}\p{Cyrillic}\p{Han}]"}
BANDS = 5
Trials = Sequence[tuple[Task, Trees]]


def top_1(name: str, trials: Trials) -> Row:
    def by_match(task: Task, model: Trees) -> float:
        with patch("gpumatch.names.reranking.load_model", return_value=model):
            return task.match_accuracy(rerank=True)

    return {
        "names": name,
        "queries": sum(int(np.sum(task.answers >= 0)) for task, _ in trials),
        "cosine": mean(task.match_accuracy(rerank=False) for task, _ in trials),
        "match": mean(by_match(task, model) for task, model in trials),
        "join": mean(task.accuracy(model) for task, model in trials),
    }


def calibration(name: str, trials: Trials) -> Iterator[Row]:
    results = [half.best_matches(model) for task, model in trials for half in halved([task])]
    probabilities, is_right = map(np.concatenate, zip(*results, strict=True))
    bands = np.minimum(probabilities * BANDS, BANDS - 1).astype(int)
    for band in np.unique(bands):
        stated, right = (float(column[bands == band].mean()) for column in (probabilities, is_right))
        counts = {"band": f"{band / BANDS:g} to {(band + 1) / BANDS:g}", "queries": int(np.sum(bands == band))}
        yield {"names": name, **counts, "probability": stated, "right": right, "error": abs(stated - right)}


def grouping(vendors: pa.Table) -> Iterator[Row]:
    """Yield pairwise figures. A half is scored on its vendors' own pairs, and on half of each wrong pair's ends."""

    def pairs_of_each(*columns: Array) -> Array:
        sizes = Counter(keys := list(zip(*columns, strict=True)))
        return np.array([(sizes[key] - 1) / 2 for key in keys])

    truth, groups = vendors["vendor"].to_numpy(), dedupe(vendors["name"])["group_id"].to_numpy()
    right, found, wanted = pairs_of_each(truth, groups), pairs_of_each(groups), pairs_of_each(truth)
    for name, rows in {"all": truth >= 0, "even, tuned on": truth % 2 == 0, "odd, held out": truth % 2 == 1}.items():
        precision, recall = (float(right[rows].sum() / total[rows].sum()) for total in (found, wanted))
        yield {"vendors": name, "precision": precision, "recall": recall, "F1": 2 / (1 / precision + 1 / recall)}


def cross_validated(tasks: list[Task], always: list[Task], folds: int) -> Iterator[tuple[Task, Trees]]:
    halves = [halved([task]) for task in tasks]
    for fold in range(folds):
        model = fit([half for number, both in enumerate(halves) if number % folds != fold for half in both] + always)
        yield from ((task, model) for task in tasks[fold::folds])


def place_task(folder: Path, name: str) -> Task:
    """Return real names of one place in two listings: each pair's left name is sought among all the right names."""
    records, pairs = (pq.read_table(folder / f"{name}.{part}.parquet") for part in ("records", "pairs"))
    names = records["name"].fill_null("")
    left, right = (names.take(pc.index_in(pairs[side], records["id"])) for side in ("left_id", "right_id"))
    answers = pc.index_in(right.filter(pairs["match"]), right.unique())
    return Task(left.filter(pairs["match"]).to_pylist(), right.unique().to_pylist(), answers.to_numpy())


def vendor_task(vendors: pa.Table) -> Task:
    """Return the task of finding each vendor's first spelling from its others."""
    _, firsts, answers = np.unique(vendors["vendor"].to_numpy(), return_index=True, return_inverse=True)
    others = np.setdiff1d(np.arange(len(vendors)), firsts)
    return Task(vendors["name"].take(others).to_pylist(), vendors["name"].take(firsts).to_pylist(), answers[others])


def trials_in(data: Path, vendors: pa.Table, folds: int, size: int) -> dict[str, Trials]:
    names, rng = legal_names(data / "names"), random.Random(1)
    tasks, unseen = {"South Dakota's vendors": [vendor_task(vendors)]}, names[len(names) // 2 :]
    for script, pattern in SCRIPTS.items():
        written = pc.filter(unseen, pc.match_substring_regex(unseen, pattern)).to_pylist()
        tasks[f"GLEIF, {script}, retyped"] = [retyped_task(written, size, size // 20, rng) for _ in range(3)]
    places = ("fodors-zagats", "pittsburgh", "edinburgh", "singapore")
    tasks |= {f"{place}, as listed": [place_task(data / "places", place)] for place in places}
    trials: dict[str, Trials] = {name: [(task, load_model()) for task in some] for name, some in tasks.items()}
    if folds:
        trials["AutoFuzzyJoin"] = list(cross_validated(autofj_tasks(data / "names"), retyped_tasks(names), folds))
    return trials


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--folds", type=int, default=5, help="of AutoFuzzyJoin's tasks; 0 leaves them out")
    parser.add_argument("--size", type=int, default=50_000, help="names in a reference of retyped names")
    options = parser.parse_args()
    vendors = pq.read_table(options.data / "names" / "vendors.labelled.parquet")
    trials = trials_in(options.data, vendors, options.folds, options.size)
    calibrated = [name for name in trials if name.startswith(("Auto", "South", "GLEIF, Latin"))]
    tables = {
        "top-1": [top_1(name, some) for name, some in trials.items()],
        "calibration": [row for name in calibrated for row in calibration(name, trials[name])],
        "dedupe": list(grouping(vendors)),
    }
    for name, rows in tables.items():
        publish(rows, options.json and options.json.with_stem(f"{options.json.stem}-{name}"))
        print()


if __name__ == "__main__":
    main()
