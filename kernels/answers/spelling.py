"""Display names in upper case: trimmed, with glued words apart and blanked apostrophes restored."""

from gpumatch_kernels.answers.glued import LONGEST, SHORTEST, A, S, Z, find_breaks
from gpumatch_kernels.grouping.facts import (
    COINED,
    HAS_FACILITATOR,
    IS_CUT,
    IS_DOMAIN,
    WordFacts,
    WordUseBuffers,
    is_and,
)
from gpumatch_kernels.merchants.lexicon import LexiconBuffers
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.text import SPACE, TextBuffers

TRAILING = tuple(b" ,.:;&/(*#@_|+-")
APOSTROPHE, DASH, UNDERSCORE = b"'-_"
LONG_NAME = 20


def write_names(
    first: int,
    last: int,
    spellings: TextBuffers,
    word_offsets: Array,
    facts: WordFacts,
    flags: Array,
    lexicon: LexiconBuffers,
    use: WordUseBuffers,
    shown: Array,
    stops: Array,
    written: TextBuffers,
    ends: Array,
) -> None:
    """Kernel: write the spelling of each shown name up to a word, in room for twice its size, and note its end."""
    data = spellings.data
    for row in range(first, last):
        name, word = shown[row], word_offsets[shown[row]]
        start, stop = spellings.offsets[name], spellings.offsets[name + 1]
        if stops[row] < word_offsets[name + 1] and facts.spelled_at[stops[row]] > start:
            stop = without_loose_end(data, start, facts.spelled_at[stops[row]], False)
        else:
            stop = without_loose_end(data, start, stop, flags[name] & IS_CUT != 0 or stop - start >= LONG_NAME)

        letters = 0
        for at in range(start, stop):
            letters += A <= data[at] <= Z
        breaks = 0
        is_unlisted = facts.kinds[word] & COINED and facts.follows[word] == 1
        if is_unlisted and SHORTEST <= letters == stop - start <= LONGEST:
            breaks = find_breaks(lexicon, use, data, start, stop, flags[name] & (IS_DOMAIN | HAS_FACILITATOR) != 0)

        position, run = written.offsets[row], 0
        for at in range(start, stop):
            byte = data[at]
            if breaks and breaks >> (at - start) & 1:
                written.data[position] = SPACE
                position += 1
            if run >= 3 and at + 1 < stop:
                is_lone_s = data[at + 1] == S and (at + 2 == stop or data[at + 2] == SPACE)
                if byte == SPACE and is_lone_s:
                    byte = APOSTROPHE
                elif (byte == UNDERSCORE or (byte == DASH and flags[name] & IS_DOMAIN)) and data[at + 1] >= A:
                    byte = SPACE
            written.data[position] = byte
            position, run = position + 1, run + 1 if byte >= A else 0
        ends[row] = position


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
