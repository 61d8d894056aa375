"""The word lists of places, on top of those that every name is normalized by."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from anyascii import anyascii

from gpumatch.compute.arrow import edited, matches
from gpumatch.compute.folding import fold
from gpumatch.compute.string_index import StringIndex
from gpumatch.names.normalizer import (
    Normalizer,
    Phrase,
    legal_forms,
    list_lines,
    respellings,
    roman_numerals,
    shipped_list,
)
from gpumatch_kernels.names.normalizing import GLUE_INITIALS, MERGE_UMLAUTS, SPLIT_NUMBERS
from gpumatch_kernels.places import houses
from gpumatch_kernels.places.evidence import GENERIC, GROUNDS, PART, TRADE_SHIFT, VENUE
from gpumatch_kernels.primitives import Array

DATA = Path(__file__).parent / "data"
LISTS = {"generic.txt": GENERIC, "parts.txt": PART, "venues.txt": VENUE, "grounds.txt": GROUNDS}
SYLLABIC = (
    *("CJK UNIFIED", "CJK COMPATIBILITY IDEOGRAPH", "HANGUL SYLLABLE", "HIRAGANA", "KATAKANA", "HALFWIDTH KATAKANA"),
    "THAI CHARACTER",
)
NUMERALS = "一二三四五六七八九"
DIGITS = {**dict(zip(f"〇零{NUMERALS}", "00123456789", strict=True)), "十": "10"}
JOINING_DASH, JOINING_SLASH = "\x1f", "\x1e"
"""These stand for the marks that join the parts of a number."""
NAME_MARKS = {**dict.fromkeys("([@|（【［", "["), **dict.fromkeys(")]）】］", "]")}
ADDRESS_MARKS = {
    **dict.fromkeys("#＃", " # "),
    **dict.fromkeys(",;，、،\n", " , "),
    JOINING_DASH: " - ",
    JOINING_SLASH: " / ",
}
DIAGONALS = ("NE", "NW", "SE", "SW")
STREET_TYPES = ("ST", "RD", "AVE", "BLVD", "DR", "LN", "CT", "PL", "TER", "CIR", "CRES", "CL", "PKWY", "WAY")
"""Two streets of one name are told apart by these."""


@cache
def spell(character: str) -> str:
    """Return a character in ASCII: in capitals if it is of an alphabet, and otherwise as a syllable in small letters.

    So spacing does not matter in Chinese, Japanese, Korean or Thai, and traditional and simplified characters meet.
    """
    if character in DIGITS:
        return DIGITS[character]
    if unicodedata.name(character, "").startswith(SYLLABIC):
        return f" {''.join(filter(str.isalpha, anyascii(character))).lower()} "
    return "".join(part if part.isascii() else "".join(map(fold, anyascii(part))).strip() for part in fold(character))


def _spell_name(character: str) -> str:
    return NAME_MARKS.get(character) or spell(character)


def _spell_address(character: str) -> str:
    return ADDRESS_MARKS.get(character) or spell(character)


@cache
def name_normalizer() -> Normalizer:
    phrases = [*_phrases("name_words.txt"), *roman_numerals(), *legal_forms(doubtful=False)]
    return Normalizer(phrases, _spell_name, GLUE_INITIALS | SPLIT_NUMBERS)


@cache
def address_normalizer() -> Normalizer:
    return Normalizer(_phrases("address_words.txt"), _spell_address, GLUE_INITIALS | MERGE_UMLAUTS)


def _phrases(name: str) -> list[Phrase]:
    """Return the shared phrases and then our own. Where the two differ on a word's usual spelling, ours counts."""
    own = [phrase for listed in ("words.txt", name) for phrase in respellings(read_list(listed))]
    usual = {phrase.spelling.casefold(): phrase.respelling for phrase in own if phrase.respelling}
    usual |= {respelling.casefold(): respelling for respelling in usual.values()}
    shared = respellings("\n".join(map(shipped_list, ("connectives", "numbers", "abbreviations"))))
    return [
        *(
            phrase._replace(respelling=usual.get(phrase.respelling, phrase.respelling))
            for phrase in shared
            if phrase.spelling.casefold() not in usual
        ),
        *own,
    ]


def read_list(name: str) -> str:
    return (DATA / name).read_text("utf-8")


def _lines_of(name: str) -> list[list[str]]:
    return [line.split() for line in read_list(name).splitlines() if not line.startswith("#")]


def index_of(words: Iterable[str]) -> StringIndex:
    return StringIndex(pa.array(list(words), pa.string()))


@cache
def shared_hosts() -> str:
    """Return a pattern that finds a listed name among the parts of a host."""
    names = "|".join(map(re.escape, chain(*_lines_of("shared_hosts.txt"))))
    return rf"(^|\.)({names})(\.|$)"


def _address_roles() -> dict[str, int]:
    lines = list_lines(read_list("address_roles.txt"))
    roles = {word: getattr(houses, role) for role, words in lines for word in words.split()}
    qualifiers = enumerate((*DIAGONALS, *STREET_TYPES), houses.QUALIFIER + houses.DIAGONAL_BITS)
    return roles | {word: role for role, word in qualifiers}


@cache
def address_roles() -> tuple[StringIndex, Array]:
    """Return the words that have a role in an address, and their roles, with a last one for any other word."""
    roles = _address_roles()
    return index_of(roles), np.array([*roles.values(), houses.PLAIN])


@cache
def word_lists() -> tuple[StringIndex, Array]:
    """Return every listed word, and the bits of its lists and trades, with a last 0 for any other word."""
    listed = [(words, bit) for name, bit in LISTS.items() for words in _lines_of(name)]
    listed += [(words, GENERIC | 1 << trade) for trade, words in enumerate(_lines_of("trades.txt"), TRADE_SHIFT)]
    type_roles = (houses.NUMBERED_STREET, houses.STREET_TYPE)
    listed.append(([word for word, role in _address_roles().items() if role in type_roles], GENERIC))
    bits: dict[str, int] = {}
    for words, bit in listed:
        bits |= {word: bits.get(word, 0) | bit for word in words}
    return index_of(bits), np.array([*bits.values(), 0], np.int32)


@cache
def generic_words() -> StringIndex:
    index, bits = word_lists()
    return StringIndex(index.text().take(np.flatnonzero(bits & GENERIC)))


def per_distinct(strings: pa.Array, function: Callable[[pa.Array], pa.Array]) -> pa.Array:
    encoded = strings.dictionary_encode()
    return function(encoded.dictionary).take(encoded.indices)


def replace(strings: pa.Array, pattern: str, replacement: str) -> pa.Array:
    """Replace a pattern. Finding the few strings that hold it first is much quicker than replacing in all."""
    return edited(
        strings, matches(strings, pattern), lambda some: pc.replace_substring_regex(some, pattern, replacement)
    )
