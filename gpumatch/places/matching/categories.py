"""A provider's own category, as the broad kinds of place that it could mean. Each kind is a bit."""

from functools import cache

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import Text
from gpumatch.compute.words import Words
from gpumatch.names.normalizer import Normalizer, list_lines, respellings
from gpumatch.places.matching.vocabulary import index_of, read_list, spell
from gpumatch_kernels.primitives import Array

UNSPECIFIC, UNLISTED = 1, 2
"""A category that says nothing, and one with no listed word."""
FIXTURES = 4 | 8 | 16
"""The list's next three kinds, which stand beside a venue and take its name: stops, car parks and street furniture."""


def kinds_of(categories: pa.Array) -> Array:
    """Return the kinds of each category, or 0 where there is none."""
    encoded = categories.fill_null("").dictionary_encode()
    normalizer, listed = _kinds()
    words = Words.of(normalizer(Text.of(encoded.dictionary)).words)
    found = listed.find(words.text)
    kinds = np.zeros(len(words), np.int32)
    np.bitwise_or.at(kinds, words.owners[found >= 0], 1 << found[found >= 0].astype(np.int32))
    kinds[(kinds == 0) & (words.joined.sizes() > 0)] = UNLISTED
    by_row: Array = (kinds & ~UNSPECIFIC)[to_numpy(encoded.indices)]
    return by_row


@cache
def _kinds() -> tuple[Normalizer, StringIndex]:
    """Return what respells each listed phrase or its plural as its kind, and the kinds in the order of their bits."""
    text = read_list("categories.txt")
    phrases = respellings(text)
    plurals = [
        phrase._replace(spelling=plural)
        for phrase in phrases
        for plural in (f"{phrase.spelling}s", f"{phrase.spelling}es", f"{phrase.spelling.removesuffix('y')}ies")
    ]
    unspecific, *kinds = dict.fromkeys(kind for kind, *_ in list_lines(text))
    return Normalizer([*plurals, *phrases], spell, steps=0), index_of([unspecific, "(unlisted)", *kinds])
