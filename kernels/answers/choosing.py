"""Which of a group's names it is shown under, and how many of that name's words."""

from typing import NamedTuple

from gpumatch_kernels.answers.glued import all_packed
from gpumatch_kernels.distances import count_characters
from gpumatch_kernels.grouping.evidence import first_word_past, is_form_of
from gpumatch_kernels.grouping.facts import (
    AFTER_AND,
    AFTER_SLASH,
    COINED,
    CONNECTIVE,
    CONTINUES_PLACE,
    DIGIT,
    FILLER,
    HAS_FACILITATOR,
    IS_CUT,
    IS_DOMAIN,
    PERSON,
    REGION,
    SET_OFF,
    TOWN,
    TRADE,
    NameBuffers,
    WordFacts,
    count_kind,
    key_span,
)
from gpumatch_kernels.grouping.spellings import PREFIX
from gpumatch_kernels.merchants.compared import packed
from gpumatch_kernels.merchants.lexicon import NOT_ENGLISH
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.text import common_prefix
from gpumatch_kernels.words import WordBuffers

LONG_NAME = 22
"""From here on a closing letter or two is a cut word, whatever the corpus's widths."""
SHORTEST_GLUED, LONG_GLUED = 8, 15
LONGEST_FILLER = len("INTERNATIONAL") - 1
VOTERS = 32
"""How many names of its group a name is compared with."""
MOST_SUPPORT = (1 << 20) - 1
SHOPS, (STORES,) = all_packed("SHOP SHOPS STOR STORE STORES OUTLET"), all_packed("STORES")
SUFFIX_STARTS = all_packed("LI LT LIM CO COR COM INC PL CA CAN")
"""What a field leaves of LIMITED, CORPORATION, CANADA and the like."""


class Members(NamedTuple):
    """The names in order of group, and then of key. Group g has those from `offsets[g]` up to `offsets[g + 1]`."""

    offsets: Array
    names: Array
    groups: Array
    """The group of each."""


def find_cores(first: int, last: int, names: NameBuffers, cores: Array) -> None:
    """Kernel: find the word at which each name stops without its closing asides, places, filler and fragments."""
    words, facts = names.words, names.of_word
    for name in range(first, last):
        start, stop = words.offsets[name], words.offsets[name + 1]
        length = words.bounds[stop] - words.bounds[start] + stop - start - 1
        is_cut = names.of_name.flags[name] & IS_CUT != 0
        may_be_cut, core = is_cut or length >= LONG_NAME, stop
        words_before = stop - 1 - start - count_kind(facts.kinds, start, stop - 1, CONNECTIVE)
        if is_cut and words_before > 1 and is_stub(words, facts, stop - 1):
            core = stop - 1
        for word in range(stop - 1, start, -1):
            if facts.kinds[word] & SET_OFF and is_a_name(facts, start, word, True):
                core = word
        while core - 1 > start:
            # A closing T/O or V/T says how one paid.
            is_code = core - 2 > start and facts.kinds[core - 1] & AFTER_SLASH
            is_code = is_code and words.bounds[core] - words.bounds[core - 2] == 2
            shorter = core - 2 if is_code else core - 1
            if not (is_code or is_extra(words, facts, start, shorter, may_be_cut and core == stop)):
                break
            if not is_a_name(facts, start, shorter, facts.kinds[shorter] & (REGION | FILLER) == 0):
                break
            core = shorter
        cores[name] = core


def is_a_name(facts: WordFacts, start: int, stop: int, may_be_english: bool) -> bool:
    """Tell whether some first words could stand for a business: two or more, or one that is no everyday word."""
    kinds, band = facts.kinds[start], facts.band[start]
    is_invented = (kinds & COINED != 0) | ((band > 2) & (kinds & PERSON != 0))
    is_rare = may_be_english & (band > 2) & (kinds & (TOWN | REGION | TRADE | FILLER | DIGIT) == 0)
    return bool((stop - start > 1) | is_invented | is_rare)


def is_stub(words: WordBuffers, facts: WordFacts, word: int) -> bool:
    """Tell whether a cut name's last word is too short to say anything, as in ZORBLAX PIZZA AND PA or PHOTO BOO."""
    size, follows_connective = word_size(words, word), facts.kinds[word - 1] & CONNECTIVE != 0
    is_short = size < 3 or (size == 3 and facts.band[word] > 2 and not follows_connective)
    is_latin, follows_initial = words.data[words.bounds[word]] < 0x80, word_size(words, word - 1) == 1
    return bool(is_short and is_latin and not follows_initial and not facts.kinds[word] & (TRADE | DIGIT | PERSON))


def is_extra(words: WordBuffers, facts: WordFacts, start: int, word: int, may_be_cut: bool) -> bool:
    """Tell whether the last word of a name can go. The name's first word is `start`."""
    kinds, before, size = facts.kinds[word], facts.kinds[word - 1], words.bounds[word + 1] - words.bounds[word]
    is_unknown = facts.band[word] == NOT_ENGLISH
    spelled = packed(words.data, words.bounds[word], words.bounds[word + 1])
    if kinds & CONNECTIVE:
        return True
    if may_be_cut and (size == 1 or spelled in SUFFIX_STARTS):
        return True
    first = word  # of its place, which is needed whole in CITY OF FORT LAUDERDALE
    while first - 1 > start and facts.kinds[first] & CONTINUES_PLACE:
        first -= 1
    if facts.kinds[first - 1] & CONNECTIVE or kinds & AFTER_AND:
        return False
    if spelled in SHOPS:
        # A BOOK STORE or a BOW SHOP needs the word, but ZORBLAX STORE does not.
        is_after_name = before & COINED and word_size(words, word - 1) > 3 and spelled != STORES
        return bool(is_after_name or before & (TOWN | REGION | FILLER))
    is_place = (kinds & (TOWN | REGION) and is_unknown and not kinds & PERSON) or (kinds & REGION and size > 3)
    return bool(is_place or (kinds & FILLER and size <= LONGEST_FILLER))


def word_size(words: WordBuffers, word: int) -> int:
    """Return a word's size in bytes."""
    size: int = words.bounds[word + 1] - words.bounds[word]
    return size


def rate_names(first: int, last: int, names: NameBuffers, cores: Array, members: Members, costs: Array) -> None:
    """Kernel: give the lowest cost to the member that is in whole words, and that most descriptors agree with."""
    words, kinds, in_full = names.words, names.of_word.kinds, names.in_full
    for member in range(first, last):
        name, group = members.names[member], members.groups[member]
        first_word, stop_word, flags = words.offsets[name], words.offsets[name + 1], names.of_name.flags[name]
        start, stop = key_span(words, name)
        size, core_size, count = stop - start, words.bounds[cores[name]] - start, stop_word - first_word
        is_cut, last_kinds = flags & IS_CUT != 0, kinds[stop_word - 1]
        says_too_little = count_kind(kinds, first_word, stop_word, COINED | CONNECTIVE | TRADE) == 0
        is_glued = (count == 1) & (size > 10) & (flags & (IS_DOMAIN | HAS_FACILITATOR | IS_CUT) != 0)
        is_unfinished, has_typo, support = False, False, 0

        lowest = max(min(member - VOTERS // 2, members.offsets[group + 1] - VOTERS), members.offsets[group])
        for voter in range(lowest, min(lowest + VOTERS, members.offsets[group + 1])):
            other = members.names[voter]
            other_start, other_stop = key_span(words, other)
            other_count, other_core = words.offsets[other + 1] - words.offsets[other], words.bounds[cores[other]]
            shared = common_prefix(words.data, start, stop, words.data, other_start, other_stop)
            if shared >= min(core_size, other_core - other_start):
                support += names.of_name.descriptors[other]
            # CROWNGAS, CROWN GAS
            if other_count > 1 and kinds[first_word] & COINED:
                spaced = max(words.bounds[words.offsets[other] + 2] - other_start, SHORTEST_GLUED)
                is_glued |= word_size(words, first_word) >= spaced
            if shared == other_stop - other_start:
                continue
            word, other_word = first_word_past(words, name, shared), first_word_past(words, other, shared)
            into_word, other_kinds = other_start + shared - words.bounds[other_word], kinds[other_word]
            if shared < size:
                # EQUIPTMENT, EQUIPMENT
                is_as_long = abs(word_size(words, word) - word_size(words, other_word)) < 2
                has_typo |= (into_word > 1) & is_as_long & (kinds[word] & ~other_kinds & COINED != 0)
            elif other_core - other_start > size:
                # FARMERS MARK, FARMERS MARKET; but not AGENTS, AGENTSLTD
                spoils_word = (into_word > 2) & (other_kinds & ~last_kinds & COINED != 0) & (other_count > 1)
                mends_word = (into_word > 0) & (other_count >= count) & ((other_count > 1) | (size > LONG_GLUED))
                is_unfinished |= (is_cut | mends_word) & (not spoils_word)
                # LEE VALLEY, LEE VALLEY TOOLS
                is_unfinished |= says_too_little & (other_kinds & (TRADE | CONNECTIVE) != 0)

        is_abbreviated = in_full.stops[name] - in_full.starts[name] > size
        flaws = 8 * is_unfinished + 4 * is_glued + 2 * has_typo + is_abbreviated
        ends_in_fragment = is_cut & (core_size == size) & (last_kinds & COINED != 0)
        costs[member] = (flaws << 20 | MOST_SUPPORT - min(support, MOST_SUPPORT)) << 1 | ends_in_fragment


def agree_on_words(
    first: int, last: int, names: NameBuffers, cores: Array, members: Members, shown: Array, stops: Array
) -> None:
    """Kernel: find the word at which each group's shown name stops.

    That is its core's end, or where half of the group's names part from it: RONTEC HOOLEY, RONTEC PEMBURY.
    """
    words, kinds, in_full = names.words, names.of_word.kinds, names.in_full
    for group in range(first, last):
        name, parting, agreed = shown[group], 0, 0
        start, stop = key_span(words, name)
        for member in range(members.offsets[group], members.offsets[group + 1]):
            other = members.names[member]
            other_start, other_stop = key_span(words, other)
            shared = common_prefix(words.data, start, stop, words.data, other_start, other_stop)
            if shared == min(stop - start, other_stop - other_start):
                continue
            word = first_word_past(words, name, shared)
            stem = words.bounds[word] - start
            full_stop, other_full_stop = in_full.stops[name], in_full.stops[other]
            shared_in_full = common_prefix(
                in_full.data, in_full.starts[name], full_stop, in_full.data, in_full.starts[other], other_full_stop
            )
            parts_between_words = (stem > 2) & (shared - stem < 2) & (shared_in_full <= shared)
            # LIB OF CONGRESS and LIBRARY OF CONGRESS go on together after the word in which they differ.
            after, other_end = first_word_past(words, other, shared) + 1, words.offsets[other + 1]
            is_inside_word = words.bounds[after - 1] - other_start < stem
            meet_again = is_inside_word and after < other_end and is_form_of(words.data, words.bounds, word, after)
            is_spaced = other_end - words.offsets[other] > 1
            if parts_between_words and is_spaced and not meet_again and not kinds[word - 1] & CONNECTIVE:
                parting, agreed = parting + 1, max(agreed, word)
        size = members.offsets[group + 1] - members.offsets[group]
        is_chain = 2 * parting >= size and (size > 2 or is_a_name(names.of_word, words.offsets[name], agreed, True))
        stops[group] = min(agreed, cores[name]) if is_chain else cores[name]
        if count_characters(words.data, start, words.bounds[stops[group]]) < PREFIX:  # it could be another block's name
            stops[group] = words.offsets[name + 1]
