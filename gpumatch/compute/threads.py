"""Work spread over the CPU's cores. Arrow's thread count, which `OMP_NUM_THREADS` sets, is the one limit."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from itertools import islice
from typing import TypeVar

import pyarrow as pa

Item = TypeVar("Item")
Result = TypeVar("Result")

_this_thread = threading.local()


def thread_count() -> int:
    """Return how many threads the caller may use, which is one if it is already one of many."""
    return 1 if getattr(_this_thread, "is_pooled", False) else int(pa.cpu_count())


def in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield the function's result for each item, in order, working only a little ahead of the consumer."""
    threads = thread_count()
    if threads == 1 or (isinstance(items, list | range) and len(items) < 2):
        yield from map(function, items)
        return
    with _new_pool(threads) as pool:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def share_work(work: Callable[[int], object], items: range) -> None:
    """Do the work for every item. This thread starts at once and others join in, so even short work gains."""
    remaining, threads = iter(items), thread_count()

    def work_on() -> None:
        try:
            for item in remaining:
                work(item)
        finally:
            deque(remaining, 0)  # an error or an interrupt stops the others too

    helpers = [_waiting_pool(threads - 1, os.getpid()).submit(work_on) for _ in range(min(threads, len(items)) - 1)]
    work_on()
    for helper in helpers:
        if not helper.cancel():
            helper.result()


def _new_pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, initializer=setattr, initargs=(_this_thread, "is_pooled", True))


@lru_cache(1)
def _waiting_pool(threads: int, _process: int) -> ThreadPoolExecutor:
    """Return this process's idle threads. Threads do not survive a fork, so each process has its own."""
    return _new_pool(threads)


def read_ahead(items: Iterable[Item]) -> Iterator[Item]:
    """Make each item on another thread while the caller works on the one before. A single item starts no thread."""
    remaining = iter(items)
    yield from islice(remaining, 1)
    ready = list(islice(remaining, 1))
    with ThreadPoolExecutor(1) as pool:
        while ready:
            coming = pool.submit(lambda: list(islice(remaining, 1)))
            yield ready.pop()
            ready = coming.result()
