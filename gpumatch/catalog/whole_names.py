"""Merchants that were first seen under a cut name take the whole one when it turns up. Their ids stay."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.catalog import stored
from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.folding import fold
from gpumatch.compute.string_index import shared_prefixes
from gpumatch.compute.text import STRING, Text
from gpumatch.compute.words import Words
from gpumatch.merchants.answers.ids import ids_of_named
from gpumatch.merchants.rules.log import SEPARATIONS, Rulings
from gpumatch.merchants.words.lexicon import Lexicon
from gpumatch_kernels.merchants.lexicon import NOT_ENGLISH
from gpumatch_kernels.primitives import Array

SHORTEST_CUT = 11
"""PayPal's field is the narrowest. A shorter name that another starts with is just a shorter name."""


def completed(offers: pa.Table, rulings: Rulings, lexicon: Lexicon) -> pa.Table:
    """Return each merchant's longest offer that finishes the last word of its name, as `stored.MERCHANTS`.

    A brand keeps its name, and so does a merchant that a person has named or told from another.
    """
    offers = offers.filter(pc.field("merchant_name") != pc.field("former_name"))
    former, whole = (Text.of(offers[column]).translate(fold).to_arrow() for column in ("former_name", "merchant_name"))
    is_completed = _is_continued(former, whole)
    is_completed[is_completed] = _mends_last_word(former.filter(is_completed), whole.filter(is_completed), lexicon)

    ruled = rulings.with_action("create", "rename", *SEPARATIONS)
    ruled_ids = pa.array([id_ for ruling in ruled for id_ in (ruling.merchant_id, ruling.other_id)], STRING)
    ids = offers["merchant_id"]
    is_given = pc.or_(pc.is_in(ids, ruled_ids), pc.equal(ids, ids_of_named(offers["former_name"])))
    offers = offers.append_column("size", pc.utf8_length(whole)).filter(is_completed & ~to_numpy(is_given))
    longest_first = offers.sort_by([("size", "descending"), ("merchant_name", "ascending")])
    return stored.distinct(longest_first.drop_columns("size"), "merchant_id")


def _is_continued(former: pa.Array, whole: pa.Array) -> Array:
    """Mark the former names that are long enough to have been cut, and that their whole names start with."""
    rows, sizes = np.arange(len(former)), to_numpy(pc.binary_length(former))
    shared = shared_prefixes(Text.of(pa.concat_arrays([former, whole])), rows, rows + len(rows))
    is_continued: Array = (shared == sizes) & (to_numpy(pc.utf8_length(former)) >= SHORTEST_CUT)
    return is_continued


def _mends_last_word(former: pa.Array, whole: pa.Array, lexicon: Lexicon) -> Array:
    """Mark the names whose last word grows, but not from an English word into none, as in COLLEGEGEN."""
    before, after = Words.of(former), Words.of(whole)
    last, same = before.offsets[1:] - 1, after.offsets[:-1] + before.counts - 1
    was_word = lexicon.meanings(before).band[last] != NOT_ENGLISH
    is_word = lexicon.meanings(after).band[same] != NOT_ENGLISH
    mends: Array = (after.text.sizes()[same] > before.text.sizes()[last]) & (is_word | ~was_word)
    return mends
