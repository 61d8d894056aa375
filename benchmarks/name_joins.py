"""Top-1 accuracy of `match` with and without re-ranking, always on names that the model was not fitted on.

DATA holds names/ (AutoFuzzyJoin's tasks and GLEIF's names) and places/. `benchmarks.search` measures the cost.
"""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.harness import Row, argument_parser, publish
from gpumatch.compute.trees import Trees
from gpumatch.names.rerank.scores import shipped_model
from scripts.name_tasks import Task, autofj_tasks, legal_names, retyped_task
from scripts.train_reranker import fit, retyped_tasks

SCRIPTS = {"Latin": r"^[\p{Latin}\PL]+$", "Cyrillic": r"\p{Cyrillic}", "Greek": r"\p{Greek}", "Han": r"\p{Han}"}


def _row(name: str, trials: Sequence[tuple[Task, Trees]]) -> Row:
    return {
        "names": name,
        "queries": sum(int(np.sum(task.answers >= 0)) for task, _ in trials),
        "cosine": mean(task.accuracy(None) for task, _ in trials),
        "re-ranked": mean(task.accuracy(model) for task, model in trials),
    }


def cross_validated(tasks: list[Task], always: list[Task], folds: int) -> Iterator[tuple[Task, Trees]]:
    for fold in range(folds):
        model = fit([task for number, task in enumerate(tasks) if number % folds != fold] + always)
        yield from ((task, model) for task in tasks[fold::folds])


def place_task(folder: Path, name: str) -> Task:
    """Real names of one place in two listings: each pair's left name is sought among all the right names."""
    records, pairs = (pq.read_table(folder / f"{name}.{part}.parquet") for part in ("records", "pairs"))
    names = records["name"].fill_null("")
    left, right = (names.take(pc.index_in(pairs[side], records["id"])) for side in ("left_id", "right_id"))
    answers = pc.index_in(right.filter(pairs["match"]), right.unique())
    return Task(left.filter(pairs["match"]).to_pylist(), right.unique().to_pylist(), answers.to_numpy())


def measure(data: Path, folds: int, size: int) -> Iterator[Row]:
    names, rng = legal_names(data / "names"), random.Random(1)
    if folds:
        yield _row("AutoFuzzyJoin", list(cross_validated(autofj_tasks(data / "names"), retyped_tasks(names), folds)))
    unseen = names[len(names) // 2 :]
    for script, pattern in SCRIPTS.items():
        written = pc.filter(unseen, pc.match_substring_regex(unseen, pattern)).to_pylist()
        tasks = [retyped_task(written, size, size // 20, rng) for _ in range(3)]
        yield _row(f"GLEIF, {script}, retyped", [(task, shipped_model()) for task in tasks])
    for place in ("fodors-zagats", "pittsburgh", "edinburgh", "singapore"):
        task = place_task(data / "places", place)
        yield _row(f"{place}, as listed", [(task, shipped_model())])


if __name__ == "__main__":
    parser = argument_parser(__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--folds", type=int, default=5, help="of AutoFuzzyJoin's tasks; 0 leaves them out")
    parser.add_argument("--size", type=int, default=20_000, help="names in a reference of retyped names")
    options = parser.parse_args()
    publish(list(measure(options.data, options.folds, options.size)), options.json)
