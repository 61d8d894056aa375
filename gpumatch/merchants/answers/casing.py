"""Upper-case names in the case that people write them in."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.arrow import edited, matches
from gpumatch.compute.folding import compact
from gpumatch.compute.text import STRING, Text
from gpumatch.compute.words import Words, join_words
from gpumatch.merchants.words.lexicon import Lexicon
from gpumatch_kernels.primitives import Array

TITLES = pa.array(["ST", "MR", "MRS", "DR", "MT", "RD", "AVE", "AL", "CO", "LTD", "INC"], STRING)
_AMBIGUOUS = pa.array(["N", "VAN"], STRING)
"""They join words, but are as often an initial and a vehicle."""
INITIALS = r"^[^AEIOUY\x{80}-\x{10FFFF}]+$|^[ -~]{1,3}$|^\w{1,2}[&.]\w"


def title_case(names: pa.Array, lexicon: Lexicon) -> pa.Array:
    """Capitalize words, but leave initials such as CVS, B&Q and 3M as they are."""
    words = Words.of(names)
    upper = words.text.to_arrow()
    is_connective = lexicon.is_connective[lexicon.index.find(upper)] & ~to_numpy(pc.is_in(upper, _AMBIGUOUS))
    cased = edited(pc.utf8_title(upper), matches(upper, "^MC[A-Z]{3}"), _as_surnames)
    (suspects,) = (matches(upper, INITIALS) & ~is_connective).nonzero()
    if len(suspects):
        is_initials = np.zeros(len(upper), bool)
        is_initials[suspects] = ~_is_word(upper.take(suspects), words.counts[words.owners[suspects]] > 1, lexicon)
        cased = pc.if_else(is_initials, upper, cased)
    cased = edited(cased, matches(upper, "^[0-9]+(ST|ND|RD|TH)$"), pc.utf8_lower)
    cased = edited(cased, matches(cased, "'[ST]"), _with_small_endings)
    return join_words(words.offsets, edited(cased, is_connective & (words.places > 0), pc.utf8_lower))


def _is_word(upper: pa.Array, is_among_words: Array, lexicon: Lexicon) -> Array:
    """Of those that look like initials. A rare word alone, such as SAP, is more likely to be initials."""
    keys = Text.of(upper).translate(compact).to_arrow()
    entry, length = lexicon.index.find(keys), to_numpy(pc.utf8_length(keys))
    is_word: Array = (lexicon.band[entry] < 3 + (is_among_words & (length > 2))) | lexicon.is_person[entry]
    is_word &= to_numpy(pc.utf8_is_alpha(upper)) | (length > 3)
    is_word |= (lexicon.trade[entry] >= 0) & matches(keys, "[AEIOUY].|..[EIOU]")
    return is_word | to_numpy(pc.is_in(keys, TITLES))


def _as_surnames(macs: pa.Array) -> pa.Array:
    return pc.utf8_replace_slice(pc.utf8_capitalize(pc.utf8_slice_codeunits(macs, 2)), 0, 0, "Mc")


def _with_small_endings(words: pa.Array) -> pa.Array:
    for ending in ("'S", "'T"):
        words = pc.replace_substring_regex(words, rf"{ending}\b", ending.lower())
    return words
