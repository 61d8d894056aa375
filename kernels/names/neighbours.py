"""A name's neighbours: the few names that stand beside it when all are sorted in several ways.

A name is posted once for each of its words, under its letters from that word on and round to the start again:

    OAK HILL BAKERY   ->   OAKHILLBAKERY, HILLBAKERYOAK, BAKERYOAKHILL

Whatever one change is made to a name, the rotation that starts after the change still shares all other letters. So
similar names are close in at least one sorted order, and a window of fixed width finds them however long the register
is. A name of one or two words is also posted backwards, for a slip in its first letters, and any of several
words under the starts of its words in any order.

A key hashes the rotation in pieces, so that rotations with a longer common start share more of the key's top bits.
A signature has bits for the trigrams of each word, the more the rarer the word is. It ranks the names in the windows
without reading them.
"""

from typing import NamedTuple

import numpy as np

from gpumatch_kernels.names.figures import FULL_WEIGHT, weight_of, weight_per_step_in
from gpumatch_kernels.names.normalizing import is_digit
from gpumatch_kernels.names.word_traits import FILLER, sound_of
from gpumatch_kernels.primitives import Array, count_bits, prefetch
from gpumatch_kernels.table import IndexBuffers, find_key, last_word, mix
from gpumatch_kernels.words import WordBuffers

PIECE_ENDS = (3, 4, 6, 8, 11, 16, 48)
"""After how many letters each piece of a key ends."""
PIECE_BITS = (18, 5, 6, 6, 6, 6, 6)
LEAD_SHIFT = 45
"""The bits above these are the first piece. A window stays among equal ones, so those can be split over partitions."""
TAIL_BITS, SPELLING_BITS = 10, 5
"""A key ends with a tail, which hashes the legal form and then the spelling, to order names with the same words."""
MOST_ROTATIONS = 8
FEW_WORDS = 2
STEM, STEM_SHIFT = 4, 24
"""How many letters of each word go into the key that ignores their order, and how many of its hash's bits do not."""
SHORT_WORD, INITIAL_BITS = 3, 26
MOST_SIGNED, MOST_BITS = 16, 9
"""How many words go into a signature, and how many more bits the rarest has than the commonest."""
CLOSEST = 1024
SLACK = 3 * CLOSEST
"""One slip takes much of a short name's signature, so a name may fall short of the least closeness by three bits."""
SAME_LETTERS = CLOSEST - 24
"""The least closeness of names that differ only in where their spaces are."""
ROW_BITS = 40
ROW_MASK = (1 << ROW_BITS) - 1
AHEAD = 8
IN_STEP = 32


class PostingBuffers(NamedTuple):
    """Each array has a value for each posting."""

    keys: Array
    rows: Array
    low: Array
    high: Array
    """The two halves of the name's signature."""
    outlines: Array
    """A hash of the name's numbers, above a bit for the initial of each of its longer words."""


class Window(NamedTuple):
    reach: int
    """How many postings are looked at on either side."""
    k: int
    least: int
    """The least closeness, out of CLOSEST."""
    skips_itself: int
    skips_apart: int = 0
    """1 to pass over the names whose outlines show that a number or a word is replaced."""
    least_share: int = 0
    """The least percentage of two signatures' bits that each must have, to pass over names with a rare word more."""


class PostedNames(NamedTuple):
    """Names to post. `counts` has a value for each word, and the other arrays one for each name."""

    words: WordBuffers
    counts: Array
    """How often the word occurs in the register."""
    rows: Array
    blocks: Array
    tails: Array
    register_size: int
    listed: IndexBuffers
    kinds: Array
    """The kind of each listed word, and then that of any other."""


def key_of(data: Array, start: int, stop: int, at: int, step: int, salt: int) -> int:
    """Return the key of a name's letters from `at` on, forwards or backwards and round."""
    state, key, letters = np.uint64(salt), 0, 0
    for piece in range(len(PIECE_ENDS)):
        while letters < min(PIECE_ENDS[piece], stop - start):
            state = (state ^ np.uint64(data[np.uint64(at)])) * np.uint64(0x100000001B3)
            at, letters = at + step if at + step < stop else start, letters + 1
        state = mix(state)
        key = key << PIECE_BITS[piece] | np.int64(state >> np.uint64(64 - PIECE_BITS[piece]))  # type: ignore[assignment]
    return key


def sign_word(data: Array, start: int, stop: int, bits: int, salt: int) -> tuple[int, int]:
    """Return a signature of so many of a word's trigrams, taken from both ends in turn and again if they run out."""
    low = high = front = back = laps = 0
    for _ in range(bits if stop > start else 0):
        middle = stop - 1 - back if (front + back) & 1 else start + front
        front, back = front + 1 - ((front + back) & 1), back + ((front + back) & 1)
        before = np.int64(data[np.uint64(middle - 1)]) if middle > start else 0
        after = np.int64(data[np.uint64(middle + 1)]) if middle + 1 < stop else 0
        trigram = laps << 24 | before << 16 | np.int64(data[np.uint64(middle)]) << 8 | after
        bit = np.int64(mix(mix(np.uint64(trigram ^ salt))) >> np.uint64(57))
        low, high = low | (1 - (bit >> 6)) << (bit & 63), high | (bit >> 6) << (bit & 63)  # type: ignore[assignment]
        if front + back == stop - start:
            front, back, laps = 0, 0, laps + 1
    return low, high


def post_names(first: int, last: int, names: PostedNames, offsets: Array, out: PostingBuffers) -> None:
    """Kernel: write each name's postings. Names in different blocks get unrelated keys and signatures."""
    bounds, data, weight_per_step = names.words.bounds, names.words.data, weight_per_step_in(names.register_size)
    for name in range(first, last):
        head, tail, salt = names.words.offsets[name], names.words.offsets[name + 1], names.blocks[name]
        low = high = numbers = initials = 0
        stems = np.uint64(salt)
        for word in range(head, min(tail, head + MOST_SIGNED)):
            start, stop = bounds[word], bounds[word + 1]
            kind = names.kinds[find_key(names.listed, data, start, stop)]
            weight = weight_of(kind, names.counts[word], weight_per_step)
            word_low, word_high = sign_word(data, start, stop, 1 + weight * MOST_BITS // FULL_WEIGHT, salt)
            low, high = low | word_low, high | word_high
            stems += mix(last_word(data, start, min(stop, start + STEM)))
            if stop > start and is_digit(data[start]):
                numbers += 1 + (data[start] * 7 + data[stop - 1] * 3 + stop - start) % 31
            elif stop - start > SHORT_WORD and kind != FILLER:
                initials |= 1 << sound_of(data[start], data[start + 1]) % INITIAL_BITS
        for posting in range(offsets[name], offsets[name + 1]):
            word = head + posting - offsets[name]
            at, step = (bounds[word], 1) if word < tail else (bounds[tail] - 1, -1)
            key = key_of(data, bounds[head], bounds[tail], at, step, salt)
            if tail - head > 1 and posting == offsets[name + 1] - 1:
                key = np.int64(mix(stems) >> np.uint64(STEM_SHIFT)) << (STEM_SHIFT - TAIL_BITS - 1) | key & 0xFF  # type: ignore[assignment]
            out.keys[posting], out.rows[posting] = key << TAIL_BITS | names.tails[name], names.rows[name]
            out.low[posting], out.high[posting] = low | (not (low | high)), high
            out.outlines[posting] = (numbers & 31) << INITIAL_BITS | initials


def locate_keys(first: int, last: int, keys: Array, sorted_keys: Array, positions: Array) -> None:
    """Kernel: count the sorted keys below each key. Several searches go in step, so that their cache misses overlap."""
    for start in range(first, last, IN_STEP):
        stop, size = min(start + IN_STEP, last), len(sorted_keys)
        for probe in range(start, stop):
            positions[probe] = 0
        while size:
            step = (size + 1) >> 1
            for probe in range(start, stop):
                is_below = sorted_keys[np.uint64(positions[np.uint64(probe)] + step - 1)] < keys[np.uint64(probe)]
                positions[np.uint64(probe)] += step * is_below
            size -= step


def bits_in(low: int, high: int) -> int:
    return count_bits(np.uint64(low)) + count_bits(np.uint64(high))


def are_apart(outline: int, other: int) -> bool:
    """Tell whether two names have different numbers, or each has an initial that the other lacks."""
    return (outline ^ other) >> INITIAL_BITS != 0 or (outline & ~other != 0 and other & ~outline != 0)


def keep_if_close(slots: Array, start: int, stop: int, entry: int) -> None:
    """Put an entry among some slots, which hold the highest entries in falling order, and one at most for each row."""
    row = entry & ROW_MASK
    for slot in range(start, stop):
        held = slots[slot]
        if held < entry:
            slots[slot], entry = entry, held
        if not held or held & ROW_MASK == row:
            return


def find_neighbours(
    first: int,
    last: int,
    offsets: Array,
    probes: PostingBuffers,
    positions: Array,
    postings: PostingBuffers,
    window: Window,
    slots: Array,
) -> None:
    """Kernel: fill `k` slots for each run of probes, which are one name's, with the closest names in their windows.

    `positions` says where each probe's key belongs among the sorted postings. A slot holds the closeness, which is the
    Dice coefficient of the signatures, above the inverted row. 0 is a free slot.
    """
    for query in range(first, last):
        start, stop = query * window.k, (query + 1) * window.k
        for probe in range(offsets[query], offsets[query + 1]):
            coming = positions[min(probe + AHEAD, len(positions) - 1)]
            for near in (coming - 8, coming, coming + 7):
                prefetch(postings.keys, near)
                prefetch(postings.rows, near)
                prefetch(postings.low, near)
                prefetch(postings.high, near)
            low, high, middle = probes.low[probe], probes.high[probe], positions[probe]
            own_bits, least = bits_in(low, high), max(window.least, (slots[stop - 1] >> ROW_BITS) - 2)
            for posting in range(max(middle - window.reach, 0), min(middle + window.reach + 1, len(postings.keys))):
                at = np.uint64(posting)
                unlike = postings.keys[at] ^ probes.keys[probe]
                their_bits = bits_in(postings.low[at], postings.high[at])
                shared = 2 * CLOSEST * bits_in(low & postings.low[at], high & postings.high[at])
                bits = own_bits + their_bits
                if unlike >> TAIL_BITS == 0:
                    shared = max(shared, bits * SAME_LETTERS)
                elif (
                    shared + SLACK < bits * least
                    or unlike >> LEAD_SHIFT
                    or 100 * min(own_bits, their_bits) < bits * window.least_share
                    or (window.skips_apart and are_apart(probes.outlines[probe], postings.outlines[at]))
                ):
                    continue
                if window.skips_itself and postings.rows[at] == probes.rows[probe]:
                    continue
                tail = unlike & ((1 << TAIL_BITS) - 1)
                closeness = shared // bits + (tail >> SPELLING_BITS == 0) + (tail == 0)
                keep_if_close(slots, start, stop, closeness << ROW_BITS | (ROW_MASK - postings.rows[at]))
