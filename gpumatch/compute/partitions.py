"""Data in partitions, and the few things that a pipeline does with them.

A pipeline is written once against `Runner`. This one runs it in this process, and a subclass runs it on a cluster.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Generic, TypeVar

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import group_sums, stable_order, to_numpy
from gpumatch.compute.device import CPU, Advance, Device
from gpumatch.compute.progress import Progress
from gpumatch.compute.records import Columns
from gpumatch.compute.string_index import StringIndex, distinct_strings, hash_strings
from gpumatch.compute.text import Text
from gpumatch.compute.threads import in_threads, thread_count
from gpumatch_kernels.primitives import Array

Value = TypeVar("Value")
Rows = TypeVar("Rows", bound="pa.Table | Columns")
"""One partition: typed columns on a device, or an Arrow table on the host."""
Route = Callable[[Any], Array]
"""Gives each row a non-negative number. Rows with the same number meet in one partition."""
GPU_PARTITION_SCALE = 20
"""How much larger a partition is on a GPU, where each launch costs much and needs many rows to fill the device."""
SKETCH = 4096
"""How many of the lowest hashes an estimate of distinct values rests on. Its error is about 2%."""


@dataclass(frozen=True)
class Parts(Generic[Value]):
    """One value per partition, or whatever stands for it on a cluster."""

    handles: Sequence[Any]

    def __len__(self) -> int:
        return len(self.handles)

    def each(self, width: int) -> Iterator["Parts[Value]"]:
        """Yield each partition in turn, repeated so that it stands beside every one of `width` others."""
        return (Parts([handle] * width) for handle in self.handles)


class Stored(ABC):
    """Stands for a partition that is read only when a task needs it."""

    @abstractmethod
    def load(self) -> Any: ...


Stage = Callable[[], Parts[Any]]
Keeper = Callable[["Runner", str, Stage], Parts[Any]]
"""Gives a named stage's result: from an earlier run, or else by running and saving it."""


@dataclass
class Runner:
    device: Device = CPU
    show_progress: bool = False
    partitions: int | None = None
    """How many partitions to use, if not as many as suit the data. Results do not depend on it."""
    keeper: Keeper | None = None
    seconds: dict[str, float] = field(default_factory=dict)
    """The time that each stage took."""
    _progress: Progress = field(default_factory=Progress, init=False)

    @property
    def threads(self) -> int:
        """How many partitions are worked on at once."""
        return thread_count()

    @property
    def device_here(self) -> Device:
        """The device for work that this process does itself, even when there is a cluster."""
        return self.device

    @property
    def gpus(self) -> int:
        """How many GPUs share the partitions, if the device is one."""
        return 1

    def map(self, function: Callable[..., Value], *arguments: Any) -> Parts[Value]:
        """Call `function` once per partition. Arguments that are not `Parts` go to every call."""
        calls, results = per_partition(arguments), []
        self._progress.expect(len(calls))
        each = in_threads if self.device.name == CPU.name else map  # one partition fills a GPU
        for result in each(lambda call: function(*map(loaded, call)), calls):
            results.append(result)
            self._progress.finish_one()
        return Parts(results)

    def fetch(self, parts: Parts[Value]) -> list[Value]:
        """Bring the values to this process. Only for what is small."""
        return list(map(loaded, parts.handles))

    def stream(self, parts: Parts[Value]) -> Iterator[Value]:
        """Bring the values to this process one at a time."""
        for handle in parts.handles:
            yield from self.fetch(Parts([handle]))

    def exchange(self, width: int, deal: Callable[..., list[Rows]], *arguments: Any) -> Parts[Rows]:
        """Call `deal` on each partition to get `width` pieces. New partition n joins their nth pieces, in order."""
        pieces = self.fetch(self.map(deal, *arguments))
        return self.map(concatenate, Parts(list(zip(*pieces, strict=True))))

    def shuffle(self, tables: Parts[Rows], route: Route, width: int) -> Parts[Rows]:
        """Regroup rows into `width` partitions, keeping their order."""
        if width == len(tables) == 1:
            return tables
        return self.exchange(width, split, tables, route, width)

    def total(self, tables: Parts[Rows], key: str, width: int) -> Parts[Rows]:
        """Merge counts into one row per `key`, with the sum of every other column. See `total_by`."""
        return self.map(total_by, self.shuffle(tables, by_key(key), width), key)

    def look_up(self, questions: Parts[Any], answers: Parts[Rows], key: str) -> Parts[Rows]:
        """Return, for each partition of questions, the answers whose `key` it holds. Every answer must be asked for."""
        askers, width = len(questions), len(answers)
        if askers == 1:
            return self.shuffle(answers, by_text(key), 1)
        asked = self.exchange(width, _ask, questions, key, Parts(range(askers)), width)
        return self.exchange(askers, _reply, asked, self.shuffle(answers, by_text(key), width), key, askers)

    def share_out(self, pieces: Sequence[Value], shares: int | None = None) -> Parts[Sequence[Value]]:
        """Divide an input's pieces into runs, each for one task to stream through."""
        shares = shares or self.partitions or self._shares_for(len(pieces))
        runs = np.array_split(np.arange(len(pieces)), max(min(shares, len(pieces)), 1))
        return Parts([[pieces[at] for at in run] for run in runs])

    def _shares_for(self, pieces: int) -> int:
        return 1

    def width_for(self, rows: int, rows_per_partition: int | None) -> int:
        """Return how many partitions to hold rows in. `None` suits work that is threaded by its kernels."""
        if self.partitions or rows_per_partition is None:
            return self.partitions or 1
        if self.device.name != CPU.name:
            size = rows_per_partition * GPU_PARTITION_SCALE
            return max(-(-rows // size), min(self.gpus, rows // 5000), 1)
        return max(-(-rows // rows_per_partition), min(self.threads, rows // 5000), 1)

    def count_rows(self, tables: Parts[Rows]) -> int:
        return sum(self.fetch(self.map(len, tables)))

    def estimate_distinct(self, tables: Parts[Rows], key: str) -> int:
        """Return about how many distinct values a column has. No partition may repeat one."""
        if len(tables) == 1:
            return self.count_rows(tables)
        lowest = np.unique(np.concatenate(self.fetch(self.map(_lowest_hashes, tables, key))))
        return len(lowest) if len(lowest) < SKETCH else (SKETCH << 63) // int(lowest[SKETCH - 1])

    def gather(self, tables: Parts[Rows]) -> Rows:
        return concatenate(self.fetch(tables))

    def keep(self, name: str, compute: Callable[[], Parts[Rows]]) -> Parts[Rows]:
        """Run a stage whose result is worth resuming from.

        A saved result is used while all that `compute` closes over is unchanged, so it must read nothing else. An
        object that stands for outside state, such as a database, says what that is with a `fingerprint()` method.
        """
        with self.stage(name):
            return self.keeper(self, name, compute) if self.keeper else compute()

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Time a stage and show its progress."""
        start, outer = time.perf_counter(), self._progress
        try:
            with closing(Progress(name, self.show_progress)) as self._progress:
                yield
        finally:
            self._progress = outer
        self.seconds[name] = self.seconds.get(name, 0) + time.perf_counter() - start

    def advance_by(self, share: float) -> Advance:
        """Return the function with which a task that is `share` of the current stage reports its progress."""
        return self.advance_here(share)

    def advance_here(self, share: float) -> Advance:
        """Return what `advance_by` does, for work that this process does itself even when there is a cluster."""
        return self._progress.reporter(share)


def per_partition(arguments: Sequence[Any]) -> list[tuple[Any, ...]]:
    """Return the arguments of each call in a `map`."""
    (width,) = {len(argument) for argument in arguments if isinstance(argument, Parts)}
    columns = [argument.handles if isinstance(argument, Parts) else [argument] * width for argument in arguments]
    return list(zip(*columns, strict=True))


def loaded(handle: Any) -> Any:
    return handle.load() if isinstance(handle, Stored) else handle


def column_of(rows: Rows, name: str) -> Any:
    return getattr(rows, name) if isinstance(rows, Columns) else rows[name]


def by_text(column: str) -> Route:
    return lambda rows: hash_strings(column_of(rows, column))


def by_number(column: str) -> Route:
    return lambda rows: getattr(rows, column) if isinstance(rows, Columns) else rows[column].to_numpy()


def by_key(column: str) -> Route:
    """Route rows by a column of text or, in `Columns`, of any int64 values, such as hashes."""

    def route(rows: Any) -> Array:
        keys = column_of(rows, column)
        is_text = isinstance(keys, Text | pa.ChunkedArray)
        return hash_strings(keys) if is_text else (keys ^ (keys >> 32)) & 0x7FFFFFFF

    return route


def split(rows: Rows, route: Route, width: int) -> list[Rows]:
    """Return a piece for each partition. Each owns its memory, so that it can be sent or freed alone."""
    if width == 1:
        return [rows]
    whole: Any = concatenate([rows])
    return [whole.take(positions) for positions in _rows_of_each(route(whole) % width, width)]


def total_by(rows: Rows, key: str) -> Rows:
    """Return one row per key, with the int64 sums of the other columns, which hold integers or booleans.

    In `Columns` the key is text, which keeps the order of its first rows, or int64, which is sorted.
    """
    if not isinstance(rows, Columns):
        return _total_table_by(rows, key)  # type: ignore[no-any-return]
    keys = getattr(rows, key)
    if isinstance(keys, Text):
        firsts, groups = distinct_strings(keys)
        distinct: Any = keys.take(firsts)
    else:
        distinct, groups = rows.device.factorize(keys)
    return rows.apply(lambda column: distinct if column is keys else group_sums(groups, column, len(distinct)))


def _total_table_by(table: pa.Table, key: str) -> pa.Table:
    keys = table[key].combine_chunks().dictionary_encode(null_encoding="encode")
    totals = {key: keys.dictionary}
    for column in table.drop_columns(key).column_names:
        values = to_numpy(table[column])
        totals[column] = np.zeros(len(keys.dictionary), np.result_type(values, np.int64))
        np.add.at(totals[column], keys.indices.to_numpy(), values.astype(totals[column].dtype, copy=False))
    return pa.table(totals)


def concatenate(parts: Sequence[Rows]) -> Rows:
    """Return the rows of several parts, one part after another, with each column in one piece."""
    is_typed = isinstance(parts[0], Columns)
    joined: Any = Columns.concatenate(parts) if is_typed else pa.concat_tables(parts).combine_chunks()
    return joined  # type: ignore[no-any-return]


def _rows_of_each(targets: Array, width: int) -> list[Array]:
    order = stable_order(targets)
    bounds = np.searchsorted(targets[order], np.arange(width + 1, like=targets)).tolist()
    return [order[start:stop] for start, stop in pairwise(bounds)]


@dataclass(frozen=True, eq=False)
class _Asked(Columns):
    key: Text
    asker: Array
    """The partition that wants the key's answer."""


def _ask(questions: Rows, key: str, asker: int, width: int) -> list[_Asked]:
    device = questions.device if isinstance(questions, Columns) else CPU
    askers = device.xp.full(len(questions), asker, np.int32)
    return split(_Asked(Text.of(column_of(questions, key), device), askers, device=device), by_text("key"), width)


def _reply(asked: _Asked, answers: Any, key: str, askers: int) -> list[Any]:
    found = StringIndex(column_of(answers, key)).find(asked.key)
    found, asker = found[found >= 0], asked.asker[found >= 0]
    return [answers.take(found[rows]) for rows in _rows_of_each(asker, askers)]


def _lowest_hashes(rows: Rows, key: str) -> Array:
    device = rows.device if isinstance(rows, Columns) else CPU
    return device.to_host(np.sort(hash_strings(column_of(rows, key)))[:SKETCH].copy())
