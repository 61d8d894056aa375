"""Finding a known brand in a descriptor, without swallowing its namesakes."""

from enum import IntEnum

import numpy as np

from gpumatch.compute.arrays import take_or
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.words import Words
from gpumatch.merchants.brands.known import KnownBrands
from gpumatch.merchants.reading.record import Reading
from gpumatch.merchants.words.compared import index_of, match_words
from gpumatch.merchants.words.lexicon import Lexicon
from gpumatch_kernels.merchants import brands as kinds
from gpumatch_kernels.merchants.find_brands import BrandEvidence, find_brands
from gpumatch_kernels.primitives import Array


class Match(IntEnum):
    """How a descriptor names a brand, the surest first."""

    CERTAIN = kinds.CERTAIN
    """It is the whole name, or the table lets the alias stand where it does."""
    BRANCH = kinds.BRANCH
    """It comes with a place, or with words of its own trade."""
    WITHIN = kinds.WITHIN
    """It comes after a place or an owner's name."""
    SPELLING = kinds.SPELLING
    """It is misspelt, cut short, or glued to another word."""
    POSSIBLE = kinds.POSSIBLE
    """The name starts with the brand's, and fuzzy matching decides."""
    CHAIN = kinds.CHAIN
    """There is no brand, but the name ends with that of one of the corpus's chains."""
    NONE = kinds.NO_MATCH


SMALL_SHOPS_FACILITATORS = ("Clover", "Dojo", "Lightspeed", "SpotOn", "Square", "SumUp", "Toast", "Zeller", "Zettle")
SURENESS = {Match.CERTAIN: 0.99, Match.BRANCH: 0.97, Match.WITHIN: 0.95, Match.SPELLING: 0.96, Match.CHAIN: 0.9}
"""How often each kind of match is right, as `benchmarks.categories` measures it. CHAIN is too rare to measure."""
AMBIGUOUS_SURENESS = 0.8
"""The same for an ambiguous alias with more words or a facilitator, as in VUE COMPTIA and PAYPAL *ORANGE."""
_SURENESS_OF_MATCH = np.array([SURENESS.get(kind, 1) for kind in Match])


def sureness_of(matches: Array, aliases: Array, has_facilitator: Array, known: KnownBrands) -> Array:
    """Return how often each descriptor's kind of match is right, or 1 where no match decides."""
    is_ambiguous = ((matches == kinds.BRANCH) | has_facilitator) & take_or(known.aliases.is_ambiguous, aliases, False)
    by_kind = known.aliases.device.xp.asarray(_SURENESS_OF_MATCH)[matches]
    return np.where(is_ambiguous, AMBIGUOUS_SURENESS, by_kind)


def match_brands(
    parts: Reading,
    words: Words,
    is_merchant: Array,
    is_cut: Array,
    known: KnownBrands,
    chains: StringIndex,
    lexicon: Lexicon,
) -> tuple[Array, Array]:
    """Return what was found in each descriptor, and the kind of match.

    What was found is a row of `known.aliases`, or for a CHAIN a position among `words`, or else -1.
    """
    device, lists = parts.device, lexicon.on(parts.device)
    texts = Words.of(match_words(parts.text))
    evidence = BrandEvidence(
        words.buffers,
        lexicon.meanings(words),
        texts.buffers,
        is_merchant,
        is_cut,
        parts.is_person,
        chains.buffers,
        lists.words,
        lists.band,
    )
    found, matches = device.xp.empty(len(parts), np.int64), device.xp.empty(len(parts), np.int8)
    device.launch(find_brands, len(parts), evidence, known.buffers, found, matches)
    # SQ *ORANGE, LS ENTERPRISE: a shop with a small business's card reader is not the brand of that ordinary word.
    is_small_shop = index_of(SMALL_SHOPS_FACILITATORS, device).find(parts.facilitator) >= 0
    aliases = np.where(is_small_shop & (matches < kinds.CHAIN), found, -1)
    is_namesake = take_or(known.aliases.is_ambiguous, aliases, False)
    return np.where(is_namesake, -1, found), np.where(is_namesake, np.int8(kinds.NO_MATCH), matches)
