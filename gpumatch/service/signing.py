"""A transaction's signature. The cleanup rules run on one string here, since a column of one takes milliseconds."""

import re
import string
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from gpumatch.compute.folding import fold
from gpumatch.merchants.reading.cleanup import SECTIONS
from gpumatch.merchants.reading.features import LONG
from gpumatch.merchants.reading.parse import Parser, tidy

LONGEST_KEY = 600
"""Some characters fold into many, and PostgreSQL cannot index a long text."""
REMEMBERED_DESCRIPTORS = 1 << 15
_DIGIT = re.compile("[0-9]")
_PUNCTUATION = re.compile(f"[{re.escape(string.punctuation)}]")
_STORE_NUMBER = re.compile(r"(?:STORE|STR|NO|UNIT|[ .#])*([A-Z]?[0-9]{1,6}[A-Z]?)(?:[ -]*$| )")


class _Respelling(dict[int, str]):
    """A table for `str.translate` that fills itself."""

    def __init__(self, respell: Callable[[str], str]) -> None:
        self._respell = respell

    def __missing__(self, code: int) -> str:
        return self.setdefault(code, self._respell(chr(code)))


_TIDY, _FOLD = _Respelling(tidy), _Respelling(fold)


def tidy_text(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).translate(_TIDY).split())


def tokens(text: str) -> list[str]:
    return text.translate(_FOLD).split()


def _joined(words: list[str]) -> str:
    return "".join(dict.fromkeys(words)).lower()[:LONGEST_KEY]


class Signed(NamedTuple):
    signature: str
    bare: str
    """Of the descriptor alone, which is all that a batch run stores."""
    stem: str
    """Without the store number either."""
    tidied: str
    is_shared: bool = True

    def only_for(self, text: str) -> "Signed":
        """With a signature that no other text shares."""
        return self._replace(signature=f"{text} {self.signature}"[:LONGEST_KEY], is_shared=False)


class Signer:
    def __init__(self, parser: Parser) -> None:
        self._gap = re.compile(f"^({parser.lists['facilitator star']})  ", re.IGNORECASE)
        self._suffix = re.compile(f"[ ,(-](?:{parser.lists['suffix']})(?:[^A-Z]|$)")
        self._rules = [(rule, re.compile(rule.pattern)) for section in SECTIONS for rule in parser.rules[section]]
        self._recently_signed = lru_cache(REMEMBERED_DESCRIPTORS)(self._sign_descriptor)

    def sign(self, descriptor: str, *others: str | None) -> Signed:
        alone, words = self._recently_signed(descriptor)
        place = [word for other in others if other for word in tokens(other)]
        return Signed(_joined(words + place), *alone[1:]) if place else alone

    def _sign_descriptor(self, descriptor: str) -> tuple[Signed, list[str]]:
        """Of what cleanup removes, words and a store number stay. The rest is dates, amounts and references."""
        tidied = tidy_text(descriptor)
        name, store = self.clean(tidy_text(self._gap.sub(r"\1*", descriptor)) if "  " in descriptor else tidied)
        named = tokens(name)
        words = [word for word in tokens(tidied) if word in named or not _DIGIT.search(word)] + named or [tidied]
        bare = _joined(words + store)
        return Signed(bare, bare, _joined(words), tidied), words + store

    def clean(self, text: str) -> tuple[str, list[str]]:
        """What the rules leave of a tidied descriptor, and the store numbers that they take."""
        has = {
            "any": True,
            "long": len(text.encode()) > LONG,
            "space": " " in text,
            "digit": _DIGIT.search(text),
            "special": _PUNCTUATION.search(text),
            "suffix": self._suffix.search(text),
        }
        store = []
        for rule, pattern in self._rules:
            if has[rule.feature] and (match := pattern.search(text)):
                text = pattern.sub(rule.replacement, text)
                if rule.field == "store":
                    taken = (part for part in match.groups("") if part not in text)
                    store += [number[1] for part in taken if (number := _STORE_NUMBER.match(part))]
        return text, store
