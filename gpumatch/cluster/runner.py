"""A `Runner` whose partitions are futures on a Dask cluster.

Every future can be made again from its task, and nothing is scattered, so a lost worker loses only time.
"""

import logging
import math
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from distributed import Future, KilledWorker, as_completed

from gpumatch.cluster.held import Held, on_host
from gpumatch.compute.device import CPU, Advance, Device, ignore_progress
from gpumatch.compute.partitions import Parts, Rows, Runner, Stored, Value, concatenate, loaded, per_partition
from gpumatch.errors import DeviceError

SHARED_BYTES = 1 << 16
"""Larger arguments that every call takes go to each worker once."""
MOST_PIECES = 4096
"""An exchange of more pieces than this goes in two rounds, which keeps the number of tasks down."""
BYTES_PER_PIECE = 500_000_000
"""A task holds the answers to its share of the rows. A piece of Parquet is about a million, and all may differ."""
MOST_PIECES_PER_SHARE = 32
NAMES_PER_SHARD = 2_000_000
WORTH_SPREADING = 50_000
"""On fewer rows, the tasks of a shuffle cost more than a second worker saves. A search is another matter."""


@dataclass(kw_only=True)
class ClusterRunner(Runner):
    client: Any

    def __post_init__(self) -> None:
        self._workers = set(self.client.nthreads())

    @cached_property
    def threads(self) -> int:
        return max(sum(self.client.nthreads().values()), 1)

    @property
    def device_here(self) -> Device:
        return CPU

    @property
    def gpus(self) -> int:
        return max(len(self._workers), 1)

    def map(self, function: Callable[..., Value], *arguments: Any) -> Parts[Value]:
        return self._finished(self._start(function, arguments))

    def fetch(self, parts: Parts[Value]) -> list[Value]:
        """Bring the values to this process, and to its CPU, since it may have no GPU."""
        if self.device.name != CPU.name:
            parts = Parts(self._start(on_host, [parts, self.device]))
        futures = {at: handle for at, handle in enumerate(parts.handles) if isinstance(handle, Future)}
        with _surviving_workers():
            values = self.client.gather(futures)
        return [loaded(values.get(at, handle)) for at, handle in enumerate(parts.handles)]

    def exchange(self, width: int, deal: Callable[..., list[Rows]], *arguments: Any) -> Parts[Rows]:
        return self._finished(self._join_pieces(self._start(deal, arguments), width))

    def keep(self, name: str, compute: Callable[[], Parts[Rows]]) -> Parts[Rows]:
        tables = super().keep(name, compute)
        with self.stage(name):  # its last task may still be running
            self._wait([handle for handle in tables.handles if isinstance(handle, Future)])
        return tables

    def width_for(self, rows: int, rows_per_partition: int | None) -> int:
        is_small = rows_per_partition and rows < min(rows_per_partition, WORTH_SPREADING) and not self.partitions
        shard = NAMES_PER_SHARD if self.device.name == CPU.name else NAMES_PER_SHARD // 4  # it is scaled up there
        return 1 if is_small else super().width_for(rows, rows_per_partition or shard)

    def advance_by(self, share: float) -> Advance:
        """Return a function that does nothing, since finished tasks move the bar."""
        return ignore_progress

    def _shares_for(self, pieces: int) -> int:
        workers = self.client.scheduler_info(n_workers=-1)["workers"].values()
        fits = [
            worker["memory_limit"] // worker["nthreads"] // BYTES_PER_PIECE
            for worker in workers
            if worker["memory_limit"]
        ]
        return math.ceil(pieces / max(min([MOST_PIECES_PER_SHARE, *fits]), 1) / self.threads) * self.threads

    def _start(self, function: Callable[..., Any], arguments: Sequence[Any]) -> list[Future]:
        calls = per_partition([value if isinstance(value, Parts) else self._share(value) for value in arguments])
        return self._submit(function, calls)

    def _share(self, value: Any) -> Any:
        held = _handle(value)
        return self._submit(_itself, [(held,)])[0] if held.__sizeof__() > SHARED_BYTES else held

    def _submit(self, function: Callable[..., Any], calls: Sequence[Sequence[Any]], priority: int = 0) -> list[Future]:
        # The scheduler learns how long tasks take by the start of their keys.
        name = f"{getattr(function, '__name__', 'task').strip('_<>')}-{secrets.token_hex(16)}"
        columns = zip(*([Held(function), *map(_handle, call)] for call in calls), strict=True)
        return list(self.client.map(_call, *columns, key=[(name, at) for at in range(len(calls))], priority=priority))

    def _join_pieces(self, dealt: list[Future], width: int) -> list[Future]:
        """Turn lists of `width` pieces into `width` partitions, the nth of which joins every list's nth piece."""
        fan = math.isqrt(width - 1) + 1
        if len(dealt) * width <= MOST_PIECES or len(dealt) <= fan:
            return self._transpose(dealt, range(width), _join)
        # First, runs of lists trade slices. Each then holds a few targets' rows from the whole of its run.
        spans = [slice(start, min(start + fan, width)) for start in range(0, width, fan)]
        runs = [self._transpose(dealt[start : start + fan], spans, _join_each) for start in range(0, len(dealt), fan)]
        return [
            joined
            for span, lists in zip(spans, zip(*runs, strict=True), strict=True)
            for joined in self._transpose(lists, range(span.stop - span.start), _join)
        ]

    def _transpose(self, lists: Sequence[Future], picks: Sequence[Any], join: Callable[..., Any]) -> list[Future]:
        """Join each pick of every list. Picking is done where a list is, so that only pieces travel, and at once."""
        pieces = self._submit(_pick, [(whole, pick) for whole in lists for pick in picks], priority=1)
        return self._submit(join, [pieces[at :: len(picks)] for at in range(len(picks))], priority=1)

    def _finished(self, futures: list[Future]) -> Parts[Any]:
        """Wait for some tasks, but not for a lone one: on little data the round trip takes longer than the work."""
        if len(futures) > 1:
            self._wait(futures)
        return Parts(futures)

    def _wait(self, futures: list[Future]) -> None:
        self._progress.expect(len(futures))
        with _surviving_workers():
            for future in as_completed(futures, loop=self.client.loop):
                if future.status in ("error", "cancelled"):
                    future.result()
                self._progress.finish_one()
        workers, self._workers = self._workers, set(self.client.nthreads())
        for lost in workers - self._workers:
            logging.getLogger("gpumatch").warning(
                f"Lost the worker at {lost}, perhaps out of memory; its work is redone"
            )


@contextmanager
def _surviving_workers() -> Iterator[None]:
    try:
        yield
    except KilledWorker as error:
        raise DeviceError(
            f"workers keep dying on one task ({error.task[0].partition('-')[0]}). "
            "They may need more memory, or more disk to spill to"
        ) from None


def _handle(value: Any) -> Any:
    return value if isinstance(value, Future | Stored) else Held(value)


def _call(function: Held, *arguments: Any) -> Held:
    return Held(function.load()(*map(loaded, arguments)))


def _itself(value: Value) -> Value:
    return value


def _pick(pieces: list[Rows], at: int | slice) -> Any:
    return pieces[at]


def _join(*pieces: Rows) -> Rows:
    return concatenate(pieces)


def _join_each(*lists: list[Rows]) -> list[Rows]:
    return [concatenate(pieces) for pieces in zip(*lists, strict=True)]
