"""What is known of each name and each of its words, packed so that the later kernels take few arrays."""

from typing import NamedTuple

import numpy as np

from gpumatch_kernels.merchants.lexicon import LexiconBuffers, WordMeanings
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.table import IndexBuffers, find_key, mix
from gpumatch_kernels.text import SPACE, TextBuffers, decode
from gpumatch_kernels.words import WordBuffers

# The bits of a word's kinds. The first eight are as in WordMeanings.
TRADE, TOWN, REGION, FILLER, PERSON, CONNECTIVE, DIGIT, COINED = (1 << bit for bit in range(8))
CONTINUES_PLACE = 1 << 8
TELLING = 1 << 9
"""It has three letters or more, and does not just say where or how one paid."""
NAMING = 1 << 10
"""It could tell one business from the others of its trade."""
OWNER = 1 << 11
"""It is a person's name with an S after it: RONS."""
SET_OFF = 1 << 12
"""A dash, slash, bracket or the like comes before it in the spelling."""
AFTER_COMMA = 1 << 13
AFTER_AND = 1 << 14
AFTER_SLASH = 1 << 15
MARKS = SET_OFF | AFTER_COMMA | AFTER_AND | AFTER_SLASH
CUT_PLACE = 1 << 16
"""It starts a place whose end was cut off."""

# The bits of a name's flags.
HAS_NUMBER, HAS_FACILITATOR, IS_DOMAIN, IS_CUT, IS_KNOWN = (1 << bit for bit in range(5))
IS_FIXED = 1 << 5
"""Others may join it, but it joins none."""
IS_CURATED, HAS_BRANCHES, IS_COMPANY = 1 << 6, 1 << 7, 1 << 8

ROW_MASK = (1 << 32) - 1
A, N, D, S, DASH, SLASH, COMMA, AMPERSAND, BRACKET, AT, COLON, BAR = b"ANDS-/,&(@:|"


class WordFacts(NamedTuple):
    """Each array has a value for each word."""

    kinds: Array
    band: Array
    trade: Array
    follows: Array
    """In how many blocks of the corpus it follows another word."""
    extends: Array
    """In how many of those it follows a whole name."""
    spelled_at: Array
    """Where it starts in the bytes of the spellings, or -1 if that is not clear."""


class NameFacts(NamedTuple):
    """Each array has a value for each name."""

    flags: Array
    descriptors: Array
    mcc_low: Array
    mcc_high: Array
    brand: Array
    rank: Array
    """A name can only join one of lower rank. The rank's lowest bits are the name's row."""


class FullKeys(NamedTuple):
    """Each name's key with its abbreviations spelled out and without AND, which may be glued into a web address."""

    starts: Array
    stops: Array
    data: Array


class NameBuffers(NamedTuple):
    """Some names, sorted by block and then by key."""

    words: WordBuffers
    of_word: WordFacts
    of_name: NameFacts
    in_full: FullKeys


class WordUseBuffers(NamedTuple):
    """A corpus's counts for WordFacts, by the word's position among `words`."""

    words: IndexBuffers
    follows: Array
    extends: Array


class SpellingTraits(NamedTuple):
    """The columns of the names that their flags are made of."""

    has_number: Array
    has_facilitator: Array
    is_domain: Array
    is_cut: Array
    is_company: Array
    known_id_offsets: Array
    is_copied: Array
    block: Array


def key_span(words: WordBuffers, name: int) -> tuple[int, int]:
    """Return where a name's key starts and stops."""
    return words.bounds[words.offsets[name]], words.bounds[words.offsets[name + 1]]


def count_kind(kinds: Array, start: int, stop: int, kind: int) -> int:
    """Return how many words of a run are of one of some kinds."""
    count = 0
    for word in range(start, stop):
        count += kinds[word] & kind != 0
    return count


def describe_words(
    first: int,
    last: int,
    words: WordBuffers,
    meanings: WordMeanings,
    lexicon: LexiconBuffers,
    use: WordUseBuffers,
    facts: WordFacts,
) -> None:
    """Kernel: fill in each word's kinds, and how the corpus uses it."""
    for word in range(first, last):
        start, stop = words.bounds[word], words.bounds[word + 1]
        is_trade, is_region = meanings.trade[word] >= 0, meanings.is_region[word]
        is_own, is_connective = not meanings.is_incidental[word], meanings.is_connective[word]
        kinds = TRADE * is_trade | TOWN * (meanings.is_place[word] & (not is_region)) | REGION * is_region
        kinds |= FILLER * meanings.is_filler[word] | PERSON * meanings.is_person[word] | CONNECTIVE * is_connective
        kinds |= DIGIT * meanings.has_digit[word] | COINED * meanings.is_coined[word]
        kinds |= CONTINUES_PLACE * meanings.continues_place[word] | TELLING * (is_own & (stop - start > 2))
        kinds |= NAMING * (is_own & (not is_connective) & (not is_trade) & (meanings.band[word] > 1))
        if stop - start > 3 and words.data[stop - 1] == S and not is_trade:
            kinds |= OWNER * lexicon.is_person[find_key(lexicon.words, words.data, start, stop - 1)]
        facts.kinds[word] = kinds
        entry = find_key(use.words, words.data, start, stop)
        facts.follows[word], facts.extends[word] = 1, 0
        if entry >= 0:
            facts.follows[word], facts.extends[word] = use.follows[entry], use.extends[entry]


def align_spellings(
    first: int, last: int, words: WordBuffers, spellings: TextBuffers, key_sizes: Array, facts: WordFacts
) -> None:
    """Kernel: find each later word in its name's spelling, and add the marks that stand before it to its kinds.

    `key_sizes` says how many bytes of a key each character makes. The walk starts at the end, because a key's first
    word may have been spelled out. `spelled_at` must start out as -1.
    """
    data = spellings.data
    for name in range(first, last):
        origin, at = spellings.offsets[name], spellings.offsets[name + 1]
        word, stop = words.offsets[name + 1] - 1, words.offsets[name + 1]
        missing, run_stop, marks = words.bounds[stop] - words.bounds[word], at, 0
        while at > origin and missing >= 0:
            after, at = at, at - 1
            while at > origin and data[at] & 0xC0 == 0x80:
                at -= 1
            size = key_sizes[decode(data, at)[0]]
            if missing == words.bounds[word + 1] - words.bounds[word]:  # the walk is between two words
                if size == 0:
                    marks, run_stop = marks | mark_of(data, at, spellings.offsets[name + 1]), at
                elif after == run_stop and at - 3 > origin and is_and(data, at - 2) and data[at - 3] < A:
                    marks, at, size = marks | AFTER_AND, at - 2, 0
                elif word + 1 < stop:
                    facts.kinds[word + 1] |= marks
            missing -= size
            if size > 0 and word == words.offsets[name]:
                break
            if missing == 0 and size > 0:
                facts.spelled_at[word], word, marks, run_stop = at, word - 1, 0, -1
                missing = words.bounds[word + 1] - words.bounds[word]


def is_and(data: Array, at: int) -> bool:
    """Tell whether three bytes spell AND."""
    spells_it: bool = (data[at] == A) & (data[at + 1] == N) & (data[at + 2] == D)
    return spells_it


def mark_of(data: Array, at: int, end: int) -> int:
    """Return the kinds that a character which stands between two words gives the second."""
    byte = data[at]
    has_space = data[max(at - 1, 0)] == SPACE or (at + 1 < end and data[at + 1] == SPACE)
    if byte == COMMA:
        return SET_OFF | AFTER_COMMA
    if byte == SLASH:
        is_in_code = at + 3 >= end or data[max(at - 2, 0)] == SPACE  # V/T, S/STN
        return SET_OFF if has_space or not is_in_code else AFTER_SLASH
    if byte in (BRACKET, AT, COLON, BAR) or (byte == DASH and has_space):
        return SET_OFF
    return AFTER_AND if byte == AMPERSAND else 0


def describe_names(
    first: int,
    last: int,
    words: WordBuffers,
    traits: SpellingTraits,
    is_curated: Array,
    has_branches: Array,
    facts: NameFacts,
    stems: Array,
) -> None:
    """Kernel: fill in each name's flags and rank, and for each word hash its block and its name up to its end."""
    for name in range(first, last):
        brand, is_known = facts.brand[name], traits.known_id_offsets[name + 1] > traits.known_id_offsets[name]
        is_fixed = is_known | (brand >= 0) | traits.is_copied[name]
        flags = HAS_NUMBER * traits.has_number[name] | HAS_FACILITATOR * traits.has_facilitator[name]
        flags |= IS_DOMAIN * traits.is_domain[name] | IS_CUT * traits.is_cut[name]
        flags |= IS_KNOWN * is_known | IS_FIXED * is_fixed | IS_COMPANY * traits.is_company[name]
        if brand >= 0:
            flags |= IS_CURATED * is_curated[brand] | HAS_BRANCHES * has_branches[brand]
        facts.flags[name] = flags

        # First come the fixed names, then those that no facilitator has cut, then the much used and the short.
        standing = 2 * (not is_fixed) + (traits.is_cut[name] & traits.has_facilitator[name])
        rarity, descriptors = 31, facts.descriptors[name]
        while descriptors >= 4:
            rarity, descriptors = rarity - 1, descriptors >> 2
        start, stop = key_span(words, name)
        facts.rank[name] = ((standing << 5 | rarity) << 24 | min(stop - start, (1 << 24) - 1)) << 32 | name

        state = mix(np.uint64(traits.block[name]))
        for word in range(words.offsets[name], words.offsets[name + 1]):
            for at in range(words.bounds[word], words.bounds[word + 1]):
                state = mix(state ^ np.uint64(words.data[at]))
            stems[word] = state >> np.uint64(1)


def write_full_keys(
    first: int, last: int, words: WordBuffers, expansion: Array, expansions: TextBuffers, in_full: FullKeys
) -> None:
    """Kernel: write each name's full key from its start on, and note where it stops."""
    for name in range(first, last):
        origin = position = in_full.starts[name]
        for word in range(words.offsets[name], words.offsets[name + 1]):
            source, start, stop = words.data, words.bounds[word], words.bounds[word + 1]
            entry = expansion[word]
            if entry >= 0:
                source, start, stop = expansions.data, expansions.offsets[entry], expansions.offsets[entry + 1]
            for at in range(start, stop):
                in_full.data[position] = source[at]
                position += source[at] != SPACE
                if position - origin > 3 and is_and(in_full.data, position - 3):
                    position -= 3
        in_full.stops[name] = position
