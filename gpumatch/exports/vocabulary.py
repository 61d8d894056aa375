"""The words that exports use in their headers and cells, from the files in data/."""

import re
import tomllib
import unicodedata
from functools import cache, lru_cache
from pathlib import Path

from gpumatch.files.amounts import CURRENCY_CODES

DATA = Path(__file__).parent / "data"
LONGEST_TEXT = 200
"""Only so much of a cell is evidence."""
CURRENCY_SYMBOLS = {"€": "EUR", "EURO": "EUR", "£": "GBP", "₹": "INR", "R$": "BRL", "US$": "USD"}
CURRENCY_SYMBOLS |= {"ZŁ": "PLN", "円": "JPY", "₩": "KRW", "₪": "ILS", "₽": "RUB", "₺": "TRY"}
"""The symbols that only one currency has."""


@lru_cache(maxsize=1 << 14)
def plain_words(text: str) -> str:
    """Return a text's words in lower case and without accents, with one space between them."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text[:LONGEST_TEXT])
    bare = re.sub(r"[\u0300-\u036f\u3099\u309a'’]", "", unicodedata.normalize("NFKD", spaced).casefold())
    return " ".join(re.findall(r"[^\W_]+", bare))


def _needle(term: str) -> str:
    """Return a term's plain words, with a space on each side where it must be a whole word."""
    return " " * (not term.startswith("*")) + plain_words(term) + " " * (not term.endswith("*"))


class Terms:
    """One list of a data file."""

    def __init__(self, listed: str) -> None:
        self.listed = [term.strip() for term in listed.split(",")]
        self._ranks = {plain_words(term).replace(" ", ""): rank for rank, term in reversed([*enumerate(self.listed)])}
        self._needles = tuple(map(_needle, self.listed))

    def rank(self, text: str) -> int | None:
        """Return the position of the term that is the whole text."""
        return self._ranks.get(plain_words(text).replace(" ", ""))

    def has(self, text: str) -> bool:
        """Tell whether the whole text is one of the terms."""
        return self.rank(text) is not None

    def occur_in(self, text: str) -> bool:
        """Tell whether one of the terms is somewhere in the text."""
        padded = f" {plain_words(text)} "
        return any(needle in padded for needle in self._needles)

    def start(self, text: str) -> bool:
        """Tell whether the text starts with one of the terms."""
        return f" {plain_words(text)} ".startswith(self._needles)

    def removed_from(self, text: str) -> str:
        """Return the text's plain words without the terms."""
        return re.sub("|".join(self._needles), " ", f" {plain_words(text)} ")


@cache
def _terms(file: str) -> dict[str, Terms]:
    return {name: Terms(listed) for name, listed in tomllib.loads((DATA / file).read_text("utf-8")).items()}


def header_terms(name: str) -> Terms:
    return _terms("headers.toml")[name]


def cell_terms(name: str) -> Terms:
    return _terms("cells.toml")[name]


def currency_in(header: str) -> str | None:
    """Return the code of the currency that a header such as `Betrag (€)` or `CAD$` names."""
    words = plain_words(header).split()
    # PEN and TRY are words too, so a code counts in capitals or at the end.
    codes = [word for word in words if word in CURRENCY_CODES and (word.upper() in header or word == words[-1])]
    named = (code for symbol, code in CURRENCY_SYMBOLS.items() if symbol in header.upper())
    return codes[0].upper() if codes else next(named, None)
