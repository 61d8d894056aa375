"""A transaction's signature, which is the text that the service looks it up by.

It is made of the descriptor's words, the city, the region, the postcode and the MCC. The dates and references that
change from one charge to the next are left out, so that a shop's later charges find the answer to its first.
"""

import re
import unicodedata
from collections.abc import Callable, Collection
from typing import NamedTuple

import pyarrow as pa

from gpumatch.compute.folding import fold
from gpumatch.compute.text import STRING, Text
from gpumatch.merchants.reading.reader import Reader
from gpumatch.merchants.reading.spelling import tidy
from gpumatch.service.transaction import Payee

LONGEST_KEY = 600
"""Some characters fold into many, and PostgreSQL cannot index a long text."""
REMEMBERED_DESCRIPTORS = 1 << 15
_DIGIT = re.compile("[0-9]")


class _Respelling(dict[int, str]):
    """A table for `str.translate` that fills itself."""

    def __init__(self, respell: Callable[[str], str]) -> None:
        self._respell = respell

    def __missing__(self, code: int) -> str:
        return self.setdefault(code, self._respell(chr(code)))


_TIDY, _FOLD = _Respelling(tidy), _Respelling(fold)


def tidy_text(text: str) -> str:
    """Return a text as an `exact` ruling compares it: in upper case, with plain punctuation and single spaces."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_TIDY).split())


def tokens(text: str) -> list[str]:
    """Return a text's words, in upper case and without accents or punctuation."""
    return text.translate(_FOLD).split()


def letters(text: str) -> str:
    """Return a text's `tokens` with no spaces between them."""
    return "".join(tokens(text))


class Signed(NamedTuple):
    """A payee with its signature, and with the shorter texts that similar payees are found by."""

    signature: str
    bare: str
    """This is the signature of the descriptor alone, which is all that a batch run stores."""
    stem: str
    """This is the bare signature without the store number."""
    tidied: str
    payee: Payee
    is_shared: bool
    """It is false if the signature is this descriptor's alone."""


class _ReadDescriptor(NamedTuple):
    words: list[str]
    bare: str
    stem: str
    tidied: str


class Signer:
    """It remembers the descriptors that it read lately. Threads can share one.

    Each of the `exceptions` gets a signature of its own, because a batch run gave it another merchant than the
    descriptors that it would share one with.
    """

    def __init__(self, reader: Reader, exceptions: frozenset[str] = frozenset()) -> None:
        self._reader, self._exceptions = reader, exceptions
        self._recent: dict[str, _ReadDescriptor] = {}

    def sign(self, payees: Collection[Payee]) -> list[Signed]:
        """Return the signature of each payee."""
        recent = self._recent  # another thread may replace it meanwhile
        if unread := list({payee.descriptor for payee in payees if payee.descriptor not in recent}):
            parts = self._reader.names_and_stores(Text.of(pa.array(unread, STRING)))
            names, stores = (text.to_arrow().to_pylist() for text in parts)
            recent.update(zip(unread, map(_read_descriptor, unread, names, stores), strict=True))
            if len(recent) > REMEMBERED_DESCRIPTORS:
                self._recent = {}
        return [self._signed(payee, recent[payee.descriptor]) for payee in payees]

    def _signed(self, payee: Payee, read: _ReadDescriptor) -> Signed:
        others = " ".join(filter(None, payee[1:]))
        signature = _joined(read.words + tokens(others)) if others else read.bare
        if is_exception := payee.descriptor in self._exceptions:
            signature = f"{payee.descriptor} {signature}"[:LONGEST_KEY]
        return Signed(signature, read.bare, read.stem, read.tidied, payee, not is_exception)


def _read_descriptor(descriptor: str, name: str, store: str) -> _ReadDescriptor:
    """Return what a descriptor adds to a signature. Of its numbers, only the name's and the store's count."""
    tidied, named = tidy_text(descriptor), tokens(name)
    words = [word for word in tokens(tidied) if word in named or not _DIGIT.search(word)] + named or [tidied]
    with_store = words + tokens(store)
    return _ReadDescriptor(with_store, _joined(with_store), _joined(words), tidied)


def _joined(words: list[str]) -> str:
    return "".join(dict.fromkeys(words)).lower()[:LONGEST_KEY]
