"""Work that costs about as much for many requests as for one, such as a commit."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

Request = TypeVar("Request")
Reply = TypeVar("Reply")
LARGEST_GROUP = 64


class Batcher(Generic[Request, Reply]):
    """Requests that arrive while it is busy make the next group. It never waits for a group to fill."""

    def __init__(self, work: Callable[[list[Request]], Sequence[Reply | Exception]]) -> None:
        self._work, self._thread = work, ThreadPoolExecutor(1)
        self._waiting: deque[tuple[Request, Future[Reply]]] = deque()

    def submit(self, request: Request) -> Future[Reply]:
        """Return the future reply to a request. It cannot be cancelled."""
        future: Future[Reply] = Future()
        future.set_running_or_notify_cancel()
        self._waiting.append((request, future))
        self._thread.submit(self._do_group)
        return future

    def close(self) -> None:
        self._thread.shutdown()

    def _do_group(self) -> None:
        group = [self._waiting.popleft() for _ in range(min(len(self._waiting), LARGEST_GROUP))]
        try:
            replies = self._work([request for request, _ in group]) if group else []
        except Exception as error:
            replies = [error] * len(group)
        for (_, future), reply in zip(group, replies, strict=True):
            if isinstance(reply, Exception):
                future.set_exception(reply)
            else:
                future.set_result(reply)
