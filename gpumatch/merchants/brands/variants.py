"""The damaged spellings under which an alias is still found."""

import numpy as np

from gpumatch.compute.arrays import spread
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import Text
from gpumatch_kernels.merchants.brands import ALONE, AliasTraits, Variants
from gpumatch_kernels.primitives import Array

SHORTEST_MISSPELT = 7
FIRST_TYPO, LAST_TYPO = 2, 15
"""The positions in an alias at which a letter may be dropped or swapped."""
SHORTEST_CUT, MOST_LOST, LEAST_KEPT = 6, 5, 0.7


def variants_of(keys: Text, traits: AliasTraits) -> Variants:
    """Return the misspellings of the distinctive aliases, and the starts of the curated ones."""
    is_distinctive = (traits.reach > ALONE) & traits.is_coined & (keys.sizes() >= SHORTEST_MISSPELT)
    typos, misspelt = _misspellings(keys, np.flatnonzero(is_distinctive))
    starts, cut_short = _starts(keys, np.flatnonzero(traits.is_curated))
    spellings = Text.concatenate([typos, starts])
    index = StringIndex(spellings)
    entries = index.find(spellings)

    def by_entry(entries: Array, aliases: Array) -> Array:
        column = np.full(len(spellings) + 1, -1)
        column[entries[::-1]] = aliases[::-1]  # of the aliases that share a spelling, the first counts
        return column

    return Variants(
        index.buffers, by_entry(entries[: len(typos)], misspelt), by_entry(entries[len(typos) :], cut_short)
    )


def _misspellings(keys: Text, aliases: Array) -> tuple[Text, Array]:
    """Return the keys with one letter dropped or two swapped, and the alias that each comes from."""
    which, place = spread(np.minimum(keys.sizes()[aliases], LAST_TYPO + 1) - FIRST_TYPO)
    aliases = aliases[which]
    start, stop = keys.offsets[aliases], keys.offsets[aliases + 1]
    letter = start + FIRST_TYPO + place
    following, rest = letter + 1, np.minimum(letter + 2, stop)
    dropped = _joined(keys, (start, letter), (following, stop))
    swapped = _joined(keys, (start, letter), (following, rest), (letter, following), (rest, stop))
    return Text.concatenate([dropped, swapped]), np.concatenate([aliases, aliases])


def _joined(keys: Text, *spans: tuple[Array, Array]) -> Text:
    """Return strings that are each made of several spans of the keys."""
    starts, stops = (np.column_stack(bounds).ravel() for bounds in zip(*spans, strict=True))
    pieces = keys.spans(starts, stops)
    return Text(pieces.offsets[:: len(spans)].copy(), pieces.data)


def _starts(keys: Text, aliases: Array) -> tuple[Text, Array]:
    """Return the keys without their last few letters, those that lose fewest first, and the alias of each."""
    sizes = keys.sizes()[aliases]
    kept = sizes - np.arange(1, MOST_LOST + 1)[:, None]
    lost, which = np.nonzero(kept >= np.maximum(SHORTEST_CUT, LEAST_KEPT * sizes))
    starts = keys.offsets[aliases[which]]
    return keys.spans(starts, starts + kept[lost, which]), aliases[which]
