"""Rows that are numbered straight through their partitions, so that a row's number says where it is."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, Generic, Self

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import spread
from gpumatch.compute.device import Device
from gpumatch.compute.partitions import Parts, Route, Runner, Value
from gpumatch.compute.records import Columns
from gpumatch.errors import InputError
from gpumatch_kernels.primitives import Array

MOST_ROWS = (1 << 31) - 1
ROWS_PER_PARTITION = 250_000
Pick = Callable[[Any, Array, int], Any]
"""Given a partition, some sorted numbers of its rows and the number of its first, returns what it holds for those."""


@dataclass(frozen=True, eq=False)
class _Request(Columns):
    row: Array
    asker: Array


@dataclass(frozen=True)
class Numbered(Generic[Value]):
    """Partition n stands for the rows from `bounds[n]` up to `bounds[n + 1]`."""

    parts: Parts[Value]
    bounds: tuple[int, ...]

    @classmethod
    def of(cls, runner: Runner, parts: Parts[Value]) -> Self:
        """Number the rows of some partitions from 0."""
        bounds = tuple(accumulate(runner.fetch(runner.map(len, parts)), initial=0))
        if bounds[-1] > MOST_ROWS:
            raise InputError(f"There are {bounds[-1]:,} rows of names; the limit is {MOST_ROWS:,}")
        return cls(parts, bounds)

    @property
    def count(self) -> int:
        return self.bounds[-1] - self.bounds[0]

    @property
    def first_rows(self) -> Parts[int]:
        return Parts(self.bounds[:-1])

    def holding(self, parts: Parts[Any]) -> "Numbered[Any]":
        """Return other partitions that stand for the same rows."""
        return Numbered(parts, self.bounds)

    def rounds(self, width: int) -> list["Numbered[Value]"]:
        """Return runs of so many partitions, for work whose intermediate results would not fit all at once."""
        starts = range(0, len(self.parts), width)
        return [Numbered(Parts(self.parts.handles[at : at + width]), self.bounds[at : at + width + 1]) for at in starts]

    def home_of(self, column: str) -> Route:
        """Return the route that sends a record to the partition of the row that one of its columns names."""
        ends = np.array(self.bounds[1:])
        return lambda rows: np.searchsorted(rows.device.xp.asarray(ends), getattr(rows, column), side="right")

    def cut_at(self, runner: Runner, bounds: tuple[int, ...]) -> "Numbered[pa.Table]":
        """Return Arrow tables in other partitions, with their rows in the same order."""
        if bounds == self.bounds:
            return self
        return Numbered(runner.exchange(len(bounds) - 1, _cut, self.parts, self.first_rows, bounds), bounds)

    def evened(self, runner: Runner, rows_per_partition: int | None = ROWS_PER_PARTITION) -> "Numbered[pa.Table]":
        """Return Arrow tables in as many partitions of equal size as suit the runner."""
        width = runner.width_for(self.count, rows_per_partition)
        return self.cut_at(runner, tuple(self.count * part // width for part in range(width + 1)))

    def take(self, runner: Runner, askers: Parts[Any], column: str, pick: Pick) -> Parts[Any]:
        """Return, for each partition of askers, what `pick` gives for the distinct rows in its column, in rising order.

        Row -1 asks for nothing.
        """
        if len(askers) == len(self.parts) == 1:
            return runner.map(pick, self.parts, runner.map(wanted_rows, askers, column), self.bounds[0])
        requests = runner.exchange(len(self.parts), _request, askers, column, Parts(range(len(askers))), self.bounds)
        return runner.exchange(len(askers), _reply, self.parts, requests, self.first_rows, len(askers), pick)


def wanted_rows(records: Columns, column: str) -> Array:
    """Return the distinct row numbers in a column, in rising order and without -1."""
    rows = getattr(records, column)
    return distinct_rows(rows[rows >= 0], records.device)[0]


def distinct_rows(rows: Array, device: Device) -> tuple[Array, Array]:
    """Return the distinct ones among some row numbers, in rising order, and each number's position among those."""
    size = int(rows.max()) + 1 if len(rows) else 0
    if size > 8 * len(rows):
        distinct, positions = device.factorize(rows)
        return distinct, positions.astype(np.int64)
    is_used = device.xp.zeros(size, bool)
    is_used[rows] = True
    return np.flatnonzero(is_used), (is_used.cumsum() - 1)[rows]


def pick_from_table(table: pa.Table, rows: Array, first_row: int) -> pa.Table:
    """Return some rows of an Arrow table. The numbers must be on the host."""
    return table.take(rows - first_row)


def pick_by_owner(records: Any, rows: Array, _first_row: int) -> Any:
    """Return the records whose `owner` is among the rows. They must be sorted by it."""
    starts = np.searchsorted(records.owner, rows)
    run, place = spread(np.searchsorted(records.owner, rows, side="right") - starts)
    return records.take(starts[run] + place)


def _cut(table: pa.Table, first_row: int, bounds: tuple[int, ...]) -> list[pa.Table]:
    """Return a piece for each new partition. A slice would carry the whole table's memory to another worker."""
    spans = pairwise(np.clip(np.array(bounds) - first_row, 0, len(table)))
    return [table.slice(start, stop - start).take(np.arange(stop - start)) for start, stop in spans]


def _spans(values: Array, bounds: Any) -> list[slice]:
    positions = np.searchsorted(values, np.asarray(bounds, like=values)).tolist()
    return [slice(start, stop) for start, stop in pairwise(positions)]


def _request(records: Columns, column: str, asker: int, bounds: tuple[int, ...]) -> list[_Request]:
    device, wanted = records.device, wanted_rows(records, column)
    runs = (wanted[span].copy() for span in _spans(wanted, bounds))
    return [_Request(rows, device.xp.full(len(rows), asker, np.int32), device=device) for rows in runs]


def _reply(part: Any, requests: _Request, first_row: int, askers: int, pick: Pick) -> list[Any]:
    return [pick(part, requests.row[span], first_row) for span in _spans(requests.asker, list(range(askers + 1)))]
