"""How names use the words that could be the names of chains."""

from gpumatch_kernels.merchants.brands import BrandBuffers, suits
from gpumatch_kernels.merchants.lexicon import WordMeanings
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.table import find_key
from gpumatch_kernels.words import WordBuffers

SHORTEST_COINED = 6
UNCOUNTED, STANDS_ALONE, STARTS_BRANCH, STARTS_NAMESAKE, COMES_LATER = range(5)


def sort_uses(
    first: int, last: int, names: WordBuffers, meanings: WordMeanings, known: BrandBuffers, uses: Array, is_brand: Array
) -> None:
    """Kernel: say how each word is used, if it is invented or is the alias of a brand with branches."""
    for name in range(first, last):
        name_start, name_stop = names.offsets[name], names.offsets[name + 1]
        for word in range(name_start, name_stop):
            start, stop = names.bounds[word], names.bounds[word + 1]
            alias = find_key(known.aliases, names.data, start, stop)
            is_brand[word] = alias >= 0 and known.traits.is_curated[alias] and known.traits.has_branches[alias]
            is_invented = alias < 0 and meanings.is_coined[word] and stop - start >= SHORTEST_COINED
            if not (is_brand[word] or is_invented):
                uses[word] = UNCOUNTED
            elif word > name_start:
                uses[word] = COMES_LATER
            else:
                uses[word] = use_of_first_word(name, known.brand[alias] if alias >= 0 else -1, names, meanings, known)


def use_of_first_word(name: int, brand: int, names: WordBuffers, meanings: WordMeanings, known: BrandBuffers) -> int:
    """Return how a name uses its first word, which is an alias of `brand` unless that is -1."""
    start, stop = names.offsets[name], names.offsets[name + 1]
    # GIANT TIGER says nothing about GIANT.
    if brand >= 0 and stop > start + 1:
        longer = find_key(known.aliases, names.data, names.bounds[start], names.bounds[start + 2])
        if longer >= 0 and known.brand[longer] != brand:
            return UNCOUNTED
    use = STANDS_ALONE
    for word in range(start + 1, stop):
        # SHELL DENTAL: the brand is not in that trade.
        if meanings.trade[word] >= 0 and not suits(known.trades, brand, meanings.trade[word]):
            return STARTS_NAMESAKE
        # SHELL AQUEDUCT: a word in no list of places may still be one.
        if not meanings.is_incidental[word]:
            use = STARTS_BRANCH
    return use
