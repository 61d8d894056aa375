"""Which descriptors an assignment fits. Words ignore accents and punctuation, and each regex costs one pass."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.folding import compact, fold
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import STRING, Text
from gpumatch.compute.words import Words
from gpumatch.merchants.answers.casing import title_case
from gpumatch.merchants.answers.ids import ids_of_named, key_ids
from gpumatch.merchants.reading.spelling import tidy
from gpumatch.merchants.rules.rule import ASSIGNMENTS
from gpumatch.merchants.words.compared import match_arrow_words
from gpumatch.merchants.words.data_files import DataFiles
from gpumatch.merchants.words.lexicon import Lexicon
from gpumatch_kernels.primitives import Array

ID_PATTERN = "^m[0-9a-hjkmnp-tv-z]{16}$"
Fits = Iterator[tuple[Array, Array]]
"""Each item is some rows and the text that each of them fits. Earlier items win."""


def tidied(texts: pa.Array) -> pa.Array:
    """Return texts as rules compare them: in upper case, with single spaces."""
    return Text.of(texts).translate(tidy).to_arrow()


def name_ids(words: pa.Array) -> pa.Array:
    """Return each cleaned name's id, which is the one that it has as a merchant of its own."""
    return key_ids(Text.of(words).translate(compact)).to_arrow()


def as_name_ids(texts: pa.Array) -> pa.Array:
    """Return the ids of cleaned names that a person wrote, either as names or as ids."""
    return pc.if_else(pc.match_substring_regex(texts, ID_PATTERN), texts, name_ids(match_arrow_words(texts)))


def id_of_named(name: str) -> str:
    """Return the id of a merchant that a person has named."""
    return str(ids_of_named(pa.array([name], STRING))[0].as_py())


def display_name(text: str) -> str:
    """Return a descriptor or a cleaned name in the case that people write names in."""
    return str(title_case(tidied(pa.array([text], STRING)), Lexicon.of(DataFiles()))[0].as_py())


class Assignments:
    """Finds the first of some rules that fits a descriptor. Each rule is an action and a text."""

    def __init__(self, rules: Sequence[tuple[str, str]]) -> None:
        self._texts: dict[str, tuple[Array, pa.Array]] = {}
        self.firsts = np.arange(len(rules))
        """For each rule, the first that looks for the same thing."""
        actions, texts = np.array([action for action, _ in rules]), pa.array([text for _, text in rules], STRING)
        for action in (*ASSIGNMENTS, "order"):
            if len(positions := np.flatnonzero(actions == action)):
                compared = _as_compared(action, texts.take(positions))
                self.firsts[positions] = positions[StringIndex(compared).find(compared)]
                is_first = self.firsts[positions] == positions
                self._texts[action] = positions[is_first], compared.filter(is_first)

    def find(self, answers: pa.Table) -> tuple[Array, Array]:
        """Return the rule that decides each descriptor or -1, and a mark for each rule that fits any."""
        winners, is_matched = np.full(len(answers), -1), np.zeros(len(self.firsts), bool)
        descriptors = _Descriptors(answers)
        for action, (positions, texts) in self._texts.items():
            for rows, found in getattr(descriptors, action)(texts):
                rows, rules = rows[found >= 0], positions[found[found >= 0]]
                is_matched[rules] = True
                rows, first = np.unique(rows, return_index=True)
                is_open = winners[rows] < 0
                winners[rows[is_open]] = rules[first[is_open]]
        return winners, is_matched[self.firsts]

    def find_one(self, tidied: str, name_id: str) -> int:
        """Return what `find` does for one descriptor, without the fixed cost of columns, for the service."""
        for action, (positions, sizes) in self._look_ups.items():
            if action == "exact" or action == "name":
                tried = [tidied if action == "exact" else name_id]
            elif action == "prefix":
                tried = [tidied[:size] for size in sizes]
            elif action == "word":
                words = "".join(map(_fold, tidied)).split()
                tried = [_run(words[at : at + size]) for size in sizes for at in range(len(words) - size + 1)]
            elif action == "order":
                tried = []  # the service goes by the signature itself
            else:
                any_fits = _fits(tidied, "|".join(f"(?:{pattern})" for pattern in positions))
                tried = [pattern for pattern in positions if _fits(tidied, pattern)] if any_fits else []
            for text in tried:
                if text in positions:
                    return positions[text]
        return -1

    @cached_property
    def _look_ups(self) -> dict[str, tuple[dict[str, int], list[int]]]:
        """For each action, its rules' positions by text, and the texts' sizes with the longest first."""
        look_ups = {}
        for action, (positions, compared) in self._texts.items():
            texts = compared.to_pylist()
            sizes = {len(text.split() if action == "word" else text) for text in texts}
            texts = [_run(text.split()) for text in texts] if action == "word" else texts
            look_ups[action] = dict(zip(texts, positions.tolist(), strict=True)), sorted(sizes, reverse=True)
        return look_ups


_fold = cache(fold)


def _run(words: Sequence[str]) -> str:
    """Return what `_Descriptors.word` compares of some words: their number and their letters."""
    return f"{len(words)} {''.join(words)}"


def _fits(tidied: str, pattern: str) -> bool:
    return bool(pc.match_substring_regex(pa.scalar(tidied, STRING), pattern, ignore_case=True).as_py())


def _as_compared(action: str, texts: pa.Array) -> pa.Array:
    if action == "name":
        return as_name_ids(texts)
    if action == "word":
        return Text.of(texts).translate(fold).to_arrow()
    return texts if action == "regex" else tidied(texts)


class _Descriptors:
    """Some answers' descriptors, with a method for each action that finds its texts in them, the longest first."""

    def __init__(self, answers: pa.Table) -> None:
        self._answers, self._rows = answers, np.arange(len(answers))

    @cached_property
    def _tidied(self) -> pa.Array:
        return tidied(self._answers["descriptor"])

    def exact(self, texts: pa.Array) -> Fits:
        yield self._rows, StringIndex(texts).find(self._tidied)

    order = exact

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
