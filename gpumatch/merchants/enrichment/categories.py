"""The categories, and the lists that say which one a code, a brand or a word has."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import spread
from gpumatch.compute.folding import compact
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import STRING, Text
from gpumatch.errors import InputError
from gpumatch.merchants.words.data_files import DataFiles
from gpumatch_kernels.merchants.categories import CATEGORY_COUNT, CategoryWords
from gpumatch_kernels.primitives import Array

CATEGORIES = (
    *("groceries", "dining", "fuel", "transport", "travel", "shopping", "home", "health"),
    *("entertainment", "software", "telecom_utilities", "services", "education", "government", "charity", "financial"),
)
"""Kernels know a category by its position here, and -1 stands for none."""
CODES = 10_000
SHORTEST_CUT = 5


def code_categories(files: DataFiles) -> tuple[Array, Array]:
    """Return the category that each MCC decides, and the one that it suggests. The last of each is for no MCC."""
    sure, suggested = np.full((2, CODES + 1), -1, np.int8)
    for category, kind, codes in reversed(list(_lines(files, "category_codes.txt", ("sure", "vague")))):
        for written in codes.split():
            low, _, high = written.partition("-")
            if not all(code.isdecimal() and int(code) < CODES for code in (low, high or low)):
                raise InputError(f"category_codes.txt: {written!r} is not a code of up to four digits, or a range")
            held = slice(int(low), int(high or low) + 1)
            sure[held], suggested[held] = category if kind == "sure" else -1, category
    return sure, suggested


def named_categories(files: DataFiles) -> dict[str, dict[str, int]]:
    """Return the category of each name, for each kind of thing that is named. A finer category is in lower case."""
    named: dict[str, dict[str, int]] = {kind: {} for kind in ("finer", "brand", "product", "facilitator", "hinting")}
    for category, kind, names in _lines(files, "category_names.txt", tuple(named)):
        for name in names.split("|"):
            named[kind].setdefault(name.strip().lower() if kind == "finer" else name.strip(), category)
    named["finer"] |= {name: category for category, name in enumerate(CATEGORIES)}
    return named


def listed_words(files: DataFiles) -> tuple[pa.Array, Array, Array]:
    """Return the vocabulary's words as they are written, the sense of each, and which of them are purposes."""
    lines = list(_lines(files, "category_words.txt", ("sure", "likely", "purpose")))
    words = [line[2].split() for line in lines]
    line, _ = spread(np.array([len(some) for some in words]))
    senses = np.array([category + CATEGORY_COUNT * (kind == "likely") for category, kind, _ in lines])
    is_purpose = np.array([kind == "purpose" for _, kind, _ in lines])
    return pa.array([word for some in words for word in some], STRING), senses[line], is_purpose[line]


def category_words(files: DataFiles) -> CategoryWords:
    """Return the vocabulary as a kernel's argument, on the host."""
    written, senses, is_purpose = listed_words(files)
    words = Text.of(written).translate(compact)
    whole, lost = spread(np.maximum(words.sizes() - SHORTEST_CUT, 0))
    starts = words.spans(words.offsets[whole], words.offsets[whole + 1] - lost - 1)
    spellings = Text.concatenate([words, starts])
    index = StringIndex(spellings)
    entries, start_entries = np.split(index.find(spellings), [len(words)])
    sense, sense_if_cut, purpose = np.full((3, len(spellings) + 1), -1, np.int8)
    # Of a word's lines the first counts, so it is written last.
    sense[entries[::-1]], purpose[entries[::-1]] = senses[::-1], np.where(is_purpose, senses, -1)[::-1]
    sense_if_cut[start_entries] = senses[whole]
    # ELECTR could be ELECTRONICS or ELECTRICIAN.
    sense_if_cut[start_entries[sense_if_cut[start_entries] % CATEGORY_COUNT != senses[whole] % CATEGORY_COUNT]] = -1
    return CategoryWords(index.buffers, sense, sense_if_cut, purpose)


def _lines(files: DataFiles, name: str, kinds: tuple[str, ...]) -> Iterator[tuple[int, str, str]]:
    """Yield the category, the kind and the entries of each line of a list, the user's lines first."""
    for category, kind, entries in files.rows(name, 3):
        if category not in CATEGORIES:
            raise InputError(f"{name}: {category!r} is not one of the categories {', '.join(CATEGORIES)}")
        if kind not in kinds:
            raise InputError(f"{name}: a line's second field is one of {', '.join(kinds)}, not {kind!r}")
        yield CATEGORIES.index(category), kind, entries
