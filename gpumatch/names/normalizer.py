"""The one normalizer of names. `gpumatch_kernels.names.normalizing` does the work, with the lists in `data/`."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from anyascii import anyascii

from gpumatch.compute.device import CPU, Device
from gpumatch.compute.folding import fold
from gpumatch.compute.records import Columns
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import STRING, Text
from gpumatch_kernels.names import normalizing
from gpumatch_kernels.names.mojibake import repair_names
from gpumatch_kernels.names.normalizing import CutName, NormalBuffers, PhraseBuffers, normalize_names
from gpumatch_kernels.primitives import Array

DATA = Path(__file__).parent / "data"
EVERY_STEP = normalizing.GLUE_INITIALS | normalizing.SPLIT_NUMBERS | normalizing.MERGE_UMLAUTS
MARKS = {**dict.fromkeys("./．", "."), **dict.fromkeys("([（【", "["), **dict.fromkeys(")]）】", "]"), "№": " NO "}
ALPHABETS = ("LATIN", "CYRILLIC", "GREEK", "ARMENIAN", "GEORGIAN")
FAMILIES = ("any", "limited", "stock", "partnership", "cooperative", "nonprofit", "sole", "state", "fund")
POSITIONS = {
    "last": normalizing.FORM_LAST,
    "doubtful": normalizing.FORM_LAST,
    "ends": normalizing.FORM_LAST | normalizing.FORM_FIRST,
    "inside": normalizing.FORM_LAST | normalizing.FORM_INSIDE,
    "anywhere": normalizing.FORM_LAST | normalizing.FORM_INSIDE | normalizing.FORM_FIRST,
}
LONGEST_INITIALS = 8
"""A legal form of up to so many letters may be written with a space between any two."""
ROLES = {"-": normalizing.IGNORED, "#": normalizing.NUMBER_SIGN, "+": normalizing.NUMBERED}


class Phrase(NamedTuple):
    """One listed spelling, and what becomes of it."""

    spelling: str
    role: int
    respelling: str = ""
    form: int = 0


@dataclass(frozen=True, eq=False)
class NormalNames(Columns):
    words: Text
    """Without the legal form, and with one space between words."""
    form: Array
    """The legal form's number, or 0. `form_names` names it."""
    asides: Array
    """Bit n is set if word n stood in brackets."""


@cache
def spell(character: str) -> str:
    """Return a character in capitals, and in ASCII if it is of an alphabet. A Chinese character is a word."""
    if character in MARKS:
        return MARKS[character]
    if not character.isascii() and unicodedata.name(character, "").startswith(ALPHABETS) and character.isalpha():
        return "".join(filter(str.isalnum, anyascii(character))).upper() or fold(character).strip(" ЪЬ")
    folded = fold(character)
    return f" {folded} " if any(unicodedata.east_asian_width(part) == "W" for part in folded) else folded


def repaired(names: Text) -> Text:
    """Return the names with the letters put right that were once decoded in the wrong encoding."""
    if names.is_ascii():
        return names
    device, xp = names.device, names.device.xp
    out, stops = xp.empty(len(names.data), np.uint8), xp.empty(len(names), np.int64)
    device.launch(repair_names, len(names), names.buffers, xp.asarray(_misread_bytes()), out, stops, grain=1 << 14)
    return Text(names.offsets, out, device).spans(names.offsets[:-1], stops)


@cache
def _misread_bytes() -> Array:
    byte_of = np.zeros(ord("™") + 1, np.uint8)
    for byte in range(0x80, 0xC0):
        byte_of[[byte, ord(bytes([byte]).decode("cp1252", "ignore") or chr(byte))]] = byte
    return byte_of


def list_lines(text: str) -> Iterator[list[str]]:
    """Yield the fields of each line of a list, but for comments, which start with `# `."""
    return (line.split("\t") for line in text.splitlines() if "\t" in line and not line.startswith("# "))


def shipped_list(name: str) -> str:
    return (DATA / f"{name}.txt").read_text("utf-8")


def respellings(text: str) -> list[Phrase]:
    """Return the phrases of a list in the format of `data/abbreviations.txt`."""
    return [
        Phrase(spelling.strip(), ROLES.get(usual, normalizing.RESPELT), "" if usual in ROLES else usual)
        for usual, spellings, *_ in list_lines(text)
        for spelling in spellings.split(",")
    ]


def roman_numerals() -> list[Phrase]:
    """Return the numerals up to XXXIX. Higher ones are more often words or initials: XL, LI, MD, MIX."""
    units = ["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"]
    return [Phrase("X" * (n // 10) + units[n % 10], normalizing.ROMAN, str(n)) for n in range(1, 40)]


@cache
def form_names() -> dict[int, str]:
    """Return the short name of each legal form, by its number."""
    families = {name: FAMILIES.index(family) for name, family, *_ in list_lines(shipped_list("legal_forms"))}
    numbered = enumerate(families.items(), 1)
    return {family << normalizing.FAMILY_SHIFT | number: name for number, (name, family) in numbered if name != "-"}


def legal_forms(doubtful: bool = True) -> list[Phrase]:
    """Return the spellings of legal forms. The doubtful ones are also ordinary words, as SPA is."""
    numbers = {name: number for number, name in form_names().items()}
    return [
        Phrase(spelling.strip(), POSITIONS[position], form=numbers.get(name, 0))
        for name, _, position, spellings in list_lines(shipped_list("legal_forms"))
        for spelling in spellings.split(",")
        if doubtful or position != "doubtful"
    ]


class Normalizer:
    """Rewrites names by some phrases. Where two of those have one spelling, the later one's respelling counts.

    `spell` respells each character first. In what it returns, a dot and square brackets mean what they do in a name,
    and any other mark is a letter. `steps` says which of the kernel's optional steps to take.
    """

    def __init__(self, phrases: Iterable[Phrase], spell: Callable[[str], str] = spell, steps: int = EVERY_STEP) -> None:
        self._spell, self._steps = spell, steps & ~normalizing.GLUE_INITIALS
        self._lists: dict[Device, PhraseBuffers] = {CPU: _index([], [], [])}
        listed = list(phrases)
        written = [phrase.spelling for phrase in listed] + [phrase.respelling for phrase in listed]
        plain = self(Text.of(pa.array(written, STRING))).words.to_arrow().to_pylist()
        self._steps, self._lists = steps, {CPU: _index(listed, plain[: len(listed)], plain[len(listed) :])}

    def on(self, device: Device) -> PhraseBuffers:
        """Return the phrases as a kernel's argument. They are copied to each device once."""
        if device not in self._lists:
            self._lists[device] = device.take_from(CPU, self._lists[CPU])
        return self._lists[device]

    def __call__(self, names: Text) -> NormalNames:
        """Return the names in their usual spelling, on their device. Only a name with no letter or digit is empty."""
        return self.rewrite(names.translate(self._spell))

    def rewrite(self, text: Text) -> NormalNames:
        """Return the same for names whose characters are already respelt."""
        device, xp = text.device, text.device.xp
        count, size = len(text), len(text.data)
        cut = CutName(xp.empty(size, np.uint8), xp.empty(size + count, np.int64), xp.empty(size + count, np.uint8))
        starts = 2 * text.offsets + normalizing.SPARE_BYTES * xp.arange(count + 1)
        room = xp.empty(2 * size + normalizing.SPARE_BYTES * count, np.uint8)
        out = NormalBuffers(room, starts, *(xp.empty(count, dtype) for dtype in (np.int64, np.int16, np.int64)))
        device.launch(normalize_names, count, text.buffers, self.on(device), self._steps, cut, out)
        words = Text(starts, room, device).spans(starts[:-1], out.stops)
        return NormalNames(words, out.forms, out.asides, device=device)


@cache
def company_normalizer() -> Normalizer:
    """Return the normalizer that knows every shipped list."""
    lists = "\n".join(map(shipped_list, ("connectives", "numbers", "abbreviations")))
    return Normalizer([*respellings(lists), *roman_numerals(), *legal_forms()])


def _form_parts(words: Sequence[str], role: int) -> Iterator[tuple[str, int]]:
    """Yield the starts and ends of a legal form that a name may have as words, each with its role."""
    letters = "".join(words)
    for cut in range(1, len(letters)) if len(letters) <= LONGEST_INITIALS else accumulate(map(len, words[:-1])):
        if role & normalizing.FORM_FIRST:
            yield letters[:cut], normalizing.STARTS_FORM
        if role & normalizing.FORM_LAST:
            yield letters[cut:], normalizing.ENDS_FORM


def _index(phrases: Sequence[Phrase], spellings: Sequence[str], usual_spellings: Sequence[str]) -> PhraseBuffers:
    """Return the phrases as the kernel reads them, given each one's spelling and respelling as plain words."""
    split = [spelling.split(" ") for spelling in spellings]
    parts = [part for phrase, words in zip(phrases, split, strict=True) for part in _form_parts(words, phrase.role)]
    keys = dict.fromkeys([*(key for words in split for key in ("".join(words), words[0])), *dict(parts)])
    entries = {key: entry for entry, key in enumerate(keys)}
    roles, word_counts, longest, forms = ([0] * (len(entries) + 1) for _ in range(4))
    respelt = [""] * len(entries)
    for phrase, words, usual in zip(phrases, split, usual_spellings, strict=True):
        entry, start = entries["".join(words)], entries[words[0]]
        roles[entry] |= phrase.role
        forms[entry], respelt[entry] = phrase.form or forms[entry], usual or respelt[entry]
        if phrase.role & ~(normalizing.FORM_FIRST | normalizing.FORM_LAST):
            word_counts[entry] |= 1 << min(len(words), 30)
            longest[start] = max(longest[start], len(words))
    for part, role in parts:
        roles[entries[part]] |= role
    index, respelt_text = StringIndex(pa.array(list(entries), STRING)), Text.of(pa.array(respelt, STRING))
    arrays = (np.array(values, np.int32) for values in (roles, word_counts, longest, forms))
    return PhraseBuffers(index.buffers, respelt_text.buffers._replace(data=respelt_text.data.copy()), *arrays)
