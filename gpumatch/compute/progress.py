"""How far a stage has come: a bar on a terminal, and now and then a line in a log."""

import sys
from dataclasses import dataclass
from typing import Any

LAYOUT = "{desc:<10}{percentage:3.0f}% |{bar:30}| {elapsed}"
SECONDS_BETWEEN_LINES = 10.0


class Progress:
    """Counts finished partitions out of those begun so far, unless the stage's tasks report for themselves."""

    def __init__(self, stage: str = "", shown: bool = False) -> None:
        self._bar = _bar_for(stage) if shown else None
        self._is_counting = shown

    def expect(self, partitions: int) -> None:
        if self._bar is not None and self._is_counting:
            self._bar.total += partitions

    def finish_one(self) -> None:
        if self._bar is not None and self._is_counting:
            self._bar.update()

    def reporter(self, share: float) -> "Reporter":
        if share and self._bar is not None and self._is_counting:
            self._is_counting, self._bar.total, self._bar.n = False, 1, 0
        return Reporter(self._bar, share)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def _bar_for(stage: str) -> Any:
    from tqdm import tqdm

    style: dict[str, Any] = {"delay": 0.5}
    if not sys.stderr.isatty():
        seldom = {"delay": SECONDS_BETWEEN_LINES, "mininterval": SECONDS_BETWEEN_LINES}
        style = {"file": _Lines(), "ascii": True, "position": 0, **seldom}
    return tqdm(total=0, desc=stage, bar_format=LAYOUT, leave=False, miniters=0, **style)


@dataclass(frozen=True)
class Reporter:
    bar: Any
    share: float

    def __call__(self, done: float) -> None:
        if self.bar is not None:
            self.bar.update(min(done * self.share, self.bar.total - self.bar.n))

    def fingerprint(self) -> str:
        """Return a constant, since no result depends on a reporter."""
        return ""


class _Lines:
    """Takes what would redraw a bar, and gives each drawing a line of its own."""

    def write(self, text: str) -> None:
        if text.strip():
            print(text.strip(), file=sys.stderr, flush=True)
