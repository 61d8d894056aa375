"""Phonetic keys. None adds much to the shipped model, so each is only computed for a model trained with one."""

import re
from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.text import STRING
from gpumatch.compute.words import join_words
from gpumatch.errors import needing_extra
from gpumatch.places.matching.vocabulary import per_distinct
from gpumatch_kernels.primitives import Array

IN_JELLYFISH = {
    "soundex": "soundex",
    "metaphone": "metaphone",
    "nysiis": "nysiis",
    "match-rating": "match_rating_codex",
}
PHONETIC_KEYS = (*IN_JELLYFISH, "caverphone")

# David Hood's Caverphone 2.0, as rewrites in order. 2 is a silent letter and 3 a vowel.
CAVERPHONE = r"""
    e$> ^(c|r|t|en|tr)ough>\1ou2f ^gn>2n mb$>m2 cq>2q c(?=[iey])>s tch>2ch [cqx]>k v>f dg>2g ti(?=[oa])>si d>t ph>fh b>p
    sh>s2 z>s ^[aeiou]>A [aeiou]>3 j>y ^y3>Y3 ^y>A y>3 3gh3>3kh3 gh>22 g>k s+>S t+>T p+>P k+>K f+>F m+>M n+>N
    w(?=h?3)>W w$>3 w>2 ^h>A h>2 r3>R3 r$>3 r>2 l3>L3 l$>3 l>2 2> 3$>A 3>
"""


def caverphone(word: str) -> str:
    word = word.lower()
    for rule in CAVERPHONE.split():
        pattern, replacement = rule.split(">")
        word = re.sub(pattern, replacement, word)
    return word.ljust(10, "1")[:10]


def _encoder(key: str) -> Callable[[str], str]:
    if key not in IN_JELLYFISH:
        return caverphone
    with needing_extra("train", f"the {key} key"):
        import jellyfish
    encode: Callable[[str], str] = getattr(jellyfish, IN_JELLYFISH[key])
    return encode


def as_sounds(offsets: Array, words: pa.Array, key: str) -> pa.Array:
    """Return each run of words as a string of their keys, in small letters so that only equal keys match."""
    encode = _encoder(key)

    def sounds(distinct: pa.Array) -> pa.Array:
        return pa.array([(word.isalpha() and encode(word)) or word for word in distinct.to_pylist()], STRING)

    return join_words(offsets, pc.ascii_lower(per_distinct(words, sounds)))
