"""Upper-case names in the case that people write them in."""

from typing import NamedTuple

import numpy as np

from gpumatch_kernels.answers.glued import VOWELS, A, Z, all_packed, is_among, letter_bits
from gpumatch_kernels.merchants.compared import packed
from gpumatch_kernels.merchants.lexicon import NOT_ENGLISH, LexiconBuffers
from gpumatch_kernels.primitives import Array, local_array
from gpumatch_kernels.table import find_key
from gpumatch_kernels.text import SPACE, decode

CAPITALS, TITLE, SMALL = range(3)
LONGEST_KEY = 16
LONGEST_ENDING = len("GOV.UK")
ZERO, NINE, DOT, AMPERSAND, APOSTROPHE, DASH, SLASH, OPENS, CLOSES, COMMA, M, C, S, T = b"09.&'-/(),MCST"


# The letters that may stand first and second in a word, and last but one and last, whatever stands beside them.
STARTS_BLEND, GOES_ON_BLEND = VOWELS | letter_bits("SKZ"), VOWELS | letter_bits("HJLRWZ")
STARTS_ENDING, ENDS_WORD = VOWELS | letter_bits("LMNRW"), VOWELS | letter_bits("HKLRSTXZP")
TITLES = all_packed("ST MR MRS DR MT RD AVE AL CO LTD INC")
ORDINALS = all_packed("ST ND RD TH")
NOT_ALWAYS_SMALL = all_packed("N VAN")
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
            has_later_letter |= vowels > 0 or (size > 1 and is_among(byte, VOWELS) and byte != A)
            key[size] = byte
            size, digits, vowels = size + 1, digits + (byte <= NINE), vowels + is_among(byte, VOWELS)
    has_initials = False
    for at in range(start + 1, min(start + 3, stop - 1)):
        has_initials |= (data[at] == DOT or data[at] == AMPERSAND) and size < 8
    is_short = stop - start <= 3 and not is_joined
    if not (is_short or has_initials or vowels == 0 or (digits == 0 and is_unspeakable(key, size))):
        return TITLE

    entry, word = find_key(lexicon.words, key, 0, size), packed(key, 0, size)
    if 0 < digits == size - 2 and packed(key, digits, size) in ORDINALS:
        return SMALL
    if lexicon.is_connective[entry] and size == stop - start and word not in NOT_ALWAYS_SMALL:
        return SMALL if is_later else TITLE
    # A rare word alone, such as SAP, is more likely to be initials.
    is_listed = lexicon.band[entry] < 3 or lexicon.is_person[entry]
    if size > 3 or (size == 3 and not is_alone):
        is_listed |= lexicon.band[entry] < NOT_ENGLISH or (lexicon.expansion[entry] >= 0 and (is_later or vowels > 0))
        is_listed |= is_later and size == 3 and vowels > 0 and not is_among(key[0], VOWELS)  # SKO, but not USA
        is_listed |= size > 3 and lexicon.place[entry] != 0
    is_word = is_listed and (size > 3 or size - digits == stop - start)
    return TITLE if is_word or (lexicon.trade[entry] >= 0 and has_later_letter) or word in TITLES else CAPITALS


def is_unspeakable(key: Array, size: int) -> bool:
    """Tell whether four or five letters start or end with consonants that words do not: GDHA, AVFC."""
    if not 4 <= size <= 5:
        return False
    starts_oddly = not (is_among(key[0], STARTS_BLEND) or is_among(key[1], GOES_ON_BLEND))
    ends_oddly = not (is_among(key[size - 2], STARTS_ENDING) or is_among(key[size - 1], ENDS_WORD))
    return starts_oddly or (ends_oddly and key[size - 2] != key[size - 1])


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
