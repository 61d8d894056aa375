"""Learning a corpus's own wording and facilitators, before its descriptors are read.

Text that repeats around many different names is wording, in any language. Everything here counts distinct names, so
nothing depends on the order of the rows or on which of them share a partition.
"""

import re
from dataclasses import dataclass

import numpy as np

from gpumatch.compute.arrays import starts_run
from gpumatch.compute.device import Device
from gpumatch.compute.partitions import Parts, Runner, by_text
from gpumatch.compute.records import Columns
from gpumatch.compute.string_index import distinct_strings, hash_strings
from gpumatch.compute.text import Text
from gpumatch.merchants.reading.reader import ENDS_IN_TOWNS, FIELD_START, STYLE, Reader
from gpumatch.merchants.reading.record import LearnedWording
from gpumatch.merchants.reading.spelling import as_lines
from gpumatch.merchants.reading.tokens import GRAIN, in_batches
from gpumatch.merchants.rows.counting import Descriptors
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
LARGE_PRIME = (1 << 31) - 1
COMMONNESS = {t.REPEATED: (2, 0.1), t.FREQUENT: (4, 0.25), t.PERVASIVE: (4, 0.6)}
"""How many of the corpus's names a word must be around, and what share of them."""
CERTAIN_NAMES, CERTAIN_SHARE = 6, 0.5
"""So many names, and such a share of them, make a word wording whatever they are."""
FEWEST_KNOWN, LEAST_KNOWN_SHARE = 3, 0.2
"""A rarer word is wording if so many of the names after it are plainly names. It takes twice the share where only a
space comes between them, as after the name of a shopping centre."""
LEAST_SHARE_OF_LINES = 0.35
FEWEST_LINES = 3
MOST_SIGNS_NEEDED = 50
FEWEST_PLAIN_LINES, PLAIN_SHARE = 8, 0.15
"""So many lines are a list of names if under this share have wording. With twice the share, they are statements."""
FEWEST_SELLERS, LEAST_SELLER_SHARE = 2, 0.2
"""Some letters are a glued prefix if so many of the names after them, and such a share, also occur without them."""
CONSONANTS = re.compile("(?!WWW)[B-DF-HJ-NP-TV-XZ]+")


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


def learn_wording(runner: Runner, descriptors: Parts[Descriptors], files: DataFiles) -> LearnedWording:
    """Return what some distinct descriptors show of their wording."""
    count = runner.count_rows(descriptors)
    if count < 2:
        return ()
    sample = runner.shuffle(runner.map(_sampled, descriptors, SAMPLE / count), by_text("descriptor"), 1)
    return runner.fetch(runner.map(_wording_of_sample, sample, files))[0]


def wording_of(descriptors: Text, files: DataFiles) -> LearnedWording:
    """Return what all of some distinct descriptors show of their wording."""
    noted = [_take_notes(lines, files) for lines in in_batches(as_lines(descriptors))]
    lines = LineNotes(*map(np.concatenate, zip(*(lines for lines, _ in noted), strict=True)))
    of_words = _about_words(_Mentions.concatenate([words for _, words in noted]), lines)
    return (*of_words, *_glued_prefixes(lines, descriptors.device), *_about_lines(lines, of_words))


def _sampled(rows: Descriptors, share: float) -> Descriptors:
    """Return about a share of some descriptors, chosen by their hashes."""
    return rows if share >= 1 else rows.take(np.flatnonzero(hash_strings(rows.descriptor, seed=1) < int(share * 2**63)))


def _wording_of_sample(sample: Descriptors, files: DataFiles) -> LearnedWording:
    return wording_of(sample.descriptor, files)


def _take_notes(lines: Text, files: DataFiles) -> tuple[LineNotes, _Mentions]:
    """Return what each line of a batch shows, and each of its words that could be learned."""
    device, xp = lines.device, lines.device.xp
    tokens = Reader.of(files).split(lines)
    line, positions = tokens.positions()
    first_words = np.searchsorted(line, xp.arange(len(lines)))
    of_lines = LineNotes(*(xp.zeros(len(lines), np.int64) for _ in LineNotes._fields))
    of_words = WordNotes(*(xp.zeros(len(positions), np.int64) for _ in WordNotes._fields))
    device.launch(note_words, len(lines), lines.offsets, tokens.buffers, first_words, of_lines, of_words, grain=GRAIN)
    kept = np.flatnonzero((of_words.use != NEVER) & (of_lines.name[line] != 0))
    words = Text(lines.offsets, tokens.buffers.keys, device).spans(of_words.key_start[kept], of_words.key_stop[kept])
    noted = of_lines.name[line[kept]], *(column[kept] for column in of_words[2:])
    return of_lines, _Mentions(words, *noted, device=device)


def _about_words(mentions: _Mentions, lines: LineNotes) -> list[tuple[str, str, str]]:
    """Return the words that are wording, a facilitator or merely common, each with its level."""
    if not len(mentions):
        return []
    rows, word = distinct_strings(mentions.word)
    # A word before a star is counted apart from the same word elsewhere.
    word, size = 2 * word + (mentions.use == BEFORE_STAR), 2 * len(rows)

    def count_distinct(values: Array, is_counted: Array) -> Array:
        """Return how many distinct values each word has, among the mentions that are counted."""
        return _count_distinct(word[is_counted], values[is_counted], size)

    all_names = int(starts_run(np.sort(lines.name)).sum())
    names = count_distinct(mentions.name, mentions.use > RELUCTANTLY)
    shares = names / all_names
    # A chain's name before each of its branches is as common as wording, but shows no sign of being any.
    signs = count_distinct(np.where(mentions.sign < 0, mentions.name, mentions.sign), mentions.sign != 0)
    has_signs = signs >= np.clip(names // 10, 2, MOST_SIGNS_NEEDED)
    is_seen_alone = _is_among(mentions.rest, np.sort(lines.whole)) & (mentions.use >= FREELY) & (mentions.rest != 0)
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
    is_wording = is_evident | ((names >= CERTAIN_NAMES) & (shares >= CERTAIN_SHARE) & has_signs)
    # Even a brand or a trade is wording if it comes before other known names in most lines, as a bank's own name may.
    any_evidence = mentions.evidence_apart | mentions.evidence
    is_in_most_lines = _count_distinct(word, mentions.name, size) >= CERTAIN_SHARE * all_names
    is_wording |= is_in_most_lines & (count_distinct(any_evidence, any_evidence != 0) > FEWEST_KNOWN)
    levels = np.where(is_wording, np.where(is_starred, t.IS_FACILITATOR, t.IS_WORDING), levels)

    found = np.flatnonzero(levels)
    to_host, texts = mentions.device.to_host, mentions.word.take(rows[found // 2]).to_arrow().to_pylist()
    ranked = sorted(zip((-to_host(names[found])).tolist(), texts, to_host(levels[found]).tolist(), strict=True))
    return sorted((text, "", t.LEVEL_NAMES[level]) for _, text, level in ranked[:MOST_WORDS])


def _glued_prefixes(lines: LineNotes, device: Device) -> list[tuple[str, str, str]]:
    """Return the facilitators' prefixes that run on into the seller's name, as in PPFERNSHOP."""
    if lines.star.sum() > -FEWEST_LINES or not len(rows := np.flatnonzero(lines.glued_prefix)):
        return []  # the publisher keeps its stars, or has no facilitators
    (prefixes, prefix), sellers = device.factorize(lines.glued_prefix[rows]), lines.glued_seller[rows]
    is_seen, hashes = _is_among(sellers, np.sort(lines.seller)), sellers % LARGE_PRIME
    names = _count_distinct(prefix, hashes, len(prefixes))
    seen = _count_distinct(prefix[is_seen], hashes[is_seen], len(prefixes))
    is_prefix = (seen >= FEWEST_SELLERS) & (seen >= LEAST_SELLER_SHARE * names)
    found = device.to_host(prefixes[is_prefix]).tolist()
    texts = (letters.to_bytes(3).lstrip(b"\0").decode("latin-1") for letters in found)
    # THE, BIO and the like start words of their own.
    return [(text, "", t.LEVEL_NAMES[t.IS_GLUED_FACILITATOR]) for text in texts if CONSONANTS.fullmatch(text)]


def _about_lines(lines: LineNotes, of_words: list[tuple[str, str, str]]) -> list[tuple[str, str, str]]:
    """Return where a fixed-width field starts, whether lines end in towns, and the style, if the lines show them."""
    count, with_wording = len(lines.name), int(lines.has_wording.sum())
    enough = max(FEWEST_LINES, LEAST_SHARE_OF_LINES * count)
    columns = np.bincount(lines.column, minlength=2)[1:]
    is_pervaded = any(level == t.LEVEL_NAMES[t.PERVASIVE] for *_, level in of_words)
    has_statements = is_pervaded or with_wording >= max(FEWEST_LINES, 2 * PLAIN_SHARE * count)
    has_names = count >= FEWEST_PLAIN_LINES and with_wording < PLAIN_SHARE * count
    found = {
        FIELD_START: int(columns.argmax()) + 1 if columns.max() >= enough / 2 + 1 else 0,
        ENDS_IN_TOWNS: int(lines.ends_in_place.sum() >= enough),
        STYLE: t.OF_STATEMENTS if has_statements else t.OF_NAMES if has_names else 0,
    }
    return [(str(value), "", kind) for kind, value in found.items() if value]


def _count_distinct(groups: Array, values: Array, size: int) -> Array:
    """Return how many distinct values each of `size` groups has. Only a value's lowest 32 bits are compared."""
    pairs = np.sort(groups.astype(np.int64) << 32 | values & 0xFFFFFFFF)
    pairs = pairs[starts_run(pairs)]
    return np.bincount(pairs >> 32, minlength=size) if len(pairs) else np.zeros(size, np.int64, like=groups)


def _is_among(values: Array, ordered: Array) -> Array:
    """Mark the values that occur in a sorted array."""
    is_found: Array = ordered[np.searchsorted(ordered, values) % len(ordered)] == values
    return is_found
