"""The regular expressions that mean the same to Arrow's RE2 and to libcudf."""

import re
from functools import lru_cache
from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.errors import InputError

MOST_REPEATS = 999
_TOKEN = re.compile(r"\\.|\[\^?(?:\\.|[^\]\\])*\]|\(\?.?|\{[^}]*\}\??|[*+?][?+]?|.", re.DOTALL)
_ESCAPABLE = frozenset(r"\.^$|?*+()[]{}-/")
_ESCAPES = str.maketrans({character: f"\\{character}" for character in _ESCAPABLE - set("-/")})
_COUNT = re.compile(r"\{([0-9]+)(?:,([0-9]*))?\}\??")


def check_pattern(pattern: str, replacement: str = "") -> None:
    """Raise an InputError that says why a pattern is outside the subset."""
    try:
        compiled = re.compile(pattern)
        compiled.sub(replacement, "")
    except re.error as error:
        raise InputError(f"not a regular expression: {error}") from None
    tokens = _TOKEN.findall(pattern)
    for token in tokens:
        if fault := _fault_in(token):
            raise InputError(f"{token} {fault}")
    if compiled.search("") or any(not match.group() for match in compiled.finditer("A1 *")):
        raise InputError("it can match nothing at all, which the GPU treats differently")
    _check_repeated_groups(tokens, replacement)
    if re.search(r"\\[^1-9]|\\[1-9][0-9]|\$\{", replacement):
        raise InputError(r"a replacement may hold only plain text and \1 to \9")
    try:
        pc.match_substring_regex(pa.array([""]), pattern)
    except pa.ArrowInvalid as error:
        raise InputError(str(error)) from None


def literal(text: str) -> str:
    """Return a pattern that matches just this text."""
    return text.translate(_ESCAPES)


@lru_cache(1024)
def count_groups(pattern: str) -> int:
    """Return how many groups capture."""
    return _TOKEN.findall(pattern).count("(")


def _check_repeated_groups(tokens: list[str], replacement: str) -> None:
    opened: list[int] = []
    for at, (token, following) in enumerate(pairwise([*tokens, ""])):
        if token.startswith("("):
            opened.append(at)
        elif token == ")":
            start = opened.pop()
            if not _repeats(following):
                continue
            group = "".join(tokens[start : at + 1])
            if re.fullmatch(group, ""):  # libcudf raises, crashes or hangs on these
                raise InputError(f"{group}{following} repeats a group that can match nothing")
            for number in range(tokens[:start].count("(") + 1, tokens[:at].count("(") + 1):
                if f"\\{number}" in replacement:
                    problem = f"\\{number} is repeated in {group}{following}, and devices differ on which copy it keeps"
                    raise InputError(f"{problem}; put a group around the whole repeat")


def _repeats(token: str) -> bool:
    """Tell whether a token lets what is before it match more than once."""
    if count := _COUNT.fullmatch(token):
        least, most = count.groups()
        return most == "" or int(most or least) > 1
    return token.startswith(("*", "+"))


def _fault_in(token: str) -> str | None:
    if any(escaped not in _ESCAPABLE for escaped in re.findall(r"\\(.)", token, re.DOTALL)):
        return "has an escape that differs between devices; spell out a class such as [0-9]"
    if token.startswith("[") and (
        re.search(r"[^\\\[^]-\\|\\.-[^\]]", token) or "[:" in token or token in ("[]", "[^]")
    ):
        return "has a named class, or an escape at the end of a range"
    if token.startswith("(?") and token != "(?:":
        return "starts a lookaround, flag or named group; only (?: is allowed"
    if token in ("*+", "++", "?+"):
        return "is a possessive repeat"
    if token.startswith("{"):
        count = _COUNT.fullmatch(token)
        if not count or max(int(bound or 0) for bound in count.groups()) > MOST_REPEATS:
            return f"is not a count such as {{2,5}} of at most {MOST_REPEATS}"
    return None
