"""From strings to their words. Most strings are ASCII, and take one pass over their bytes."""

from collections.abc import Callable
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.arrow import edited
from gpumatch.compute.device import CPU
from gpumatch.compute.text import ASCII, Text, as_strings
from gpumatch.compute.words import Words
from gpumatch_kernels.binding import Kernel
from gpumatch_kernels.places.words import keep_words, split_words
from gpumatch_kernels.primitives import Array

Respell = Callable[[str], str]
Rewrite = Callable[[pa.Array], pa.Array]


def words_of(strings: pa.Array, respell: Respell, prepare: Rewrite = lambda strings: strings) -> Words:
    """An empty string has no words. `respell` gives at most a capital for an ASCII character.

    Strings with other characters go through `prepare` first.
    """
    text = Text.of(pc.ascii_upper(as_strings(strings)))
    if text.data.max(initial=0) >= ASCII:
        is_foreign = pc.invert(pc.string_is_ascii(text.to_arrow()))
        respelt = edited(
            text.to_arrow(), to_numpy(is_foreign), lambda some: translated(prepare(some), _beyond_ascii(respell))
        )
        text = Text.of(respelt)
    return _written_by(split_words, len(text), len(text.data), text.offsets, text.data, _spelling_of_bytes(respell))


def kept(words: Words, is_kept: Array) -> Words:
    """Marks go too, and an ordinal becomes its number."""
    return _written_by(keep_words, len(words), len(words.text.data), *buffers_of(words), is_kept)


def buffers_of(words: Words) -> tuple[Array, Array, Array]:
    return words.offsets, words.text.offsets, words.text.data


def translated(strings: pa.Array, respell: Respell) -> pa.Array:
    return Text.of(strings).translate(respell).to_arrow()


def replace(strings: pa.Array, pattern: str, replacement: str) -> pa.Array:
    """Finding the strings that hold a pattern is much quicker than replacing in all."""
    holds = to_numpy(pc.match_substring_regex(strings, pattern).fill_null(False))
    return edited(strings, holds, lambda some: pc.replace_substring_regex(some, pattern, replacement))


def _written_by(kernel: Kernel, rows: int, most_bytes: int, *arguments: Array) -> Words:
    offsets, bounds = np.zeros(rows + 1, np.int64), np.empty(most_bytes + 1, np.int64)
    data, bounds[0] = np.empty(most_bytes + 1, np.uint8), 0
    CPU.launch(kernel, rows, *arguments, offsets, bounds, data, grain=rows)
    return Words(offsets, Text(bounds[: offsets[-1] + 1], data[: bounds[offsets[-1]]]))


@cache
def _beyond_ascii(respell: Respell) -> Respell:
    return lambda character: character if character.isascii() else respell(character)


@cache
def _spelling_of_bytes(respell: Respell) -> Array:
    """Small letters and other bytes are what `respell` made of foreign characters, and stay."""
    spelling = np.arange(256, dtype=np.uint8)
    for character in (character for character in map(chr, range(ASCII)) if not character.islower()):
        spelling[ord(character)] = ord(respell(character) or "\0")
    return spelling
