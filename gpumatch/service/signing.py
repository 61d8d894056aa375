"""A transaction's signature. It leaves out what varies from one charge to the next."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import NamedTuple

import pyarrow as pa

from gpumatch.compute.folding import fold
from gpumatch.compute.text import STRING, Text
from gpumatch.merchants.reading.reader import Reader
from gpumatch.merchants.reading.spelling import tidy

LONGEST_KEY = 600
"""Some characters fold into many, and PostgreSQL cannot index a long text."""
REMEMBERED_DESCRIPTORS = 1 << 15
PLACE_PARTS = ("town", "region", "domain")
_DIGIT = re.compile("[0-9]")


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
    """The signature of the descriptor alone, which is all that a batch run stores."""
    stem: str
    """The bare signature without the store number."""
    tidied: str
    place: tuple[str, ...]
    """The line's PLACE_PARTS."""
    is_shared: bool = True

    def only_for(self, text: str) -> "Signed":
        """Return a signature that no other text shares."""
        return self._replace(signature=f"{text} {self.signature}"[:LONGEST_KEY], is_shared=False)


class Signer:
    """It remembers the descriptors that it read lately. Threads can share one."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._recent: dict[str, tuple[Signed, list[str]]] = {}

    def sign(self, descriptor: str, *others: str | None) -> Signed:
        """Return the signature of a descriptor, with its city, region, postcode and MCC."""
        alone, words = self._recent.get(descriptor) or self._read([descriptor])[0]
        given = [word for other in others if other for word in tokens(other)]
        return Signed(_joined(words + given), *alone[1:]) if given else alone

    def sign_all(self, descriptors: list[str]) -> list[Signed]:
        """Return the signatures of many descriptors that have no place or MCC."""
        return [signed for signed, _ in self._read(descriptors)]

    def read_ahead(self, descriptors: Iterable[str]) -> None:
        """Read descriptors that are about to be signed, which is quicker than one at a time."""
        if unread := [descriptor for descriptor in descriptors if descriptor not in self._recent]:
            self._read(unread)

    def _read(self, descriptors: list[str]) -> list[tuple[Signed, list[str]]]:
        parts = self._reader.read(Text.of(pa.array(descriptors, STRING)))
        texts = (getattr(parts, part).to_arrow().to_pylist() for part in ("name", "store", *PLACE_PARTS))
        signed = list(map(_signed, descriptors, *texts))
        if len(self._recent) > REMEMBERED_DESCRIPTORS:
            self._recent = {}
        self._recent.update(zip(descriptors, signed, strict=True))
        return signed


def _signed(descriptor: str, name: str, store: str, *place: str) -> tuple[Signed, list[str]]:
    """Return a descriptor's own signature, and its words. Of its numbers, only the name's and the store's count."""
    tidied, named = tidy_text(descriptor), tokens(name)
    words = [word for word in tokens(tidied) if word in named or not _DIGIT.search(word)] + named or [tidied]
    bare = _joined(words + tokens(store))
    return Signed(bare, bare, _joined(words), tidied, place), words + tokens(store)
