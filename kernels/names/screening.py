"""A rough likeness of two names, which costs a twentieth of a full comparison and spares most candidates one."""

import numpy as np

from gpumatch_kernels.names.figures import weight_of, weight_per_step_in
from gpumatch_kernels.names.word_traits import MOST_WORDS, ComparedNames, NamePairs
from gpumatch_kernels.primitives import Array, count_bits

ALL_FOUND = 1024


def found_share(names: ComparedNames, name: int, other: int, weight_per_step: int) -> int:
    """Return how much of a name's weight another name has, out of ALL_FOUND.

    A word counts by the square of the share of its bigrams that one of the other's words has. The first bigram in
    common is left out, since it is usually chance.
    """
    offsets, traits = names.words.offsets, names.traits
    found = total = 0
    for word in range(offsets[name], min(offsets[name + 1], offsets[name] + MOST_WORDS)):
        bigrams, shared = traits.bigrams[word], 0
        for theirs in range(offsets[other], min(offsets[other + 1], offsets[other] + MOST_WORDS)):
            shared = max(shared, count_bits(np.uint64(bigrams & traits.bigrams[np.uint64(theirs)])))
        own = count_bits(np.uint64(bigrams))
        credit = ALL_FOUND if shared == own else ALL_FOUND * max(shared - 1, 0) ** 2 // max(own - 1, 1) ** 2
        weight = weight_of(traits.kinds[word], traits.counts[word], weight_per_step)
        found, total = found + weight * credit, total + weight
    return found // total


def screen_pairs(first: int, last: int, names: ComparedNames, pairs: NamePairs, likeness: Array) -> None:
    """Kernel: write the mean of the shares that each pair's names find in each other."""
    weight_per_step = weight_per_step_in(pairs.register_size)
    for pair in range(first, last):
        left, right, shares = pairs.left[pair], pairs.right[pair], 0
        for name, other in ((left, right), (right, left)):
            shares += found_share(names, name, other, weight_per_step)
        likeness[pair] = shares // 2
