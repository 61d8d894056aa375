"""Display names in upper case: trimmed, with glued words apart, a cut word finished and apostrophes restored."""

from gpumatch_kernels.answers.glued import LONGEST, LONGEST_PIECE, SHORTEST, A, S, Z, find_breaks
from gpumatch_kernels.grouping.cut_words import SHORTEST_FRAGMENT, WholeWords, starting_with
from gpumatch_kernels.grouping.facts import (
    COINED,
    CUT_PLACE,
    HAS_FACILITATOR,
    IS_COMPANY,
    IS_CUT,
    IS_DOMAIN,
    PERSON,
    REGION,
    TOWN,
    TRADE,
    WordFacts,
    WordUseBuffers,
    count_kind,
    is_and,
)
from gpumatch_kernels.grouping.spellings import COMPANY
from gpumatch_kernels.merchants.lexicon import NOT_ENGLISH, LexiconBuffers
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.text import SPACE, TextBuffers, common_prefix, copy_bytes

TRAILING = tuple(b" ,.:;&/(*#@_|+-")
APOSTROPHE, DASH, UNDERSCORE = b"'-_"
LONG_NAME = 20
LONG_FRAGMENT = 6
"""So many letters of a word show by themselves that it was cut."""
LONGEST_ENDING = 8
ROOM = LONGEST_ENDING + len(COMPANY)


def write_names(
    first: int,
    last: int,
    spellings: TextBuffers,
    word_offsets: Array,
    facts: WordFacts,
    flags: Array,
    lexicon: LexiconBuffers,
    use: WordUseBuffers,
    whole: WholeWords,
    shown: Array,
    stops: Array,
    may_finish: Array,
    written: TextBuffers,
    ends: Array,
) -> None:
    """Kernel: write the spelling of each shown name up to a word, and note where it ends.

    Each has room for twice its size and ROOM more.
    """
    data = spellings.data
    for row in range(first, last):
        name, word = shown[row], word_offsets[shown[row]]
        start, stop = spellings.offsets[name], spellings.offsets[name + 1]
        is_cut = (flags[name] & IS_CUT != 0) | (stop - start >= LONG_NAME)
        if stops[row] < word_offsets[name + 1] and facts.spelled_at[stops[row]] > start:
            stop, is_cut = facts.spelled_at[stops[row]], False
        stop = without_loose_end(data, start, stop, is_cut)

        # Find the longest run of closing letters that starts a word, and see whether the name is only letters.
        letters, fragment, last_kinds = 0, 0, facts.kinds[stops[row] - 1]
        is_listed = facts.band[stops[row] - 1] != NOT_ENGLISH or last_kinds & (TRADE | TOWN | REGION) != 0
        is_unknown = last_kinds & CUT_PLACE != 0 or not is_listed
        while letters < stop - start and A <= data[stop - letters - 1] <= Z:
            letters += 1
            if is_unknown and (SHORTEST_FRAGMENT if is_cut else LONG_FRAGMENT) <= letters < LONGEST_PIECE:
                low, high = starting_with(whole.often_cut, data, stop - letters, stop)
                fragment = letters if low < high else fragment
        breaks, is_unlisted = 0, facts.kinds[word] & COINED and facts.follows[word] == 1
        if is_unlisted and letters == stop - start and SHORTEST <= letters <= LONGEST:
            is_handle = flags[name] & (IS_DOMAIN | HAS_FACILITATOR) != 0
            breaks = find_breaks(lexicon, use, data, start, stop, fragment, is_handle)

        position = copy_mended(
            data, start, stop, breaks, flags[name] & IS_DOMAIN != 0, written.data, written.offsets[row]
        )
        listed, longest = whole.often_cut, LONGEST_ENDING
        if not (fragment and (fragment == letters or (breaks and breaks >> (letters - fragment) == 1))):
            # Any other word is a guess, so most of it must be there.
            listed, longest = whole.places if last_kinds & CUT_PLACE else whole.english, min((letters - 1) // 2, 3)
            is_fragment = is_cut and flags[name] & IS_CUT != 0 and last_kinds & (COINED | CUT_PLACE) != 0
            fragment = letters * is_fragment
        if may_finish[row] and SHORTEST_FRAGMENT <= fragment < stop - start:
            ending, end = find_ending(listed, data, stop - fragment, stop)
            if end - ending <= longest:
                position = copy_bytes(listed.data, ending, end, written.data, position)
        # THE PLASTIC BOX COMPANY is no name without its last word, but ZORBLAX COMPANY is.
        is_plain = count_kind(facts.kinds, word, stops[row], COINED | PERSON) == 0 and stops[row] - word <= 2
        if flags[name] & IS_COMPANY and is_plain and stop == spellings.offsets[name + 1]:
            for at in range(len(COMPANY)):
                written.data[position + at] = COMPANY[at]
            position += len(COMPANY)
        ends[row] = position


def find_ending(listed: TextBuffers, data: Array, start: int, stop: int) -> tuple[int, int]:
    """Return the span of a list that finishes a fragment. It is empty unless all words that fit are forms of one."""
    (low, high), offsets = starting_with(listed, data, start, stop), listed.offsets
    if low == high:
        return 0, 0
    first, end = offsets[low], offsets[low + 1]
    is_sure = common_prefix(listed.data, first, end, listed.data, offsets[high - 1], offsets[high]) == end - first
    return first + stop - start if is_sure else end, end


def without_loose_end(data: Array, start: int, stop: int, is_cut: bool) -> int:
    """Return where a spelling stops without closing marks, an AND that leads nowhere, or the S of a cut word."""
    while stop - start > 1:
        if data[stop - 1] in TRAILING:
            stop -= 1
        elif stop - start > 4 and data[stop - 4] == SPACE and is_and(data, stop - 3):
            stop -= 4
        elif is_cut and stop - start > 4 and data[stop - 2] == SPACE and data[stop - 1] == S:
            stop, is_cut = stop - 2, False
        else:
            break
    return stop


def copy_mended(data: Array, start: int, stop: int, breaks: int, is_domain: bool, target: Array, position: int) -> int:
    """Copy a spelling with spaces at its breaks and for an address's dashes, and JEFF S as JEFF'S. Return its end."""
    run = 0
    for at in range(start, stop):
        byte = data[at]
        if breaks and breaks >> (at - start) & 1:
            target[position] = SPACE
            position += 1
        if run >= 3 and at + 1 < stop:
            is_lone_s = data[at + 1] == S and (at + 2 == stop or data[at + 2] == SPACE)
            is_initial = (run == 3 and is_and(data, at - 3)) or (at + 4 < stop and data[at + 4] == SPACE)
            if byte == SPACE and is_lone_s and not is_initial:  # but not EBAY S R L
                byte = APOSTROPHE
            elif (byte == UNDERSCORE or (byte == DASH and is_domain)) and data[at + 1] >= A:
                byte = SPACE
        target[position] = byte
        position, run = position + 1, run + 1 if byte >= A else 0
    return position
