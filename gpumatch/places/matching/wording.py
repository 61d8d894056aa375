"""Names and addresses of any script as ASCII words, in their parts.

Alphabets become capitals. Each character of Chinese, Japanese, Korean or Thai becomes a syllable in small letters, so
that spacing does not matter, and traditional and simplified characters meet.
"""

import unicodedata
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from anyascii import anyascii

from gpumatch.engine.arrays import take_or, to_numpy
from gpumatch.engine.folding import fold
from gpumatch.engine.text import Text
from gpumatch.engine.words import Words, join_words
from gpumatch.places.matching.vocabulary import first_marked, initials, is_number, is_syllable, join, replace, respell
from gpumatch_kernels.primitives import Array

LONGEST = 200
"""Characters after these are not compared."""
NO_HOUSE = -1
SYLLABIC = (
    *("CJK UNIFIED", "CJK COMPATIBILITY IDEOGRAPH", "HANGUL SYLLABLE", "HIRAGANA", "KATAKANA", "HALFWIDTH KATAKANA"),
    "THAI CHARACTER",
)
CITY_PREFIX = r"^(?:\p{Han}{2}省)?\p{Han}[^超夜菜城都]市(.{3})"
"""As in 南京市鼓楼医院, which others list as 鼓楼医院."""
NUMERALS = dict(zip("一二三四五六七八九", "123456789", strict=True))
ASIDES = "([@|（【［"
ORDINAL = r"\b(\d+)(?:ST|ND|RD|TH)\b"
UNIT = (
    r"(?:\b(?:STE|FL) (?:# )?|# )(?:[A-Z]?\d+[A-Z]?(?:-\w+)*|[A-Z])\b"
    r"|\b\d+(?:ST|ND|RD|TH) FL\b"
    r"|(?:\bfu )?\b[A-Z]?\d+ (?:lou|ceng|shi|dan yuan)\b"
)


@cache
def spell(character: str) -> str:
    if character in NUMERALS:
        return f" {NUMERALS[character]} "
    if unicodedata.name(character, "").startswith(SYLLABIC):
        return f" {''.join(filter(str.isalpha, anyascii(character))).lower()} "
    return "".join(part if part.isascii() else "".join(map(fold, anyascii(part))).strip() for part in fold(character))


def _spell_name(character: str) -> str:
    return " ( " if character in ASIDES else spell(character)


def _spell_address(character: str) -> str:
    return " # " if character == "#" else character if character == "-" else spell(character)


def _shortened(strings: pa.Array) -> pa.Array:
    is_long = (pc.max(pc.binary_length(strings)).as_py() or 0) > LONGEST
    return pc.utf8_slice_codeunits(strings, 0, LONGEST) if is_long else strings


def _glue_initials(strings: pa.Array) -> pa.Array:
    """M L K becomes MLK."""
    has_initials = pc.match_substring_regex(strings, r"\b[A-Z] [A-Z]\b")
    words = Words.of(strings.filter(has_initials))
    is_letter = (words.text.sizes() == 1) & (initials(words) - np.uint8(ord("A")) < 26)
    is_glued = is_letter & np.roll(is_letter, 1) & (words.places > 0)
    starts = np.append(np.flatnonzero(~is_glued), len(is_glued))
    glued = Text(words.text.offsets[starts], words.text.data).to_arrow()
    return pc.replace_with_mask(strings, has_initials, join_words(np.searchsorted(starts, words.offsets), glued))


def names(written: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The name proper, and the branch or other aside that follows it in brackets or after a dash."""
    text = replace(replace(_shortened(written), CITY_PREFIX, r"\1"), r"\s[-–—]+\s", "(")
    text = Text.of(text).translate(_spell_name).to_arrow()
    text = replace(pc.ascii_ltrim(text, "( "), ORDINAL, r"\1")
    words = Words.of(respell(_glue_initials(text), "name_words.txt"))
    is_bracket = initials(words) == ord("(")
    bracket = first_marked(words, is_bracket & (words.places > 0))[words.owners]
    is_aside = (bracket >= 0) & (np.arange(len(bracket)) > bracket)
    return join(words, ~is_aside & ~is_bracket), join(words, is_aside & ~is_bracket)


def addresses(written: pa.Array) -> tuple[pa.Array, pa.Array, Array]:
    """The address without its unit, the unit, and the house number."""
    text = respell(Text.of(_shortened(written)).translate(_spell_address).to_arrow(), "address_words.txt")
    has_unit = pc.match_substring_regex(text, UNIT)
    with_unit = text.filter(has_unit)
    units = pc.struct_field(pc.extract_regex(with_unit, f"(?P<unit>{UNIT})"), "unit")
    units = pc.replace_substring_regex(units, r"(ST|ND|RD|TH) FL|STE|FL|[a-z #-]", "")
    units = pc.replace_with_mask(pa.nulls(len(text), text.type).fill_null(""), has_unit, pc.ascii_ltrim(units, "0"))
    text = pc.replace_with_mask(text, has_unit, pc.replace_substring_regex(with_unit, UNIT, ""))
    text = _glue_initials(Text.of(text).translate(_unpunctuate).to_arrow())
    return replace(text, ORDINAL, r"\1"), units, _house_numbers(Words.of(text))


def _unpunctuate(character: str) -> str:
    return character if character.isalnum() else " "


def _house_numbers(words: Words) -> Array:
    """In Chinese it comes before 号. Elsewhere it is the first word, or else the last, or else the first number."""
    spellings = words.text.to_arrow()
    is_house = is_number(words)
    is_house[is_house] = to_numpy(pc.match_substring_regex(spellings.filter(is_house), r"^\d{1,6}[A-Z]?$"))
    is_last = words.places == words.counts[words.owners] - 1
    is_before_hao = np.append(to_numpy(pc.equal(spellings, "hao"))[1:], False)[: len(is_last)] & ~is_last
    is_house &= is_before_hao | ~words.any(is_syllable(words))[words.owners]
    chosen = first_marked(words, is_house)
    for is_better in (is_last, words.places == 0):
        better = first_marked(words, is_house & is_better)
        chosen = np.where(better >= 0, better, chosen)
    numbers = np.zeros(len(spellings), np.int32)
    numbers[is_house] = pc.ascii_rtrim(spellings.filter(is_house), "ABCDEFGHIJKLMNOPQRSTUVWXYZ").cast(pa.int32())
    return take_or(numbers, chosen, NO_HOUSE)
