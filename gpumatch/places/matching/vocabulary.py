"""The word lists, and operations on columns of words."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import offsets_of, to_numpy
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import STRING, Text
from gpumatch.compute.word_lists import word_columns
from gpumatch.compute.words import Words, join_words
from gpumatch_kernels.primitives import Array

DATA = Path(__file__).parent / "data"
STOP = "-"
"""The spelling of words that are dropped."""


def _entries(*names: str, fields: int = 1) -> list[pa.Array]:
    return word_columns([(DATA / name).read_text("utf-8") for name in names], fields)


@cache
def word_list(name: str) -> StringIndex:
    return StringIndex(pc.ascii_split_whitespace(*_entries(name)).flatten())


@dataclass(frozen=True)
class _Spellings:
    openers: StringIndex
    """The first word of every phrase."""
    by_length: list[tuple[int, StringIndex, pa.Array]]
    """For each number of words, greatest first: the phrases without their spaces, and what each becomes."""


@cache
def _spellings(name: str) -> _Spellings:
    openers, tables = set(), defaultdict[int, dict[str, str]](dict)
    spellings, variants = (column.to_pylist() for column in _entries("words.txt", name, fields=2))
    for spelling, phrases in zip(spellings, variants, strict=True):
        for phrase in map(str.split, phrases.split(",")):
            openers.add(phrase[0])
            tables[len(phrase)]["".join(phrase)] = spelling.removeprefix(STOP)
    by_length = [
        (length, StringIndex(pa.array(list(table))), pa.array(table.values(), STRING))
        for length, table in sorted(tables.items(), reverse=True)
    ]
    return _Spellings(StringIndex(pa.array(list(openers))), by_length)


def respell(words: Words, name: str) -> Words:
    """Apply a list of spellings, longest phrase first. A string that is all stop words stays as it is."""
    spellings, text = _spellings(name), words.text
    openers = np.flatnonzero(spellings.openers.find(words.text) >= 0)
    room = words.offsets[words.owners[openers] + 1] - openers
    pool, chosen = [text.to_arrow()], np.arange(len(text))
    is_free, is_kept = np.ones((2, len(text)), bool)
    for length, phrases, respelt in spellings.by_length:
        first = openers[room >= length]
        found = phrases.find_spans(text.data, text.offsets[first], text.offsets[first + length])
        is_found = (found >= 0) & is_free[first] & is_free[first + length - 1]
        first, found = first[is_found], found[is_found]
        for place in range(length):
            is_free[first + place] = is_kept[first + place] = False
        is_spelt = to_numpy(pc.not_equal(respelt, ""))[found]
        is_kept[first[is_spelt]], chosen[first[is_spelt]] = True, sum(map(len, pool)) + found[is_spelt]
        pool.append(respelt)
    dropped = np.flatnonzero(~is_kept)
    owners = words.owners[dropped]
    is_kept[dropped] = np.bincount(owners)[owners] == words.counts[owners]
    return Words(offsets_of(is_kept)[words.offsets], Text.of(pa.concat_arrays(pool).take(chosen[is_kept])))


def spaced(words: Words) -> pa.Array:
    return join_words(words.offsets, words.text.to_arrow())


def per_distinct(strings: pa.Array, function: Callable[[pa.Array], pa.Array]) -> pa.Array:
    encoded = strings.dictionary_encode()
    return function(encoded.dictionary).take(encoded.indices)


def initials(words: Words) -> Array:
    """Each word's first byte, or 0 for an empty word."""
    text = words.text
    first: Array = np.append(text.data, np.uint8(0))[text.offsets[:-1]] * (text.sizes() > 0)
    return first


def is_number(words: Words) -> Array:
    return initials(words) - np.uint8(ord("0")) < 10


def is_syllable(words: Words) -> Array:
    return initials(words) >= ord("a")
