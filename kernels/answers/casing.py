"""Upper-case names in the case that people write them in."""

from typing import NamedTuple

import numpy as np

from gpumatch_kernels.answers.glued import A, Z, is_vowel
from gpumatch_kernels.merchants.compared import packed
from gpumatch_kernels.merchants.lexicon import LexiconBuffers
from gpumatch_kernels.primitives import Array, local_array
from gpumatch_kernels.table import find_key
from gpumatch_kernels.text import SPACE, decode

CAPITALS, TITLE, SMALL = range(3)
LONGEST_KEY = 16
LONGEST_ENDING = len("GOV.UK")
ZERO, NINE, DOT, AMPERSAND, APOSTROPHE, DASH, SLASH, OPENS, CLOSES, COMMA, M, C, S, T = b"09.&'-/(),MCST"


def _packed(words: str) -> tuple[int, ...]:
    return tuple(int.from_bytes(word.encode()) for word in words.split())


TITLES = _packed("ST MR MRS DR MT RD AVE AL CO LTD INC")
ORDINALS = _packed("ST ND RD TH")
NOT_ALWAYS_SMALL = _packed("N VAN")
"""They join words, but are as often an initial and a vehicle."""


class Characters(NamedTuple):
    """Each array has a value for each code point that occurs."""

    small: Array
    """The code point of its small letter, which takes no more bytes."""
    key_size: Array
    """How many bytes of a key it makes."""


def case_names(
    first: int, last: int, data: Array, starts: Array, stops: Array, characters: Characters, lexicon: LexiconBuffers
) -> None:
    """Kernel: change the case of each span where it lies, and move its stop if it has shrunk."""
    for name in range(first, last):
        start, end = starts[name], stops[name]
        at, position, before = start, start, 0
        while at < end:
            stop = at
            while stop < end and data[stop] not in (SPACE, DASH, SLASH, OPENS, CLOSES, COMMA):
                stop += 1
            after = np.int64(data[stop]) if stop < end else 0
            is_joined = before == DASH or after == DASH
            style = style_of(lexicon, data, at, stop, before == SPACE, is_joined, stop - at == end - start)
            position = write_word(characters, data, at, stop, position, style)
            if stop < end:
                data[position] = after
                position += 1
            at, before = stop + 1, after  # type: ignore[assignment]
        stops[name] = position


def style_of(
    lexicon: LexiconBuffers, data: Array, start: int, stop: int, is_later: bool, is_joined: bool, is_alone: bool
) -> int:
    """Return a word's style. Initials such as CVS, B&Q and 3M stay in CAPITALS, and OF and 1ST are SMALL."""
    key = local_array(LONGEST_KEY, np.uint8)
    size, digits, vowels, has_later_letter = 0, 0, 0, False
    for at in range(start, stop):
        byte = data[at]
        if byte >= 0x80:
            return TITLE
        if size < LONGEST_KEY and (A <= byte <= Z or ZERO <= byte <= NINE):
            has_later_letter |= vowels > 0 or (size > 1 and is_vowel(byte) and byte != A)
            key[size] = byte
            size, digits, vowels = size + 1, digits + (byte <= NINE), vowels + is_vowel(byte)
    has_initials = False
    for at in range(start + 1, min(start + 3, stop - 1)):
        has_initials |= data[at] == DOT or data[at] == AMPERSAND
    is_short = stop - start <= 3 and not is_joined
    if not (is_short or has_initials or vowels == 0):
        return TITLE

    entry, word = find_key(lexicon.words, key, 0, size), packed(key, 0, size)
    if 0 < digits == size - 2 and packed(key, digits, size) in ORDINALS:
        return SMALL
    if lexicon.is_connective[entry] and size == stop - start and word not in NOT_ALWAYS_SMALL:
        return SMALL if is_later else TITLE
    # A rare word alone, such as SAP, is more likely to be initials.
    is_listed = lexicon.band[entry] < 3 + (size > 2 and not is_alone) or lexicon.is_person[entry]
    is_word = is_listed and (size > 3 or size - digits == stop - start)
    return TITLE if is_word or (lexicon.trade[entry] >= 0 and has_later_letter) or word in TITLES else CAPITALS


def write_word(characters: Characters, data: Array, start: int, stop: int, position: int, style: int) -> int:
    """Write a word in a style at a position that is not after its start, and return the position after it."""
    is_mac = stop - start > 4 and data[start] == M and data[start + 1] == C and A <= data[start + 2] <= Z
    at, run, before, in_ending = start, 0, 0, False
    while at < stop:
        code, after = decode(data, at)
        is_small = run > 0 and not (is_mac and at == start + 2)
        if before == APOSTROPHE and code in (S, T):  # JJ'S, but O'SHEA
            is_small = after == stop or data[after] < A
        elif style == CAPITALS:
            is_small = False
        written = characters.small[code] if is_small or in_ending or style == SMALL else code
        position = encode(data, position, written)
        # What follows a whole word and a dot is a web address's ending: Local.gov.uk.
        in_ending |= style == TITLE and code == DOT and run > 2 and stop - after <= LONGEST_ENDING
        is_letter = code > NINE and (characters.key_size[code] > 0 or 0x300 <= code < 0x370)
        at, run, before = after, run + 1 if is_letter else 0, code
    return position


def encode(data: Array, position: int, code: int) -> int:
    """Write a code point in UTF-8, and return the position after it."""
    more = 0 if code < 0x80 else 1 if code < 0x800 else 2 if code < 0x10000 else 3
    data[position] = code >> 6 * more | (0xF0 << 3 - more & 0xFF if more else 0)
    for at in range(1, more + 1):
        data[position + at] = 0x80 | code >> 6 * (more - at) & 0x3F
    return position + more + 1
