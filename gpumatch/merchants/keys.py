"""Each descriptor's key: its brand's, its chain's, or else its own name's."""

from dataclasses import dataclass, replace

import numpy as np

from gpumatch.compute.arrays import take_or
from gpumatch.compute.records import Columns
from gpumatch.compute.text import Text
from gpumatch.compute.words import Words
from gpumatch.merchants.brands.matching import match_brands, sureness_of
from gpumatch.merchants.corpus.traits import CorpusTraits
from gpumatch.merchants.corpus.widths import mark_cut_names
from gpumatch.merchants.reading.record import Reading
from gpumatch.merchants.rows.counting import Descriptors
from gpumatch.merchants.settings import Settings
from gpumatch.merchants.words.compared import index_of
from gpumatch.merchants.words.lexicon import Lexicon
from gpumatch_kernels.merchants.brands import CHAIN, POSSIBLE
from gpumatch_kernels.primitives import Array


@dataclass(frozen=True, eq=False)
class Keyed(Columns):
    """Descriptors with their parts, their keys and the brands that they name."""

    descriptors: Descriptors
    parts: Reading
    """A branch of one of the corpus's chains has the chain's `name` and `words`."""
    key: Text
    """It is empty for what is no merchant. A descriptor that names a brand has the key of the alias."""
    is_cut: Array
    """Whether the name may have lost its end."""
    alias: Array
    """The alias that it names or possibly names, or -1."""
    brand: Array
    """The brand that it names, or -1."""
    match: Array
    """A `Match`."""
    sureness: Array
    """How often its kind of match is right, or 1 where no match decides."""
    product: Text


def add_keys(descriptors: Descriptors, parts: Reading, settings: Settings, traits: CorpusTraits) -> Keyed:
    """Return the descriptors with their keys and brands."""
    device, words = parts.device, Words.of(parts.words)
    known, lexicon = settings.brands(traits.countries).on(device), Lexicon.of(settings.files)
    is_merchant = (parts.merchant_type == 0) & (parts.words.sizes() > 0)
    is_cut = mark_cut_names(descriptors, parts, traits.widths)
    found, match = match_brands(parts, words, is_merchant, is_cut, known, index_of(traits.chains, device), lexicon)
    names_brand, names_chain, own_keys = match < POSSIBLE, match == CHAIN, words.joined
    if names_chain.any():
        chains = words.text.take(np.where(names_chain, found, -1))
        name, spaced, own_keys = (chains.where(names_chain, own) for own in (parts.name, parts.words, own_keys))
        parts = replace(parts, name=name, words=spaced)
    # Where a card feed's line names a brand, it does not matter where the reader took its name to end.
    parts = replace(parts, probability=np.where(names_brand & ~parts.from_statement, np.float32(1), parts.probability))
    named = np.where(names_brand, found, -1)
    return Keyed(
        descriptors,
        parts,
        key=own_keys.where(is_merchant & ~names_brand, known.aliases.key.take(named)),
        is_cut=is_cut,
        alias=np.where(names_chain, -1, found),
        brand=take_or(known.aliases.brand, named, -1),
        match=match,
        sureness=sureness_of(match, named, parts.has_facilitator, known),
        product=known.aliases.product.take(named),
        device=device,
    )
