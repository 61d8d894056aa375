"""Data in partitions, and the few things that a pipeline does with them.

A pipeline is written once against `Runner`. This one runs it in this process, and a subclass runs it on a cluster.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np
import pyarrow as pa
from tqdm import tqdm

from gpumatch.engine.arrays import offsets_of
from gpumatch.engine.device import CPU, Advance, Device
from gpumatch.engine.lookup import StringIndex, hash_strings
from gpumatch.engine.threads import in_threads, thread_count
from gpumatch_kernels.primitives import Array

Value = TypeVar("Value")
Route = Callable[[pa.Table], Array]
"""Gives each row a non-negative number. Rows with the same number meet in one partition."""


@dataclass(frozen=True)
class Parts(Generic[Value]):
    """One value per partition, or whatever stands for it on a cluster."""

    handles: Sequence[Any]

    def __len__(self) -> int:
        return len(self.handles)

    def each(self, width: int) -> Iterator["Parts[Value]"]:
        """Each partition in turn, standing beside every one of `width` others."""
        return (Parts([handle] * width) for handle in self.handles)


@dataclass
class Runner:
    device: Device = CPU
    show_progress: bool = False
    partitions: int | None = None
    """How many partitions to use, if not as many as suit the data. Results do not depend on it."""
    seconds: dict[str, float] = field(default_factory=dict)
    """The time that each stage took."""
    _bar: Any = field(default=None, init=False)

    def map(self, function: Callable[..., Value], *arguments: Any) -> Parts[Value]:
        """Call `function` once per partition. Arguments that are not `Parts` go to every call."""
        return Parts(list(in_threads(lambda call: function(*call), per_partition(arguments))))

    def fetch(self, parts: Parts[Value]) -> list[Value]:
        """Bring the values to this process. Only for what is small."""
        return list(parts.handles)

    def stream(self, parts: Parts[Value]) -> Iterator[Value]:
        """Bring the values to this process one at a time."""
        for handle in parts.handles:
            yield from self.fetch(Parts([handle]))

    def shuffle(self, tables: Parts[pa.Table], route: Route, width: int) -> Parts[pa.Table]:
        """Regroup rows into `width` partitions, keeping their order."""
        pieces = self.fetch(self.map(split, tables, route, width))
        return self.map(concatenate, Parts(list(zip(*pieces, strict=True))))

    def total(self, tables: Parts[pa.Table], key: str, width: int) -> Parts[pa.Table]:
        """Merge counts: one row per `key`, with the sum of every other column."""
        return self.map(total_by, self.shuffle(tables, by_text(key), width), key)

    def share_out(self, pieces: Sequence[Value]) -> Parts[Sequence[Value]]:
        """Runs of an input's pieces, each for one task to stream through."""
        runs = np.array_split(np.arange(len(pieces)), max(min(self.partitions or 1, len(pieces)), 1))
        return Parts([[pieces[at] for at in run] for run in runs])

    def width_for(self, rows: int, rows_per_partition: int | None) -> int:
        """How many partitions to hold rows in. `None` suits work that is threaded by its kernels."""
        if self.partitions or rows_per_partition is None:
            return self.partitions or 1
        return max(-(-rows // rows_per_partition), min(thread_count(), rows // 5000), 1)

    def count_rows(self, tables: Parts[pa.Table]) -> int:
        return sum(self.fetch(self.map(len, tables)))

    def gather(self, tables: Parts[pa.Table]) -> pa.Table:
        return concatenate(self.fetch(tables))

    def keep(self, name: str, compute: Callable[[], Parts[pa.Table]]) -> Parts[pa.Table]:
        """Run a stage whose result is worth resuming from."""
        with self.stage(name):
            return compute()

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Time a stage and show its progress."""
        start = time.perf_counter()
        layout = "{desc:<10}{percentage:3.0f}% |{bar:30}| {elapsed}"
        self._bar = tqdm(total=1, desc=name, bar_format=layout, delay=0.5, leave=False, disable=not self.show_progress)
        with self._bar:
            yield
        self.seconds[name] = self.seconds.get(name, 0) + time.perf_counter() - start

    def advance_by(self, share: float) -> Advance:
        """For a task that is `share` of the current stage to report its progress with."""
        bar = self._bar
        return lambda done: bar.update(min(done * share, 1 - bar.n))

    def look_up(self, questions: Parts[pa.Table], answers: Parts[pa.Table], key: str) -> Parts[pa.Table]:
        """For each partition of questions, the answers whose `key` it holds. Every answer was asked for."""
        if len(questions) == 1:
            return self.shuffle(answers, by_text(key), 1)
        asked = self.map(_sign, questions, key, Parts(range(len(questions))))
        width = len(answers)
        replies = self.map(_reply, self.shuffle(asked, by_text(key), width), self.shuffle(answers, by_text(key), width))
        return self.map(pa.Table.drop_columns, self.shuffle(replies, by_number("asker"), len(questions)), "asker")


def per_partition(arguments: Sequence[Any]) -> list[tuple[Any, ...]]:
    """The arguments of each call in a `map`."""
    (width,) = {len(argument) for argument in arguments if isinstance(argument, Parts)}
    columns = [argument.handles if isinstance(argument, Parts) else [argument] * width for argument in arguments]
    return list(zip(*columns, strict=True))


def by_text(column: str) -> Route:
    return lambda table: hash_strings(table[column]) >> 16  # the low bits choose a slot in a StringIndex


def by_number(column: str) -> Route:
    return lambda table: table[column].to_numpy()


def split(table: pa.Table, route: Route, width: int) -> list[pa.Table]:
    """Each piece owns its memory, so that it can be sent or freed alone."""
    if width == 1:
        return [table]
    targets = (route(table) % width).astype(np.uint16)
    order = np.argsort(targets, kind="stable")
    table = table.combine_chunks()
    return [table.take(rows) for rows in np.split(order, offsets_of(np.bincount(targets, minlength=width))[1:-1])]


def total_by(table: pa.Table, key: str) -> pa.Table:
    counts = [column for column in table.column_names if column != key]
    totals = table.group_by(key, use_threads=False).aggregate([(column, "sum") for column in counts])
    return totals.select([key, *(f"{column}_sum" for column in counts)]).rename_columns([key, *counts])


def concatenate(tables: Sequence[pa.Table]) -> pa.Table:
    return pa.concat_tables(tables).combine_chunks()


def _sign(questions: pa.Table, key: str, asker: int) -> pa.Table:
    return pa.table({key: questions[key], "asker": np.full(len(questions), asker, np.int32)})


def _reply(asked: pa.Table, answers: pa.Table) -> pa.Table:
    key = asked.column_names[0]
    found = StringIndex(answers[key]).find(asked[key])
    return answers.take(found[found >= 0]).append_column("asker", asked["asker"].filter(found >= 0))
