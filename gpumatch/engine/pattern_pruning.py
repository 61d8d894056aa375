"""A pattern without the alternatives that some text lacks the words for.

Arrow compiles a pattern on every call, in time that grows with its length. For a few strings that is nearly all the
work, and most of a word list, or the whole pattern, is plainly of no use to them.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

NEVER = "$."
_PIECE = re.compile(
    r"(?P<literal>(?:(?:[^\\.^$|?*+()\[{]|\\.)(?![?*+{]))+)"
    r"|(?P<symbol>\[\^?(?:\\.|[^\]\\])*\]|\(\?:|\\.|.)(?P<repeat>(?:[?*+]|\{[^}]*\})\??)?",
    re.DOTALL,
)
_OPTIONAL = re.compile(r"[?*]|\{0+[,}]")


@dataclass
class _Alternative:
    pieces: list["str | _Group"] = field(default_factory=list)
    literal: str = ""
    """The longest that it needs outside its groups."""
    captures: int = 0

    def pruned(self, text: str) -> str | None:
        pattern = ""
        for piece in self.pieces:
            if (kept := piece if isinstance(piece, str) else piece.pruned(text)) is None:
                return None
            pattern += kept
        return pattern


@dataclass
class _Group:
    opening: str
    alternatives: list[_Alternative]
    repeat: str

    def pruned(self, text: str) -> str | None:
        kept, may_match = [], False
        for alternative in self.alternatives:
            if alternative.literal in text and (pattern := alternative.pruned(text)) is not None:
                kept.append(pattern)
                may_match = True
            elif alternative.captures:  # later groups keep their numbers
                kept.append(NEVER + "()" * alternative.captures)
        if not may_match and not _OPTIONAL.match(self.repeat):
            return None
        return f"{self.opening}{'|'.join(kept or [NEVER])}){self.repeat}"


def prune(pattern: str, text: str) -> str | None:
    """A pattern that does the same to any part of `text`, or None if it cannot match. It must pass `check_pattern`."""
    return _parsed(pattern).pruned(text)


@lru_cache(1024)
def _parsed(pattern: str) -> _Group:
    return _group("(?:", _PIECE.finditer(pattern))


def _group(opening: str, pieces: Iterator[re.Match[str]]) -> _Group:
    """Takes pieces up to the bracket that closes it."""
    alternatives = [_Alternative()]
    for piece in pieces:
        last = alternatives[-1]
        match piece["symbol"]:
            case ")":
                return _Group(opening, alternatives, piece["repeat"] or "")
            case "|":
                alternatives.append(_Alternative())
            case "(" | "(?:" as bracket:
                last.pieces.append(inner := _group(bracket, pieces))
                last.captures += (bracket == "(") + sum(alternative.captures for alternative in inner.alternatives)
            case _:
                last.pieces.append(piece[0])
                last.literal = max(last.literal, re.sub(r"\\(.)", r"\1", piece["literal"] or ""), key=len)
    return _Group(opening, alternatives, "")
