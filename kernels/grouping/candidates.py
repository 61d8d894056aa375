"""The few names that each name is compared with."""

import numpy as np

from gpumatch_kernels.grouping.facts import IS_FIXED, IS_KNOWN, ROW_MASK, FullKeys, NameBuffers, key_span
from gpumatch_kernels.grouping.families import FAMILY, FAMILY_WIDTH, LARGEST, Families
from gpumatch_kernels.primitives import Array, count_bits
from gpumatch_kernels.text import common_prefix

NEIGHBOURS, SHORTEST_SHARED = 2, 5
STEM_WORDS, SHORTEST_STEM = 4, 3
NEAREST, REACH = 3, 200
"""How many of the most similar names are taken, from among how many on each side in sorted order."""
SLOTS = NEAREST + NEIGHBOURS + 2 * STEM_WORDS
NOBODY = -1


def sketch_trigrams(first: int, last: int, keys: FullKeys, sketches: Array) -> None:
    """Kernel: set one of 128 bits for each three bytes of each key. Key n has words 2n and 2n + 1, which start as 0."""
    for name in range(first, last):
        trigram = np.uint64(0)
        for at in range(keys.starts[name], keys.stops[name]):
            trigram = (trigram << np.uint64(8) | np.uint64(keys.data[at])) & np.uint64(0xFFFFFF)
            bit = np.int64(trigram * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(57))
            if at - keys.starts[name] >= 2:
                sketches[2 * name + (bit >> 6)] |= np.uint64(1) << np.uint64(bit & 63)


def propose_pairs(
    first: int, last: int, names: NameBuffers, families: Families, blocks: Array, sketches: Array, pairs: Array
) -> None:
    """Kernel: fill each name's SLOTS with NOBODY, or with a name that is free to join another above that other."""
    words, flags, rank = names.words, names.of_name.flags, names.of_name.rank
    for name in range(first, last):
        slots = pairs[name * SLOTS : (name + 1) * SLOTS]
        for slot in range(SLOTS):
            slots[slot] = NOBODY
        if not flags[name] & IS_KNOWN:
            find_nearest(blocks, sketches, name, slots)

        # A cut or glued name lies next to its whole one.
        start, stop = key_span(words, name)
        for other in range(name + 1, min(name + 1 + NEIGHBOURS, len(blocks))):
            other_start, other_stop = key_span(words, other)
            shared = common_prefix(words.data, start, stop, words.data, other_start, other_stop)
            if blocks[other] == blocks[name] and shared >= min(SHORTEST_SHARED, stop - start):
                slots[NEAREST + other - name - 1] = other

        # A branch meets the best name of each of its families, and the name that is just the stem.
        for place in range(min(STEM_WORDS, words.offsets[name + 1] - words.offsets[name])):
            word, slot = words.offsets[name] + place, NEAREST + NEIGHBOURS + 2 * place
            if words.bounds[word + 1] - start >= SHORTEST_STEM:
                row = families.of_word[word] * FAMILY_WIDTH
                slots[slot] = (LARGEST - families.figures[row + FAMILY.leader]) & ROW_MASK
                slots[slot + 1] = families.figures[row + FAMILY.whole] - 1

        for slot in range(SLOTS):
            if slots[slot] != NOBODY:
                other = slots[slot] & ROW_MASK
                joiner, anchor = (name, other) if rank[name] > rank[other] else (other, name)
                slots[slot] = NOBODY if other == name or flags[joiner] & IS_FIXED else joiner << 32 | anchor


def find_nearest(blocks: Array, sketches: Array, name: int, slots: Array) -> None:
    """Fill the first slots with the names that share most trigrams, which finds typos and abbreviations.

    A slot holds the likeness, and then the nearness in sorted order, above the name's row.
    """
    low, high = sketches[2 * name], sketches[2 * name + 1]
    own = count_bits(low) + count_bits(high)
    for step in (-1, 1):
        for distance in range(1, REACH + 1):
            other = name + step * distance
            if other < 0 or other == len(blocks) or blocks[other] != blocks[name]:
                break
            common = count_bits(low & sketches[2 * other]) + count_bits(high & sketches[2 * other + 1])
            total = own + count_bits(sketches[2 * other]) + count_bits(sketches[2 * other + 1])
            if 5 * common >= total > 0:
                entry = (((common << 10) // total << 10) - distance) << 32 | other
                for slot in range(NEAREST):
                    if entry > slots[slot]:
                        slots[slot], entry = entry, slots[slot]
