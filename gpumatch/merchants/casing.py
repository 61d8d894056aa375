"""Upper-case names in the case that people write them in."""

import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.engine.arrays import take_or, to_numpy
from gpumatch.engine.folding import compact
from gpumatch.engine.text import Text
from gpumatch.engine.words import Words, join_words
from gpumatch.merchants.lexicon import NOT_ENGLISH, Lexicon

TITLES = "^(ST|MR|MRS|DR|MT|RD|AVE|AL|CO|LTD|INC)$"
INITIALS = r"^[^AEIOUY\x{80}-\x{10FFFF}]+$|^[ -~]{1,3}$|^\w{1,2}[&.]\w"


def title_case(names: pa.Array, lexicon: Lexicon) -> pa.Array:
    """Capitalize words, but leave initials such as CVS, B&Q and 3M as they are."""
    words = Words.of(names)
    tokens = words.text.to_arrow().dictionary_encode()
    upper, token = tokens.dictionary, tokens.indices.to_numpy()
    keys = Text.of(upper).translate(compact).to_arrow()
    is_connective = (lexicon.connectives.find(upper) >= 0) & to_numpy(pc.not_equal(upper, "N"))
    is_word = (take_or(lexicon.bands, lexicon.english.find(keys), NOT_ENGLISH) < 3) | (lexicon.people.find(keys) >= 0)
    is_word &= to_numpy(pc.utf8_is_alpha(upper)) | (to_numpy(pc.utf8_length(keys)) > 3)
    is_word |= (lexicon.trade_words.find(keys) >= 0) & to_numpy(pc.match_substring_regex(keys, "[AEIOUY].|..[EIOU]"))
    is_word |= is_connective | to_numpy(pc.match_substring_regex(keys, TITLES))
    titled = pc.utf8_title(upper)
    is_mac = pc.match_substring_regex(upper, "^MC[A-Z]{3}")
    surnames = pc.utf8_capitalize(pc.utf8_slice_codeunits(upper, 2))
    titled = pc.if_else(is_mac, pc.utf8_replace_slice(surnames, 0, 0, "Mc"), titled)

    cased = pc.if_else(to_numpy(pc.match_substring_regex(upper, INITIALS)) & ~is_word, upper, titled)
    for ending in ("'S", "'T"):
        cased = pc.replace_substring_regex(cased, rf"{ending}\b", ending.lower())
    cased = cased.take(token)
    is_small = pa.array(is_connective[token] & (words.places > 0))
    return join_words(words.offsets, pc.replace_with_mask(cased, is_small, pc.utf8_lower(cased.filter(is_small))))
