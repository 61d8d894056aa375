"""From descriptors to their parts. The work is done by the kernels in `gpumatch_kernels.merchants.reading`."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from gpumatch.compute.device import CPU, Device
from gpumatch.compute.regex import strings_on
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import Text
from gpumatch.compute.words import Words
from gpumatch.merchants.reading.cleanup import Cleaned, clean, load_rules, load_types
from gpumatch.merchants.reading.model import ReaderModel, shipped_model
from gpumatch.merchants.reading.record import LearnedWording, Reading
from gpumatch.merchants.reading.spelling import as_lines, tidy
from gpumatch.merchants.reading.tokens import GRAIN, SplitLines, in_batches, slice_of
from gpumatch.merchants.reading.vocabulary import ReaderVocabulary, keys_of, load_vocabulary
from gpumatch.merchants.words.compared import match_words
from gpumatch.merchants.words.data_files import DataFiles, loaded_once
from gpumatch_kernels.merchants.reading.parts import (
    MARK_NAMES,
    OF_NAME,
    OF_STORE,
    OF_TEXT,
    TEXT_NAMES,
    TEXTS,
    PartBuffers,
    find_parts,
)
from gpumatch_kernels.merchants.reading.signs import SIGNS
from gpumatch_kernels.merchants.reading.tagging import tag_lines
from gpumatch_kernels.merchants.reading.tokens import IS_WORDING, LEVEL_NAMES, LearnedBuffers
from gpumatch_kernels.merchants.reading.weights import ModelBuffers
from gpumatch_kernels.merchants.reading.writing import write_parts
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.table import find_spans

ABOUT_LINES = FIELD_START, ENDS_IN_TOWNS, STYLE = "column", "towns", "style"
"""The kinds of learned row that are about whole lines."""


@dataclass(frozen=True)
class Tagged:
    """One batch of lines, with all that the kernels found."""

    tokens: SplitLines
    types: Array
    parts: PartBuffers


class _ReaderBuffers(NamedTuple):
    vocabulary: ReaderVocabulary
    model: ModelBuffers
    learned: LearnedBuffers


class Reader:
    """It reads descriptors with some word lists and what a corpus showed. Threads can share one."""

    def __init__(self, files: DataFiles, learned: LearnedWording = (), model: ReaderModel | None = None) -> None:
        weights = model.buffers if model else shipped_model()
        self._buffers = _ReaderBuffers(load_vocabulary(files), weights, _as_buffers(learned))
        self._rules, self._types = load_rules(files), load_types(files)
        self._has_rules = bool(self._types or any(self._rules.values()))

    @staticmethod
    @loaded_once
    def of(files: DataFiles, learned: LearnedWording = ()) -> "Reader":
        """Return the reader for some word lists and what a corpus showed of its wording."""
        return Reader(files, learned)

    def read(self, descriptors: Text) -> Reading:
        """Return the parts of each descriptor, on the descriptors' device."""
        read = self._read_with_rules if self._has_rules else self._read
        return Reading.concatenate([read(lines) for lines in in_batches(as_lines(descriptors))])

    def names_and_stores(self, descriptors: Text) -> tuple[Text, Text]:
        """Return the `name` and `store` that `read` would. For a few descriptors this is quicker."""
        count = len(descriptors)
        if self._has_rules or count > GRAIN:
            reading = self.read(descriptors)
            return reading.name, reading.store
        texts = self._texts(self.tag(as_lines(descriptors)))
        return slice_of(texts, OF_NAME * count, (OF_NAME + 1) * count), slice_of(texts, OF_STORE * count, TEXTS * count)

    def tag(self, lines: Text) -> Tagged:
        """Return the tags and parts of one batch of `as_lines`, without users' patterns."""
        device, xp, count = lines.device, lines.device.xp, len(lines)
        (words, additions, _), model, learned = self._on(device)
        tokens = self.split(lines)
        types, margins = xp.empty(count, np.int8), xp.empty(count, np.int32)
        device.launch(tag_lines, count, lines.offsets, tokens.buffers, learned, model, types, margins, grain=GRAIN)
        parts = PartBuffers(
            starts=xp.empty(TEXTS * count, np.int64),
            stops=xp.empty(TEXTS * count, np.int64),
            additions=xp.empty(TEXTS * count, np.int64),
            marks=xp.empty(len(MARK_NAMES) * count, bool),
            signs=xp.empty(SIGNS * count, np.int32),
            probabilities=xp.empty(count, np.float32),
        )
        found = lines.buffers, tokens.buffers, words, additions.of_entry, learned, types, margins, model.sign_weights
        device.launch(find_parts, count, *found, parts, grain=GRAIN)
        return Tagged(tokens, types, parts)

    def split(self, lines: Text) -> SplitLines:
        """Return the tokens of one batch of `as_lines`."""
        vocabulary, _, learned = self._on(lines.device)
        return SplitLines.of(lines, vocabulary.words, learned)

    def with_statement_rules(self, lines: Text) -> tuple[Text, Cleaned]:
        """Return lines as users' rules under [statement] leave them, and what the rules took."""
        tidied = lines.translate(tidy)
        cleaned = clean(tidied, tidied, self._rules["statement"])
        return cleaned.texts.where(cleaned.is_changed & (cleaned.texts.sizes() > 0), lines), cleaned

    @loaded_once
    def _on(self, device: Device) -> _ReaderBuffers:
        buffers: _ReaderBuffers = device.take_from(CPU, self._buffers)
        return buffers

    def _read(self, lines: Text) -> Reading:
        return self._written(self.tag(lines))

    def _texts(self, tagged: Tagged) -> Text:
        """Return a batch's texts, copied out of its lines. Those of each of the TEXT_NAMES lie together."""
        lines, (words, additions, _) = tagged.tokens.lines, self._on(tagged.tokens.lines.device).vocabulary
        arguments = lines.data, words.classes, tagged.parts, additions.texts
        return Text.written_by(write_parts, TEXTS * len(lines), lines.device, *arguments, grain=TEXTS * GRAIN)

    def _written(self, tagged: Tagged) -> Reading:
        """Return the reading of a tagged batch."""
        written, parts, count = self._texts(tagged), tagged.parts, len(tagged.types)
        device, abbreviations = written.device, self._on(written.device).vocabulary.abbreviations
        texts = {name: slice_of(written, at * count, (at + 1) * count) for at, name in enumerate(TEXT_NAMES)}
        marks = {name: parts.marks[at * count : (at + 1) * count] for at, name in enumerate(MARK_NAMES)}
        words = match_words(texts["name"], abbreviations)
        if not (has_words := words.sizes() > 0).all():  # a name of symbols alone is compared as it is
            words = words.where(has_words, texts["name"])
        columns: dict[str, Any] = {**texts, **marks}
        return Reading(tagged.types, words=words, probability=parts.probabilities, device=device, **columns)

    def _read_with_rules(self, lines: Text) -> Reading:
        """Read lines as users' patterns leave them. A line that none matches is read as it would be without them."""
        tidied, (lines, statements) = lines.translate(tidy), self.with_statement_rules(lines)
        reading = self._with_fields(self._written(tagged := self.tag(lines)), statements)
        if self._rules["name"]:
            # A rule may be meant for words that the reader took off the end, so it is also tried with those.
            starts = tagged.parts.starts[OF_TEXT * len(lines) : (OF_TEXT + 1) * len(lines)]
            for text in (reading.text, lines.spans(starts, lines.offsets[1:]).translate(tidy)):
                reading = self._renamed(reading, clean(text, tidied, self._rules["name"]))
        types, probability, strings = reading.merchant_type, reading.probability, strings_on(tidied)
        for kind, pattern in reversed(self._types):
            matches = lines.device.xp.asarray(strings.contains(pattern))
            types[matches], probability[matches] = kind, 1
        return reading

    def _renamed(self, reading: Reading, names: Cleaned) -> Reading:
        """Return a reading with the names that users' rules changed, read again."""
        is_renamed = names.is_changed & (names.texts.sizes() > 0)
        if not is_renamed.any():
            return reading
        again = self._read(names.texts)
        name, words = again.name.where(is_renamed, reading.name), again.words.where(is_renamed, reading.words)
        renamed = replace(reading, name=name, words=words, ends_field=reading.ends_field & ~is_renamed)
        return self._with_fields(renamed, names)

    def _with_fields(self, reading: Reading, cleaned: Cleaned) -> Reading:
        """Return a reading with the parts that users' rules took out."""
        for field, taken in cleaned.taken.items():
            has_it = taken.sizes() > 0
            if field == "facilitator":
                taken = self._facilitators_of(taken)
            if field in TEXT_NAMES and field != "domain":
                reading = replace(reading, **{field: taken.where(has_it, getattr(reading, field))})  # type: ignore[arg-type]
            if mark := _MARK_OF_FIELD.get(field):
                reading = replace(reading, **{mark: getattr(reading, mark) | has_it})
        return reading

    def _facilitators_of(self, prefixes: Text) -> Text:
        """Return the name of each prefix's facilitator, or the empty string where it is not listed."""
        device, keys = prefixes.device, Words.of(match_words(prefixes)).joined
        (words, additions, _), entries = self._on(device).vocabulary, device.xp.empty(len(keys), np.int64)
        device.launch(find_spans, len(keys), words.keys, keys.data, keys.offsets[:-1], keys.offsets[1:], entries)
        return Text(*additions.texts, device).take(additions.of_entry[entries])


_MARK_OF_FIELD = {
    "facilitator": "has_facilitator",
    "domain": "is_domain",
    **dict.fromkeys(["store", "reference", "phone"], "has_number"),
    **dict.fromkeys(["bank", "wallet"], "from_statement"),
}


def _as_buffers(learned: LearnedWording) -> LearnedBuffers:
    """Return what a corpus showed, as a kernel's argument. A released catalog has phrases of the kind `space`."""
    levels = {text: LEVEL_NAMES.index(kind) for text, _, kind in learned if kind in LEVEL_NAMES}
    levels |= {word: IS_WORDING for text, _, kind in learned if kind == "space" for word in text.split()}
    of_lines = {kind: int(text) for text, _, kind in learned if kind in ABOUT_LINES}
    index = StringIndex(Words.of(keys_of(levels)).joined if levels else ())
    as_array = np.array([*levels.values(), 0], np.int32)
    return LearnedBuffers(index.buffers, as_array, *(of_lines.get(kind, 0) for kind in ABOUT_LINES))
