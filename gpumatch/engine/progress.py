"""How far a stage has come: a bar on a terminal, and now and then a line in a log."""

import sys
from dataclasses import dataclass
from typing import Any

from tqdm import tqdm

LAYOUT = "{desc:<10}{percentage:3.0f}% |{bar:30}| {elapsed}"
SECONDS_BETWEEN_LINES = 10.0


class Progress:
    """Counts finished partitions out of those begun so far, unless the stage's tasks report for themselves."""

    def __init__(self, stage: str = "", shown: bool = False) -> None:
        style: dict[str, Any] = {"delay": 0.5}
        if shown and not sys.stderr.isatty():
            style = {
                "file": _Lines(),
                "ascii": True,
                "delay": SECONDS_BETWEEN_LINES,
                "mininterval": SECONDS_BETWEEN_LINES,
                "position": 0,
            }
        self._bar = tqdm(total=0, desc=stage, bar_format=LAYOUT, leave=False, miniters=0, disable=not shown, **style)
        self._is_reported = False

    def expect(self, partitions: int) -> None:
        if not self._is_reported:
            self._bar.total += partitions

    def finish_one(self) -> None:
        if not self._is_reported:
            self._bar.update()

    def reporter(self, share: float) -> "Reporter":
        if share and not self._is_reported:
            self._is_reported, self._bar.total, self._bar.n = True, 1, 0
        return Reporter(self._bar, share)

    def close(self) -> None:
        self._bar.close()


@dataclass(frozen=True)
class Reporter:
    bar: Any
    share: float

    def __call__(self, done: float) -> None:
        self.bar.update(min(done * self.share, self.bar.total - self.bar.n))

    def fingerprint(self) -> str:
        """No result depends on it."""
        return ""


class _Lines:
    """Takes what would redraw a bar, and gives each drawing a line of its own."""

    def write(self, text: str) -> None:
        if text.strip():
            print(text.strip(), file=sys.stderr, flush=True)
