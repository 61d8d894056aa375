"""Which descriptors an assignment fits. Only regular expressions are tried one at a time."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.folding import compact, fold
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import STRING, Text
from gpumatch.compute.words import Words
from gpumatch.merchants.answers.ids import ids_of_keys
from gpumatch.merchants.reading.parse import match_words, tidy
from gpumatch.merchants.rules.rule import ASSIGNMENTS, Rule
from gpumatch_kernels.primitives import Array

ID_PATTERN = "^m[0-9a-hjkmnp-tv-z]{16}$"
Fits = Iterator[tuple[Array, Array]]
"""Rows, and the text that each fits. Earlier pairs win."""


def tidied(texts: pa.Array) -> pa.Array:
    return Text.of(texts).translate(tidy).to_arrow()


def name_ids(words: pa.Array) -> pa.Array:
    """A cleaned name's id is the one that it has as a merchant of its own."""
    return ids_of_keys(Text.of(words).translate(compact).to_arrow())


def as_name_ids(texts: pa.Array) -> pa.Array:
    """From what a person wrote for a cleaned name: the name, or its id."""
    return pc.if_else(pc.match_substring_regex(texts, ID_PATTERN), texts, name_ids(match_words(texts)))


class Assignments:
    """Rules that look for the same thing share one position in `rules`, that of the first."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.rules = rules
        self._texts: dict[str, tuple[Array, pa.Array]] = {}
        self.firsts = np.arange(len(rules))
        """For each rule, the first that looks for the same thing."""
        actions, texts = np.array([rule.action for rule in rules]), pa.array([rule.text for rule in rules], STRING)
        for action in ASSIGNMENTS:
            if len(positions := np.flatnonzero(actions == action)):
                compared = _as_compared(action, texts.take(positions))
                self.firsts[positions] = positions[StringIndex(compared).find(compared)]
                is_first = self.firsts[positions] == positions
                self._texts[action] = positions[is_first], compared.filter(is_first)

    def find(self, answers: pa.Table) -> tuple[Array, Array]:
        """The rule that decides each descriptor or -1, and which rules fit any."""
        winners, is_matched = np.full(len(answers), -1), np.zeros(len(self.rules), bool)
        descriptors = _Descriptors(answers)
        for action, (positions, texts) in self._texts.items():
            for rows, found in getattr(descriptors, action)(texts):
                rows, rules = rows[found >= 0], positions[found[found >= 0]]
                is_matched[rules] = True
                rows, first = np.unique(rows, return_index=True)
                is_open = winners[rows] < 0
                winners[rows[is_open]] = rules[first[is_open]]
        return winners, is_matched[self.firsts]


def _as_compared(action: str, texts: pa.Array) -> pa.Array:
    if action == "name":
        return as_name_ids(texts)
    if action == "word":
        return Text.of(texts).translate(fold).to_arrow()
    return texts if action == "regex" else tidied(texts)


class _Descriptors:
    """It has a method for each action, which gives the longest texts first."""

    def __init__(self, answers: pa.Table) -> None:
        self._answers, self._rows = answers, np.arange(len(answers))

    @cached_property
    def _tidied(self) -> pa.Array:
        return tidied(self._answers["descriptor"])

    def exact(self, texts: pa.Array) -> Fits:
        yield self._rows, StringIndex(texts).find(self._tidied)

    def name(self, ids: pa.Array) -> Fits:
        yield self._rows, StringIndex(ids).find(name_ids(self._answers["words"]))

    def prefix(self, texts: pa.Array) -> Fits:
        index, text = StringIndex(texts), Text.of(self._tidied)
        for size in np.unique(Text.of(texts).sizes())[::-1]:
            rows = np.flatnonzero(text.sizes() >= size)
            yield rows, index.find_spans(text.data, text.offsets[rows], text.offsets[rows] + size)

    def word(self, texts: pa.Array) -> Fits:
        wanted, words = Words.of(texts), Words.of(_as_compared("word", self._answers["descriptor"]))
        bounds = words.text.offsets
        for count in np.unique(wanted.counts)[::-1]:
            chosen, first = np.flatnonzero(wanted.counts == count), words.runs(count)
            index = StringIndex(wanted.joined.to_arrow().take(chosen))
            found = index.find_spans(words.text.data, bounds[first], bounds[first + count])
            yield words.owners[first[found >= 0]], chosen[found[found >= 0]]

    def regex(self, patterns: pa.Array) -> Fits:
        for at, pattern in enumerate(patterns.to_pylist()):
            rows = np.flatnonzero(to_numpy(pc.match_substring_regex(self._tidied, pattern, ignore_case=True)))
            yield rows, np.full(len(rows), at)
