"""Every word and phrase that the reader knows, in one index."""

import string
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.folding import fold
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import STRING, Text, as_strings
from gpumatch.compute.words import Words
from gpumatch.errors import InputError
from gpumatch.merchants.brands.table import BrandSource, MerchantList, load_brands
from gpumatch.merchants.words.compared import Abbreviations
from gpumatch.merchants.words.data_files import DataFiles
from gpumatch.merchants.words.lexicon import Lexicon
from gpumatch.merchants.words.saved import saved_between_runs
from gpumatch.names.normalizer import legal_forms
from gpumatch_kernels.merchants.lexicon import NOT_ENGLISH
from gpumatch_kernels.merchants.reading import tokens as t
from gpumatch_kernels.merchants.reading.parts import AdditionBuffers
from gpumatch_kernels.names.normalizing import FORM_FIRST, FORM_INSIDE
from gpumatch_kernels.primitives import Array

FOLDED_CODES = (range(0x530), range(0x1E00, 0x1F00))
"""The Latin, Greek and Cyrillic letters. Other scripts are looked up as they are written."""
CUT_TOWN_SIZES = range(9, 13)
"""How many letters are left of a town that a field has cut."""
_FOLLOWERS = {"dash": t.TAKES_DASH, "space": t.TAKES_SPACE, "glued": t.TAKES_SPACE | t.TAKES_NOTHING}
_SUFFIXES = {"": t.IS_SUFFIX | t.IS_LAST_SUFFIX, "glued": t.IS_GLUED_SUFFIX}
_MARKS = {
    t.DOT: ".", t.DASH: "-", t.AMPERSAND: "&+", t.BRACKET: '()[]{}<>"', t.COMMA: ",", t.SLASH: "/", t.COLON: ":=",
    t.BAR: ";\\|", t.HASH: "#", t.UNDERSCORE: "_", t.STAR: "*", t.APOSTROPHE: "'`", t.DIGIT: string.digits,
    t.LETTER: string.ascii_letters, t.BLANK: "".join(map(chr, [*range(ord("!")), 0x7F])),
}  # fmt: skip


class ReaderVocabulary(NamedTuple):
    """What the reader's kernels take of the word lists."""

    words: t.VocabularyBuffers
    additions: AdditionBuffers
    abbreviations: Abbreviations


@saved_between_runs
def load_vocabulary(files: DataFiles) -> ReaderVocabulary:
    """Return the vocabulary of some lists, on the host."""
    return _VocabularyBuilder(Lexicon.of(files)).build(files)


class _VocabularyBuilder:
    """Keys are folded and have no spaces. The start of a phrase is a key too, so a search stops at the first miss."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon, self.index = lexicon, StringIndex(lexicon.index.text())
        self._marks: list[tuple[Array, Array | int]] = []

    def build(self, files: DataFiles) -> ReaderVocabulary:
        """Add every list, and return the result."""
        lexicon = self._lexicon
        self._add_lexicon(lexicon)
        for name, flag in {
            "regions": t.IS_REGION, "more_towns": t.IS_TOWN, "more_people": t.IS_PERSON, "numbered": t.IS_NUMBERED,
            "airlines": t.IS_AIRLINE, "lookalikes": t.IS_LOOKALIKE,
        }.items():  # fmt: skip
            self._add(files.columns(f"{name}.txt")[0], flag)
        self._add([part for (ending,) in files.rows("endings.txt") for part in ending.split(".")], t.IS_WEB_ENDING)
        self._add_towns(files.columns("towns.txt")[0])
        self._add(_brand_spellings(BrandSource.CURATED), t.IS_BRAND | t.IS_CURATED)
        self._add(_brand_spellings(BrandSource.INDEX), t.IS_BRAND)
        self._add_suffixes(files, lexicon)
        prefixes, facilitators = self._add_prefixes(files)
        wording, kinds_of_wording = self._add_wording(files)

        size = len(self.index) + 1
        flags, kinds, addition_of = np.zeros(size, np.int32), np.zeros(size, np.uint8), np.full(size, -1, np.int32)
        for entries, flags_of_entries in self._marks:
            np.bitwise_or.at(flags, entries, np.asarray(flags_of_entries, np.int32))
        # Of a word's lines the first counts, so it is written last.
        kinds[wording[::-1]], addition_of[prefixes[::-1]] = kinds_of_wording[::-1], np.arange(len(prefixes), 0, -1)
        words = t.VocabularyBuffers(self.index.buffers, flags, kinds, _byte_classes(), _spellings())
        additions = AdditionBuffers(addition_of, Text.of(pa.array([" AIRLINES", *facilitators], STRING)).buffers)
        return ReaderVocabulary(words, additions, lexicon.abbreviations)

    def _add(self, phrases: pa.Array | Iterable[str], flags: Array | int) -> Array:
        """Give some phrases flags, and return their entries."""
        words = Words.of(keys_of(phrases))
        bounds = words.text.offsets
        starts = self.index.add(words.text.spans(bounds[words.offsets[words.owners]], bounds[1:]))
        entries: Array = starts[words.offsets[1:] - 1]
        self._marks.append((entries, flags | t.IS_PHRASE * (words.counts > 1)))
        return entries

    def _add_lexicon(self, lexicon: Lexicon) -> None:
        """Give the lexicon's own words their flags."""
        band = lexicon.band[lexicon.in_full]
        flags = {
            t.IS_COMMON: band <= 2,
            t.IS_ENGLISH: band < NOT_ENGLISH,
            t.IS_PERSON: lexicon.is_person,
            t.IS_TRADE: lexicon.trade[lexicon.in_full] >= 0,
            t.IS_FILLER: lexicon.is_filler,
            t.IS_CONNECTIVE: lexicon.is_connective,
        }
        self._marks += [(np.flatnonzero(is_set[:-1]), flag) for flag, is_set in flags.items()]

    def _add_towns(self, towns: pa.Array) -> None:
        """Add the towns, and what a field leaves of the long ones."""
        keys = self.index.text().take(self._add(towns, t.IS_TOWN))
        for size in CUT_TOWN_SIZES:
            starts = keys.offsets[:-1][keys.sizes() > size]
            self._marks.append((self.index.add(keys.spans(starts, starts + size)), t.IS_CUT_TOWN))

    def _add_suffixes(self, files: DataFiles, lexicon: Lexicon) -> None:
        """Add the listed suffixes, and those legal forms that could not be a name's own words or initials."""
        suffixes = [(word, _SUFFIXES.get(place, t.IS_LAST_SUFFIX)) for word, place in files.rows("suffixes.txt", 2)]
        forms = legal_forms(doubtful=False)
        words = Words.of(keys_of(form.spelling for form in forms))
        is_ordinary = words.any(lexicon.band[lexicon.index.find(words.text)] < NOT_ENGLISH) | (words.joined.sizes() < 3)
        for form in (forms[at] for at in np.flatnonzero(~is_ordinary)):
            flags = t.IS_SUFFIX * bool(form.role & FORM_INSIDE) | t.IS_LEADING_SUFFIX * bool(form.role & FORM_FIRST)
            suffixes.append((form.spelling, flags | t.IS_LAST_SUFFIX))
        for spelling, flags in [*suffixes]:
            if len(spelling) <= len("GMBH") and spelling.isalpha() and flags != t.IS_GLUED_SUFFIX:
                suffixes.append((".".join(spelling), flags))
        # P/L is a suffix wherever it stands, but PL is not.
        split = [flags if word.isalpha() else t.IS_SPLIT_SUFFIX for word, flags in suffixes]
        self._add([word for word, _ in suffixes], np.array(split))

    def _add_prefixes(self, files: DataFiles) -> tuple[Array, list[str]]:
        """Add the facilitators' prefixes, and return their entries and the facilitators' names."""
        prefixes, names, followers = zip(*files.rows("facilitators.txt", 3), strict=True)
        glued = [prefix[:3] for prefix, follower in zip(prefixes, followers, strict=True) if follower == "glued"]
        self._add(glued, t.STARTS_GLUED_PREFIX)
        flags = np.array([t.IS_PREFIX | _FOLLOWERS.get(follower, 0) for follower in followers])
        return self._add(prefixes, flags), list(names)

    def _add_wording(self, files: DataFiles) -> tuple[Array, Array]:
        """Add the wallets and the banks' wording, and return their entries and kinds."""
        wallets = [(wallet, "wallet", "") for (wallet,) in files.rows("wallets.txt")]
        phrases, kinds, notes = zip(*wallets, *files.rows("bank_wording.txt", 3), strict=True)
        if unknown := set(kinds) - set(t.KIND_NAMES):
            raise InputError(f"bank_wording.txt: {min(unknown)!r} is not one of {', '.join(t.KIND_NAMES[1:])}")
        numbers = np.array([t.KIND_NAMES.index(kind or "card") for kind in kinds])
        flags = t.IS_ALWAYS_WORDING * (np.array(kinds) == "") | t.IS_TELLING * (np.array(notes) == "telling")
        flags |= t.ENDS_COMPOUND * np.array([phrase.startswith("-") for phrase in phrases])
        return self._add(phrases, flags), numbers


def keys_of(phrases: pa.Array | Iterable[str]) -> Text:
    """Return phrases folded as the kernels fold a line, with one space between words."""
    return Text.of(phrases if isinstance(phrases, pa.Array) else pa.array(list(phrases), STRING)).translate(_fold_key)


def _fold_key(character: str) -> str:
    is_folded = any(ord(character) in codes for codes in FOLDED_CODES) or character == "’"
    return fold(character) if is_folded and len(fold(character).encode()) <= 2 else character


def _spellings() -> Array:
    """Return what each code point folds to, as `VocabularyBuffers.spellings` holds it."""
    spellings = np.zeros(FOLDED_CODES[-1].stop, np.int32)
    for code in (code for codes in FOLDED_CODES for code in codes):
        spelled = _fold_key(chr(code)).strip().encode()
        if len(spelled) <= min(len(chr(code).encode()), 2):  # a key takes no more room than its text
            spellings[code] = int.from_bytes(spelled, "little") or -1
    return spellings


def _byte_classes() -> Array:
    classes = np.where(np.arange(256) < 0x80, t.SIGN, t.LETTER).astype(np.uint8)
    for mark, characters in _MARKS.items():
        classes[list(characters.encode())] = mark
    return classes


def _brand_spellings(source: BrandSource) -> pa.Array:
    """Return the names and aliases in one shipped table of brands that are ASCII and more than one letter."""
    table = load_brands(MerchantList()).filter(pc.field("source") == source.value)
    columns = [as_strings(table[column]) for column in ("name", "aliases", "leading", "anywhere")]
    spellings = pc.split_pattern(pa.concat_arrays(columns), "|").flatten()
    return spellings.filter(to_numpy(pc.string_is_ascii(spellings)) & (to_numpy(pc.binary_length(spellings)) > 1))
