"""Names and addresses of any script as ASCII words, in their parts.

Alphabets become capitals. Each character of Chinese, Japanese, Korean or Thai becomes a syllable in small letters, so
that spacing does not matter, and traditional and simplified characters meet.
"""

import unicodedata
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from anyascii import anyascii

from gpumatch.compute.arrays import offsets_of, take_or
from gpumatch.compute.device import CPU
from gpumatch.compute.folding import fold
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import Text
from gpumatch.compute.words import Words
from gpumatch.places.matching.vocabulary import initials, respell, word_list
from gpumatch.places.splitting import buffers_of, kept, replace, words_of
from gpumatch_kernels.places import words as place_words
from gpumatch_kernels.primitives import Array

LONGEST = 200
"""Characters after these are not compared."""
SYLLABIC = (
    *("CJK UNIFIED", "CJK COMPATIBILITY IDEOGRAPH", "HANGUL SYLLABLE", "HIRAGANA", "KATAKANA", "HALFWIDTH KATAKANA"),
    "THAI CHARACTER",
)
CITY_PREFIX = r"^(?:\p{Han}{2}省)?\p{Han}[^超夜菜城都]市(.{3})"
"""As in 南京市鼓楼医院, which others list as 鼓楼医院."""
NUMERALS = "一二三四五六七八九"
SPELLINGS = {
    **dict(zip(f"〇零{NUMERALS}", "00123456789", strict=True)),
    "十": "10",
    **dict.fromkeys("([@|（【［", "("),
    **dict.fromkeys("-–—－", "-"),
    **dict.fromkeys("#＃", "#"),
}
ROLES = {
    **dict.fromkeys(["STE", "#"], place_words.UNIT_BEFORE),
    "FL": place_words.FLOOR,
    **dict.fromkeys(["lou", "ceng", "shi", "danyuan"], place_words.UNIT_AFTER),
    "fu": place_words.BASEMENT,
    "hao": place_words.HOUSE_AFTER,
    **dict.fromkeys(["lu", "jie", "dao", "lo", "gil"], place_words.ROAD),
}


@dataclass(frozen=True)
class Addresses:
    streets: Words
    """All but the units."""
    units: Words
    houses: Array
    roads: Array
    """The place of the syllable for road among each street's words, or -1."""


@cache
def spell(character: str) -> str:
    if character in SPELLINGS:
        return SPELLINGS[character]
    if unicodedata.name(character, "").startswith(SYLLABIC):
        return f" {''.join(filter(str.isalpha, anyascii(character))).lower()} "
    return "".join(part if part.isascii() else "".join(map(fold, anyascii(part))).strip() for part in fold(character))


def names(written: pa.Array) -> tuple[Words, Words]:
    """The name proper, and the branch or other aside that follows it in brackets or after a dash."""
    words = respell(_glue_initials(words_of(_shortened(written), spell, _prepare_name)), "name_words.txt")
    opens_aside = initials(words) == place_words.BRACKET
    opens_aside[words.offsets[:-1][words.counts > 0]] = False
    opened = offsets_of(opens_aside)
    is_aside = opened[1:] > np.repeat(opened[words.offsets[:-1]], words.counts)
    return kept(words, ~is_aside), kept(words, is_aside)


def addresses(written: pa.Array) -> Addresses:
    words = words_of(_shortened(written), spell, _with_tens)
    is_placeholder = word_list("placeholders.txt").find(words.joined.to_arrow()) >= 0
    words = _glue_initials(respell(words, "address_words.txt"))
    roles = take_or(np.array([*ROLES.values()], np.int8), _role_index().find(words.text), place_words.PLAIN)
    parts, (houses, roads) = np.empty_like(roles), np.empty((2, len(words)), np.int32)
    CPU.launch(place_words.find_units, len(words), *buffers_of(words), roles, parts, grain=1 << 16)
    parts[np.repeat(is_placeholder, words.counts)] = place_words.DROPPED
    CPU.launch(place_words.find_houses, len(words), *buffers_of(words), roles, parts, houses, roads, grain=1 << 16)
    return Addresses(kept(words, parts == place_words.STREET), kept(words, parts == place_words.UNIT), houses, roads)


@cache
def _role_index() -> StringIndex:
    return StringIndex(pa.array(list(ROLES)))


def _shortened(strings: pa.Array) -> pa.Array:
    is_long = (pc.max(pc.binary_length(strings)).as_py() or 0) > LONGEST
    return pc.utf8_slice_codeunits(strings, 0, LONGEST) if is_long else strings


def _prepare_name(strings: pa.Array) -> pa.Array:
    """Syllables get spaces around them, which must not turn a dash between two into the start of an aside."""
    return _with_tens(replace(replace(strings, CITY_PREFIX, r"\1"), r"(\pL)[-–—－](\pL)", r"\1 \2"))


def _with_tens(strings: pa.Array) -> pa.Array:
    """二十三 becomes 二三, 二十 becomes 二〇 and 十三 becomes 1三, so that each character is a digit."""
    digit = f"([{NUMERALS}])"
    return replace(replace(replace(strings, f"{digit}十{digit}", r"\1\2"), f"{digit}十", r"\1〇"), f"十{digit}", r"1\1")


def _glue_initials(words: Words) -> Words:
    """M L K becomes MLK."""
    is_letter = (words.text.sizes() == 1) & (initials(words) - np.uint8(ord("A")) < 26)
    is_start = np.ones(len(is_letter) + 1, bool)
    is_start[1:-1] = ~(is_letter[1:] & is_letter[:-1])
    is_start[words.offsets] = True
    return Words(offsets_of(is_start)[words.offsets], Text(words.text.offsets[is_start], words.text.data))
