"""Merchant names, built from people, towns, English words, invented words and trades."""

from importlib import resources
from string import ascii_uppercase

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

from benchmarks.synthetic.draws import Integers, characters, draw_distinct, join, pick, shuffled

# The harshest cut leaves about this many letters, so a cut name still points to one merchant.
TELLING_LETTERS = 14

SHARE_OF_PATTERN = {
    "person| |trade": 0.11,
    "person|'S |trade": 0.07,
    "person| |person": 0.04,
    "person| |person| |trade": 0.05,
    "person| & |person| |trade": 0.03,
    "town| |trade": 0.08,
    "town| |word| |trade": 0.03,
    "word| |trade": 0.08,
    "word| |word": 0.07,
    "word| |word| |trade": 0.11,
    "THE |word| |word": 0.03,
    "word|word": 0.04,
    "invented": 0.08,
    "invented| |trade": 0.10,
    "invented| |word": 0.04,
    "initials| |trade": 0.04,
}


def word_list(name: str, bands: tuple[str, ...] = ("",)) -> pa.Array:
    """Return the first field of each entry in a shipped word list, from every band unless some are named."""
    lines = (resources.files("gpumatch") / "merchants" / "data" / f"{name}.txt").read_text("utf-8").splitlines()
    return pa.array([line.partition("\t")[0] for line in lines if not line.startswith("#") and line.endswith(bands)])


def telling_letters(names: pa.Array) -> pa.Array:
    letters = pc.replace_substring_regex(names, "^THE |[ '&]", "")
    return pc.utf8_slice_codeunits(letters, 0, TELLING_LETTERS)


def shortest_first(rng: Generator, words: pa.Array) -> pa.Array:
    """Return the words roughly by length, since common words tend to be short."""
    words = words.filter(pc.greater(pc.binary_length(words), 3))
    return words.take(np.argsort(pc.binary_length(words).to_numpy() + rng.normal(0, 2.5, len(words))))


class Names:
    def __init__(self, rng: Generator) -> None:
        self.rng = rng
        self.words = {
            "person": shortest_first(rng, word_list("people")),
            "town": shortest_first(rng, word_list("towns")),
            "word": shortest_first(rng, word_list("english", bands=("1", "2"))),
            "trade": shortest_first(rng, word_list("trades")),
        }
        # Splicing real words at a vowel gives new words that can be pronounced.
        real = pa.concat_arrays([self.words["person"], word_list("english")])
        halves = pc.extract_regex(real, "^(?P<head>[A-Z]{1,4}[^AEIOUY])(?P<tail>[AEIOU][A-Z]{2,5})$").drop_null()
        self.heads, self.tails = (shuffled(rng, pc.unique(half)) for half in halves.flatten())

    def distinct(self, size: int) -> pa.Array:
        """Return names that differ within their first TELLING_LETTERS letters."""
        return draw_distinct(size, self._draw, key=telling_letters).cast(pa.string())

    def _draw(self, slots: Integers, _attempt: int) -> pa.Array:
        sizes = self.rng.multinomial(len(slots), list(SHARE_OF_PATTERN.values()))
        by_pattern = [
            join(*(self._part(part, size) for part in pattern.split("|")))
            for pattern, size in zip(SHARE_OF_PATTERN, sizes, strict=True)
        ]
        return shuffled(self.rng, pa.concat_arrays(by_pattern))

    def _part(self, part: str, size: int) -> pa.Array | str:
        if part == "invented":
            return join(pick(self.rng, self.heads, size), pick(self.rng, self.tails, size))
        if part == "initials":
            return characters(self.rng, ascii_uppercase, 3, size)
        return pick(self.rng, self.words[part], size) if part in self.words else part
