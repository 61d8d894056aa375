"""Learning a corpus's own wording and facilitators, before its descriptors are read.

Text that repeats around many different names is wording, in any language. Everything here counts distinct names, so
nothing depends on the order of the rows or on which of them share a partition.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpumatch.compute.arrays import starts_run
from gpumatch.compute.partitions import Parts, Runner, by_text, column_of
from gpumatch.compute.records import Columns
from gpumatch.compute.string_index import distinct_strings, hash_strings
from gpumatch.compute.text import Text
from gpumatch.merchants.reading.reader import ENDS_IN_TOWNS, FIELD_START
from gpumatch.merchants.reading.record import LearnedWording
from gpumatch.merchants.reading.spelling import as_lines
from gpumatch.merchants.reading.tokens import GRAIN, SplitLines, in_batches
from gpumatch.merchants.reading.vocabulary import ReaderVocabulary
from gpumatch.merchants.words.data_files import DataFiles
from gpumatch_kernels.merchants.reading import tokens as t
from gpumatch_kernels.merchants.reading.learning import (
    AS_COMMON,
    BEFORE_STAR,
    FREELY,
    NEVER,
    RELUCTANTLY,
    LineNotes,
    WordNotes,
    note_words,
)
from gpumatch_kernels.primitives import Array

SAMPLE = 100_000
"""About so many descriptors are learned from, chosen by their hashes."""
MOST_WORDS = 1000
COMMONNESS = {t.REPEATED: (2, 0.1), t.FREQUENT: (4, 0.25), t.PERVASIVE: (4, 0.6)}
"""How many of the corpus's names a word must be around, and what share of them."""
CERTAIN = 6, 0.5
"""So many names, and such a share of them, make a word wording whatever they are."""
FEWEST_KNOWN, LEAST_KNOWN_SHARE = 3, 0.2
"""A rarer word is wording if so many of the names after it are plainly names. It takes twice the share where only a
space comes between them, as after the name of a shopping centre."""
LEAST_SHARE_OF_LINES = 0.35
FEWEST_LINES = 3
MOST_SIGNS_NEEDED = 50


@dataclass(frozen=True, eq=False)
class _Sampled(Columns):
    descriptor: Text


@dataclass(frozen=True, eq=False)
class _Mentions(Columns):
    """A row for each word of each line. `WordNotes` describes the columns."""

    word: Text
    name: Array
    use: Array
    rest: Array
    evidence: Array
    evidence_apart: Array
    sign: Array


def learn_wording(runner: Runner, descriptors: Parts[Any], files: DataFiles) -> LearnedWording:
    """Return what some distinct descriptors show of their wording. Each partition has a column `descriptor`."""
    count = runner.count_rows(descriptors)
    if count < 2:
        return ()
    sample = runner.shuffle(runner.map(_sampled, descriptors, SAMPLE / count), by_text("descriptor"), 1)
    return runner.fetch(runner.map(_wording_of_sample, sample, files))[0]


def wording_of(descriptors: Text, files: DataFiles) -> LearnedWording:
    """Return what all of some distinct descriptors show of their wording."""
    noted = [_take_notes(lines, files) for lines in in_batches(as_lines(descriptors))]
    lines = LineNotes(*map(np.concatenate, zip(*(lines for lines, _ in noted), strict=True)))
    return (*_about_words(_Mentions.concatenate([words for _, words in noted]), lines), *_about_lines(lines))


def _sampled(rows: Any, share: float) -> _Sampled:
    descriptors = Text.of(column_of(rows, "descriptor"), getattr(rows, "device", Text.device))
    if share < 1:
        descriptors = descriptors.take(np.flatnonzero(hash_strings(descriptors, seed=1) < int(share * 2**63)))
    return _Sampled(descriptors, device=descriptors.device)


def _wording_of_sample(sample: _Sampled, files: DataFiles) -> LearnedWording:
    return wording_of(sample.descriptor, files)


def _take_notes(lines: Text, files: DataFiles) -> tuple[LineNotes, _Mentions]:
    device, xp = lines.device, lines.device.xp
    tokens = SplitLines.of(lines, ReaderVocabulary.of(files).on(device)[0])
    line, positions = tokens.positions()
    first_words = np.searchsorted(line, xp.arange(len(lines)))
    of_lines = LineNotes(*(xp.empty(len(lines), np.int64) for _ in LineNotes._fields))
    of_words = WordNotes(*(xp.zeros(len(positions), np.int64) for _ in WordNotes._fields))
    device.launch(note_words, len(lines), lines.offsets, tokens.buffers, first_words, of_lines, of_words, grain=GRAIN)
    kept = np.flatnonzero((of_words.use != NEVER) & (of_lines.name[line] != 0))
    words = Text(lines.offsets, tokens.buffers.keys, device).spans(of_words.key_start[kept], of_words.key_stop[kept])
    noted = of_lines.name[line[kept]], *(column[kept] for column in of_words[2:])
    return of_lines, _Mentions(words, *noted, device=device)


def _about_words(mentions: _Mentions, lines: LineNotes) -> list[tuple[str, str, str]]:
    if not len(mentions):
        return []
    rows, word = distinct_strings(mentions.word)
    # A word before a star is counted apart from the same word elsewhere.
    word, size = 2 * word + (mentions.use == BEFORE_STAR), 2 * len(rows)

    def count_distinct(values: Array, is_counted: Array) -> Array:
        """Return how many distinct values each word has, among the mentions that are counted."""
        pairs = np.sort(word[is_counted] << 32 | values[is_counted] & 0xFFFFFFFF)
        pairs = pairs[starts_run(pairs)]
        return np.bincount(pairs >> 32, minlength=size) if len(pairs) else np.zeros(size, np.int64, like=word)

    all_names = int(starts_run(np.sort(lines.name)).sum())
    names = count_distinct(mentions.name, mentions.use > RELUCTANTLY)
    shares = names / all_names
    # A chain's name before each of its branches is as common as wording, but shows no sign of being any.
    signs = count_distinct(np.where(mentions.sign < 0, mentions.name, mentions.sign), mentions.sign != 0)
    has_signs = signs >= np.clip(names // 10, 2, MOST_SIGNS_NEEDED)
    wholes = np.sort(lines.whole)
    is_seen_alone = wholes[np.searchsorted(wholes, mentions.rest) % len(wholes)] == mentions.rest
    is_seen_alone &= (mentions.use >= FREELY) & (mentions.rest != 0)
    evidence = np.where(is_seen_alone, mentions.rest, mentions.evidence)
    known, known_apart = (
        count_distinct(hashes, (hashes != 0) & (mentions.use > AS_COMMON))
        for hashes in (evidence, np.where(is_seen_alone, mentions.rest, mentions.evidence_apart))
    )

    is_starred = np.arange(size, like=word) % 2 == 1
    is_evident = (known >= FEWEST_KNOWN) & (known >= 2 * LEAST_KNOWN_SHARE * names)
    is_evident |= (known_apart >= FEWEST_KNOWN - is_starred) & (known_apart >= LEAST_KNOWN_SHARE * names)
    levels = np.zeros(size, np.int64, like=word)
    for level, (fewest, least_share) in COMMONNESS.items():
        levels[(names >= fewest) & (shares >= least_share) & has_signs & ~is_starred] = level
    is_wording = is_evident | ((names >= CERTAIN[0]) & (shares >= CERTAIN[1]) & has_signs)
    before_others = count_distinct(
        mentions.evidence_apart | mentions.evidence, (mentions.evidence_apart | mentions.evidence) != 0
    )
    is_wording |= (count_distinct(mentions.name, mentions.use != NEVER) >= CERTAIN[1] * all_names) & (
        before_others > FEWEST_KNOWN
    )
    levels = np.where(is_wording, np.where(is_starred, t.IS_FACILITATOR, t.IS_WORDING), levels)

    found = np.flatnonzero(levels)
    to_host, texts = mentions.device.to_host, mentions.word.take(rows[found // 2]).to_arrow().to_pylist()
    ranked = sorted(zip((-to_host(names[found])).tolist(), texts, to_host(levels[found]).tolist(), strict=True))
    return sorted((text, "", t.LEVEL_NAMES[level]) for _, text, level in ranked[:MOST_WORDS])


def _about_lines(lines: LineNotes) -> list[tuple[str, str, str]]:
    """Return where a fixed-width field starts, and whether lines end in towns, if enough of them show it."""
    enough = max(FEWEST_LINES, LEAST_SHARE_OF_LINES * len(lines.name))
    counts = np.bincount(lines.column, minlength=2)[1:]
    found = [(str(int(counts.argmax()) + 1), "", FIELD_START)] if counts.max() >= enough / 2 + 1 else []
    return found + [("1", "", ENDS_IN_TOWNS)] * bool(lines.ends_in_place.sum() >= enough)
