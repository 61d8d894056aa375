"""One spelling for the many ways in which a name is written.

    The J. P. Müller Mfg. Co. II, L.L.C.   ->   JP MULLER MANUFACTURING CO 2, with the legal form LLC

A name is first cut into words that lie end to end, so that a run of them is one span to look up however it is spaced.
"""

from typing import NamedTuple

import numpy as np

from gpumatch_kernels.primitives import Array
from gpumatch_kernels.table import IndexBuffers, find_key
from gpumatch_kernels.text import SPACE, TextBuffers, copy_bytes

DOT, OPENS, CLOSES, ZERO, NINE = b".[]09"
A, D, E, H, N, R, S, T, U, Z = b"ADEHNRSTUZ"
LETTER_O = ord("O")
SPARE_BYTES = 48
"""A name has room for twice its size and this much more. A short form stays short where its full form would not fit."""

# What a phrase is, as bits.
RESPELT, IGNORED, ROMAN, NUMBER_SIGN, NUMBERED = 1, 2, 4, 8, 16
FORM_FIRST, FORM_INSIDE, FORM_LAST = 32, 64, 128
STARTS_FORM, ENDS_FORM = 256, 512
"""A longer legal form starts or ends so, and a search for one goes on."""
# What a word of a name is, as bits.
ASIDE, DROPPED = 1, 2
# The steps that a normalizer may take, as bits.
GLUE_INITIALS, SPLIT_NUMBERS, MERGE_UMLAUTS = 1, 2, 4
FAMILY_SHIFT = 8
"""A legal form's number holds its family above these bits. Family 0 is for forms that fit any, such as Company."""


class PhraseBuffers(NamedTuple):
    """The listed phrases, without their spaces. Each array has a value for each, and a last one for phrase -1."""

    phrases: IndexBuffers
    respellings: TextBuffers
    roles: Array
    word_counts: Array
    """Bit n is set if the phrase is listed as n words."""
    longest: Array
    """How many words the longest phrase that starts with this one has."""
    forms: Array


class CutName(NamedTuple):
    """Room to cut names into words. Word w lies in `letters` from `bounds[w]` up to `bounds[w + 1]`."""

    letters: Array
    bounds: Array
    marks: Array


class NormalBuffers(NamedTuple):
    """Name n is written to `data` from `starts[n]` up to `stops[n]`."""

    data: Array
    starts: Array
    stops: Array
    forms: Array
    asides: Array


def is_digit(byte: int) -> bool:
    return ZERO <= byte <= NINE


def ends_word(byte: int) -> bool:
    return (byte == SPACE) | (byte == DOT) | (byte == OPENS) | (byte == CLOSES)


def is_ordinal_ending(first: int, second: int) -> bool:
    return (first == S and second == T) or (first == T and second == H) or (second == D and first in (N, R))


def cut_words(data: Array, start: int, stop: int, steps: int, cut: CutName, head: int) -> int:
    """Write a name's words from word `head` on, and return the number after the last.

    Letters with only a dot between them are one word. Numbers lose their ordinal endings, and their leading zeros
    unless they follow a decimal point.
    """
    word, size, at, depth, initial_end = head, start, start, 0, -2
    cut.bounds[word] = size
    while at < stop:
        byte = data[np.uint64(at)]
        if ends_word(byte):
            depth = max(depth + (byte == OPENS) - (byte == CLOSES), 0)
            at += 1
            continue
        end, is_number, splits = at + 1, is_digit(byte), steps & SPLIT_NUMBERS > 0
        while end < stop and not ends_word(data[np.uint64(end)]):
            if splits and is_digit(data[np.uint64(end)]) != is_number:
                break
            end += 1
        follows_number = at > start and is_digit(data[at - 1])
        if follows_number and end - at == 2 and is_ordinal_ending(byte, data[at + 1]):
            at = end
            continue
        is_fraction = at > start + 1 and data[at - 1] == DOT and is_digit(data[at - 2])
        while splits and not is_fraction and end - at > 1 and data[at] == ZERO:
            at += 1
        if end - at == 1 and A <= byte <= Z:
            word -= initial_end == at - 1 and data[at - 1] == DOT
            initial_end = end
        merges, before = steps & MERGE_UMLAUTS > 0 and end - at > 3, 0
        for position in range(at, end):
            letter = data[np.uint64(position)]
            # MUELLER and MÜLLER, which is MULLER by now, become one; so do AARHUS and ÅRHUS.
            is_mark = (letter == E) & ((before == A) | (before == LETTER_O) | (before == U))
            cut.letters[np.uint64(size)] = letter
            size += 1 - (merges & (is_mark | ((letter == A) & (before == A))))
            before = letter
        cut.marks[word] = ASIDE if depth else 0
        word, at = word + 1, end
        cut.bounds[word] = size
    return word


def is_initial(cut: CutName, word: int) -> bool:
    return cut.bounds[word + 1] - cut.bounds[word] == 1 and A <= cut.letters[cut.bounds[word]] <= Z  # type: ignore[no-any-return]


def phrase_at(lists: PhraseBuffers, cut: CutName, start: int, stop: int) -> int:
    return find_key(lists.phrases, cut.letters, cut.bounds[start], cut.bounds[stop])


def telling_form(held: int, found: int) -> int:
    """Return the form that was found first, unless it fits any family and the other does not."""
    return held if held >> FAMILY_SHIFT or not found else found


def drop_outer_forms(lists: PhraseBuffers, cut: CutName, head: int, tail: int) -> tuple[int, int, int]:
    """Mark the legal forms that end or start a name, and return the form and the span of the other words.

    One word always stays. A form may stand before brackets that end the name, as in ACME AG (ZURICH).
    """
    form, stop = 0, tail
    while stop > head + 1:
        start, found = stop, 0
        for word in range(stop - 1, head, -1):
            phrase = phrase_at(lists, cut, word, stop)
            role = lists.roles[phrase]
            # The S A that ends U S A is no form.
            is_form = role & FORM_LAST and not (is_initial(cut, word) and is_initial(cut, word - 1))
            if is_form or (role & IGNORED and word == stop - 1):
                start, found = word, lists.forms[phrase]
            if not role & ENDS_FORM:
                break
        if start == stop and not cut.marks[stop - 1] & ASIDE:
            break
        for word in range(start, stop):
            cut.marks[word] |= DROPPED
        form, stop = telling_form(form, found), min(start, stop - 1)
    while cut.marks[tail - 1] & DROPPED:
        tail -= 1
    start, found = head, 0
    for stop in range(head + 1, tail):
        phrase = phrase_at(lists, cut, head, stop)
        if lists.roles[phrase] & FORM_FIRST and (stop == head + 1 or not is_initial(cut, head)):
            start, found = stop, lists.forms[phrase]
        if not lists.roles[phrase] & STARTS_FORM:
            break
    return telling_form(form, found), start, tail


def longest_phrase(lists: PhraseBuffers, cut: CutName, word: int, tail: int) -> tuple[int, int]:
    """Return the longest listed phrase that starts at a word, or -1, and the word after it."""
    found, after, stop, limit = -1, word + 1, word + 1, word + 1
    while stop <= limit:
        phrase = phrase_at(lists, cut, word, stop)
        if stop == word + 1:
            limit = min(word + lists.longest[phrase], tail)
        if lists.word_counts[phrase] >> (stop - word) & 1:
            found, after = phrase, stop
        stop += 1
    return found, after


def write_name(
    lists: PhraseBuffers, cut: CutName, head: int, tail: int, steps: int, out: NormalBuffers, name: int
) -> None:
    """Write the words that stay, each in its usual spelling, with one space between them."""
    start = position = out.starts[name]
    word, written, role_before, size_before, after_initial = head, 0, 0, 0, False
    while word < tail:
        phrase, after = longest_phrase(lists, cut, word, tail)
        role, is_last, is_letter = lists.roles[phrase], after == tail, is_initial(cut, word)
        is_dropped = cut.marks[word] & DROPPED > 0 or role & IGNORED > 0
        is_dropped |= role & NUMBER_SIGN > 0 and not is_last and is_digit(cut.letters[cut.bounds[after]])
        if role & FORM_INSIDE and written:
            out.forms[name], is_dropped = telling_form(out.forms[name], lists.forms[phrase]), True
        if is_dropped and (written or not is_last):
            word = after
            continue
        # A lone I, V or X is a numeral in FUND V GROWTH and in ACME V, and a letter in JOHN V SMITH and AT&V.
        is_numeral = written > 0 and (not is_letter or role_before & NUMBERED > 0 or (is_last and size_before > 2))
        source, begin, end = cut.letters, cut.bounds[word], cut.bounds[after]
        if role & RESPELT or (role & ROMAN and is_numeral):
            respelt_start, respelt_stop = lists.respellings.offsets[phrase], lists.respellings.offsets[phrase + 1]
            still_needed = cut.bounds[tail] - end + tail - word
            if position + respelt_stop - respelt_start + still_needed <= out.starts[name + 1]:
                source, begin, end, is_letter = lists.respellings.data, respelt_start, respelt_stop, False
        if not (is_letter and after_initial and steps & GLUE_INITIALS):
            out.data[position] = SPACE
            position += position > start
            out.asides[name] |= (cut.marks[word] & ASIDE) << min(written, 62)
            written += 1
        position = copy_bytes(source, begin, end, out.data, position)
        word, role_before, size_before, after_initial = after, role, end - begin, is_letter
    out.stops[name] = position


def normalize_names(
    first: int, last: int, names: TextBuffers, lists: PhraseBuffers, steps: int, cut: CutName, out: NormalBuffers
) -> None:
    """Kernel: write each name's usual spelling, its legal form, and which of its words stood in brackets."""
    for name in range(first, last):
        head = names.offsets[name] + name
        tail = cut_words(names.data, names.offsets[name], names.offsets[name + 1], steps, cut, head)
        form = 0
        if tail > head:
            form, head, tail = drop_outer_forms(lists, cut, head, tail)
        out.forms[name], out.asides[name] = form, 0
        write_name(lists, cut, head, tail, steps, out, name)
