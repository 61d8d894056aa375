"""Join tasks with known answers: AutoFuzzyJoin's, and names of businesses and people that are retyped."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.synthetic.names import word_list
from gpumatch import match
from gpumatch.compute.device import CPU
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.compute.text import STRING
from gpumatch.compute.trees import Trees
from gpumatch.names.comparison import Comparison
from gpumatch.names.distinct import read_names, read_normalized
from gpumatch.names.joining import MARGIN, Decider, join_names, register_of, window_for
from gpumatch.names.numbered import Numbered
from gpumatch.names.register import Register
from gpumatch_kernels.primitives import Array
from scripts.retyping import retype

NUMBERED_SHARE = 0.1
LOCAL_NAMES = (
    *("{first} {surname}", "{first} {letter} {surname}", "{surname} {first}", "{surname} {first} {letter}"),
    *("{surname} {trade}", "{surname} {trade} LLC", "{surname} {trade} & {trade} INC", "{first} {surname} {trade}"),
    *("{town} {trade}", "{town} {trade} INC", "{town} {word} {trade}", "{town} {trade} {trade} ASSOCIATION"),
    *(
        "{word} {word} {trade} LLC",
        "{word} {trade} INC",
        "{letter} & {letter} {trade}",
        "{letter}{letter}{letter} {trade}",
    ),
    *("CITY OF {town}", "{town} TOWNSHIP", "{town} SCHOOL DISTRICT", "{trade} OF {town}", "{word} {trade} OF {town}"),
)
"""What a list of vendors holds beside large companies."""


@dataclass(frozen=True)
class TaskEvidence:
    """A row for each candidate of each query, in the order of the queries."""

    matrix: Array
    queries: Array
    is_right: Array
    verdicts: Array
    is_equal: Array


@dataclass(frozen=True)
class Task:
    queries: list[str]
    reference: list[str]
    answers: Array
    """Each query's row in the reference, or -1."""

    @cached_property
    def evidence(self) -> TaskEvidence:
        """What `join` would know of its candidates."""
        runner = Runner()
        left, right = (pa.table({"name": pa.array(names, STRING)}) for names in (self.queries, self.reference))
        register = Register(runner, read_names(runner, Numbered.of(runner, Parts([right])), read_normalized))
        queries = read_normalized(left, 0, CPU).queries()
        (pairs,) = register.neighbours(
            Numbered(Parts([queries]), (0, len(left))), window_for(register.words.size)
        ).handles
        pairs = pairs.near_the_closest(MARGIN)
        (found,), (part,) = register.names_in(Parts([pairs])).handles, register.names.parts.handles
        comparison, answers = Comparison.of(queries, found, pairs, register.words, False), self.answers[pairs.query]
        matrix, verdicts = comparison.evidence()
        is_right = (answers >= 0) & (part.rows.name[answers] == part.rows.name[pairs.row])
        return TaskEvidence(matrix, pairs.query, is_right, verdicts, comparison.is_equal)

    def best_matches(self, model: Trees) -> tuple[Array, Array]:
        """Return the probability of each query's best match by `join` with a model, and whether that is right."""
        runner, decider = Runner(), Decider(model, 0, is_shipped=True)
        left, right = (_numbered(runner, names) for names in (self.queries, self.reference))
        best = runner.gather(join_names(runner, left, register_of(runner, right), decider))
        return best.probability, self.are_right(np.arange(len(best)), best.row)

    def are_right(self, queries: Array, rows: Array) -> Array:
        return (self.answers[queries] == rows) & (rows >= 0)  # type: ignore[no-any-return]

    def accuracy(self, model: Trees) -> float:
        """Return the share of the queries with an answer that get it first."""
        return float(self.best_matches(model)[1].sum() / np.sum(self.answers >= 0))

    def match_accuracy(self, rerank: bool) -> float:
        """Return the same for `match`, with the shipped model or by the plain cosine."""
        found = match(self.queries, self.reference, 1, 0, rerank=rerank)
        return float(
            self.are_right(found["left_row"].to_numpy(), found["right_row"].to_numpy()).sum()
            / np.sum(self.answers >= 0)
        )

    def without_answers(self, parity: int) -> "Task":
        """Return the task with half of its answers taken out of the reference."""
        answers = np.unique(self.answers[self.answers >= 0])
        is_kept = np.ones(len(self.reference), bool)
        is_kept[np.random.default_rng(0).permutation(answers)[parity::2]] = False
        rows = np.append(np.where(is_kept, is_kept.cumsum() - 1, -1), -1)
        return Task(self.queries, [self.reference[row] for row in np.flatnonzero(is_kept)], rows[self.answers])


def _numbered(runner: Runner, names: list[str]) -> Numbered[pa.Table]:
    return Numbered.of(runner, Parts([pa.table({"name": pa.array(names, STRING)})]))


def autofj_tasks(folder: Path) -> list[Task]:
    tables = [pq.read_table(folder / f"autofj.{side}.parquet") for side in ("queries", "reference")]
    tasks = []
    for task in sorted(tables[0]["task"].unique().to_pylist()):
        queries, reference = (table.filter(pc.field("task") == task) for table in tables)
        answers = pc.index_in(queries["reference_id"], reference["id"]).fill_null(-1).to_numpy()
        tasks.append(Task(queries["name"].to_pylist(), reference["name"].to_pylist(), answers))
    return tasks


def legal_names(folder: Path) -> list[str]:
    """Return GLEIF's names, sorted so that a run of them holds whole families of funds and subsidiaries."""
    return sorted(set(pq.read_table(folder / "gleif.parquet")["name"].drop_null().to_pylist()))


def local_names(count: int, rng: random.Random) -> list[str]:
    """Return sorted names of people, small businesses and public bodies, with many surnames and towns in common."""
    people, sizes = word_list("people").to_pylist(), {"first": 400, "surname": count // 12, "town": count // 40}
    pools = {"first": people, "surname": people, "town": word_list("towns").to_pylist()}
    pools = {kind: rng.sample(words, min(sizes[kind] + 2, len(words))) for kind, words in pools.items()}
    pools |= {"trade": word_list("trades").to_pylist(), "word": word_list("english", ("1", "2")).to_pylist()}
    pools["letter"] = list("ABCDEFGHJKLMPRSTW")

    class Draw(dict[str, str]):
        def __missing__(self, kind: str) -> str:
            return str(pools[kind][int(len(pools[kind]) * rng.random() ** 2)])

    return sorted({rng.choice(LOCAL_NAMES).format_map(Draw()) for _ in range(count)})


def retyped_task(names: Sequence[str], size: int, queries: int, rng: random.Random) -> Task:
    """Return a reference of up to `size` of the names, drawn in short runs, and some of them retyped."""
    run = rng.choice([1, 5, 25])
    starts = (rng.randrange(len(names)) for _ in range(-(-size // run)))
    drawn = [name for start in starts for name in names[start : start + run]][:size]
    part = read_normalized(pa.table({"name": pa.array(drawn, STRING)}), 0, CPU)
    reference = [drawn[row] for row in part.queries().row]
    answers = rng.sample(range(len(reference)), min(queries, len(reference)))
    return Task([retype(reference[row], rng) for row in answers], reference, np.array(answers))


def with_numbered_rivals(task: Task, rng: random.Random) -> Task:
    """Give some queries and their answers a number, and a rival that is spelt like the query but has another."""
    queries, reference = list(task.queries), list(task.reference)
    for query, answer in enumerate(task.answers):
        if rng.random() < NUMBERED_SHARE:
            number, other = rng.sample(rng.choice([range(1, 30), range(2000, 2025)]), 2)
            reference.append(f"{queries[query]} {other}")
            reference[answer] += f" {number}"
            queries[query] += f" {number}"
    return replace(task, queries=queries, reference=reference)
