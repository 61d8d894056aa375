"""Join tasks with known answers: AutoFuzzyJoin's, and business names retyped with the usual differences."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gpumatch import match
from gpumatch.compute.text import STRING
from gpumatch.compute.trees import Trees
from gpumatch.names.matches import NameRows
from gpumatch.names.rerank.evidence import Evidence, count_words
from gpumatch.names.rerank.scores import Reranker, adjust, candidates_for
from gpumatch.search.nearest import Pairs, select
from gpumatch_kernels.primitives import Array

NUMBERED_SHARE = 0.15
LEGAL_FORMS = ("Ltd", "Limited", "Inc", "Incorporated", "LLC", "L.L.C.", "Co", "Company", "Corp", "GmbH", "S.A.", "BV")


@dataclass(frozen=True)
class Task:
    queries: list[str]
    reference: list[str]
    answers: Array
    """Each query's row in the reference, or -1."""
    keep_right: float = 0.25
    """How much it matters in fitting, beside the order, that right answers keep their cosine."""

    @cached_property
    def candidates(self) -> Pairs:
        found = match(self.queries, self.reference, candidates_for(1), 0, rerank=False)
        return Pairs(*(found[column].to_numpy() for column in ("left_row", "right_row", "score")))

    @cached_property
    def unequal(self) -> Pairs:
        return select(self.candidates, self.candidates.scores < 1)

    @cached_property
    def evidence(self) -> Evidence:
        """About the `unequal` candidates."""
        sides = [NameRows(pa.array(names, STRING), 0).keys for names in (self.queries, self.reference)]
        reranker = Reranker(*(count_words(keys.dictionary) for keys in sides))
        return reranker.compare(sides[0].dictionary_decode(), sides[1].dictionary_decode(), self.unequal).evidence()

    def accuracy(self, model: Trees | None) -> float:
        """The share of the queries with an answer that get it first, by plain cosine if there is no model."""
        scores = self.candidates.scores.copy()
        if model:
            scores[scores < 1] = adjust(self.unequal.scores, model.predict(self.evidence))
        first = select(self.candidates, self.candidates._replace(scores=scores).best(1))
        return float(np.sum(self.answers[first.queries] == first.rows) / np.sum(self.answers >= 0))


def autofj_tasks(folder: Path) -> list[Task]:
    tables = [pq.read_table(folder / f"autofj.{side}.parquet") for side in ("queries", "reference")]
    tasks = []
    for task in sorted(tables[0]["task"].unique().to_pylist()):
        queries, reference = (table.filter(pc.field("task") == task) for table in tables)
        answers = pc.index_in(queries["reference_id"], reference["id"]).fill_null(-1).to_numpy()
        tasks.append(Task(queries["name"].to_pylist(), reference["name"].to_pylist(), answers))
    return tasks


def legal_names(folder: Path) -> list[str]:
    """Sorted, so that a run of them holds whole families of funds and subsidiaries."""
    return sorted(set(pq.read_table(folder / "gleif.parquet")["name"].drop_null().to_pylist()))


def retyped_task(names: Sequence[str], size: int, queries: int, rng: random.Random) -> Task:
    """A reference of up to `size` of the names, drawn in short runs, and some of them retyped."""
    run = rng.choice([1, 5, 25])
    starts = (rng.randrange(len(names)) for _ in range(-(-size // run)))
    drawn = [name for start in starts for name in names[start : start + run]][:size]
    keys = NameRows(pa.array(drawn, STRING), 0).keys.to_pylist()
    reference = [name for key, name in dict(zip(keys, drawn, strict=True)).items() if key]
    answers = rng.sample(range(len(reference)), min(queries, len(reference)))
    return Task([retype(reference[row], rng) for row in answers], reference, np.array(answers), keep_right=2)


def with_numbered_rivals(task: Task, rng: random.Random) -> Task:
    """Some queries and their answers get a number, and a rival that is spelt like the query but has another."""
    queries, reference = list(task.queries), list(task.reference)
    for query, answer in enumerate(task.answers):
        if rng.random() < NUMBERED_SHARE:
            number, other = rng.sample(rng.choice([range(1, 30), range(2000, 2025)]), 2)
            reference.append(f"{queries[query]} {other}")
            reference[answer] += f" {number}"
            queries[query] += f" {number}"
    return replace(task, queries=queries, reference=reference)


def retype(name: str, rng: random.Random) -> str:
    words = name.split()
    for change in rng.sample(CHANGES, rng.choice([1, 1, 2, 2, 3])):
        change(words, rng.randrange(len(words)), rng)
    return " ".join(words)


def _misspell(words: list[str], at: int, rng: random.Random) -> None:
    word = words[at]
    if len(word) > 3 and word.isalpha():
        cut, letter = rng.randrange(len(word) - 1), rng.choice(word)
        first, second = word[cut], word[cut + 1]
        slip = rng.choice([second, second + first, letter + second, first + letter + second])
        words[at] = word[:cut] + slip + word[cut + 2 :]


def _abbreviate(words: list[str], at: int, rng: random.Random) -> None:
    word = words[at]
    if len(word) > 5 and word.isalpha():
        consonants = word[0] + "".join(letter for letter in word[1:] if letter not in "aeiouAEIOU")
        words[at] = rng.choice([word[: rng.choice([3, 4])], consonants[:3] + word[-1]])


def _change_legal_form(words: list[str], _: int, rng: random.Random) -> None:
    known = {form.upper().replace(".", "") for form in LEGAL_FORMS}
    if len(words) > 1 and words[-1].upper().replace(".", "") in known:
        words[-1:] = rng.choice([[], [rng.choice(LEGAL_FORMS)]])
    else:
        words.append(rng.choice(LEGAL_FORMS))


def _reorder(words: list[str], at: int, _: random.Random) -> None:
    words[:] = words[at:] + words[:at]


def _drop_word(words: list[str], at: int, _: random.Random) -> None:
    if at > 1 and len(words) > 3 and words[at].isalpha():
        del words[at]


def _glue(words: list[str], at: int, _: random.Random) -> None:
    words[at : at + 2] = ["".join(words[at : at + 2])]


CHANGES: list[Callable[[list[str], int, random.Random], None]] = [
    _misspell,
    _abbreviate,
    _change_legal_form,
    _reorder,
    _drop_word,
    _glue,
]
