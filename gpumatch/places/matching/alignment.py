"""The words of pairs of records, each looked for in the other record's fields."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from gpumatch.compute.device import CPU
from gpumatch.compute.text import Text
from gpumatch.compute.words import Words
from gpumatch.names.word_counts import word_slots
from gpumatch.places.matching.counts import SLOTS, STEPS, CorpusCounts
from gpumatch.places.matching.vocabulary import word_lists
from gpumatch_kernels.binding import Kernel
from gpumatch_kernels.places.aligning import align_words
from gpumatch_kernels.places.evidence import ADDRESS, BRANCH, CITY, GENERIC, NAME, WordLikeness, compare_letters
from gpumatch_kernels.primitives import Array

TEXTS = ("name", "branch", "address", "city")
"""These are in the order of the kernels' NAME, BRANCH, ADDRESS and CITY."""
GENERIC_WEIGHT = np.float32(round(0.45 * STEPS) / STEPS)
"""The most that a listed generic word or a single letter weighs, however small the input is."""


@dataclass(frozen=True)
class AlignedWords:
    words: Words
    """A row for each of TEXTS and each side, as `gpumatch_kernels.places.evidence` lays them out."""
    slots: Array
    facts: WordLikeness

    @staticmethod
    def of(sides: pa.Table, counts: CorpusCounts) -> "AlignedWords":
        """Align normalized records. The first half of them are the left sides, and the second the right."""
        words = Words.of(Text.concatenate([Text.of(sides[field]) for field in TEXTS]))
        slots, sizes, (index, bits) = word_slots(words, SLOTS), words.text.sizes(), word_lists()
        lists = bits[index.find(words.text)] | np.int32(GENERIC) * (sizes == 1)
        first_of_address = words.offsets[ADDRESS * len(sides)]
        weights = np.append(counts.weights[slots[:first_of_address]], counts.weights[SLOTS:][slots[first_of_address:]])
        weights = np.where(lists & GENERIC, np.minimum(weights, GENERIC_WEIGHT), weights) * (sizes > 0)

        own = np.arange(len(sides))
        others = np.roll(own, len(sides) // 2)

        def likeness(fields: tuple[int, ...], in_field: int, of_side: Array = others) -> Array:
            rows = np.concatenate([field * len(sides) + own for field in fields])
            return likeness_of(words, rows, np.tile(in_field * len(sides) + of_side, len(fields)))

        facts = WordLikeness(
            weights,
            lists,
            in_name=likeness((NAME, BRANCH), NAME),
            in_branch=likeness((NAME, BRANCH), BRANCH),
            in_address=likeness((NAME, BRANCH, ADDRESS), ADDRESS),
            in_own_address=likeness((NAME,), ADDRESS, own),
            in_city=likeness((NAME, CITY), CITY),
        )
        return AlignedWords(words, slots, facts)

    @property
    def sides(self) -> int:
        return len(self.words) // len(TEXTS)

    def words_of(self, field: int) -> slice:
        """Return where one field's words are, for all sides."""
        return slice(*self.words.offsets[[field * self.sides, (field + 1) * self.sides]])

    def totals(self, kernel: Kernel, kind: Any) -> Any:
        """Return a kernel's NamedTuple of totals. Each has a row for the left sides and one for the right."""
        totals = np.zeros((len(kind._fields), self.sides), np.float32)
        CPU.launch(kernel, self.sides, self.words.buffers, self.facts, kind(*totals))
        return kind(*totals.reshape(len(totals), 2, -1))

    def letters_in_common(self) -> Array:
        """Return a row with the length of the names' longest common subsequences, and one with their prefixes'."""
        lengths = np.empty((2, self.sides // 2), np.int64)
        CPU.launch(compare_letters, self.sides // 2, self.words.buffers, *lengths)
        return lengths


def likeness_of(words: Words, rows: Array, other_rows: Array) -> Array:
    """Return each word's likeness to the best part of its row's other row, or 0 if its row is not among `rows`."""
    likeness = np.zeros(len(words.text), np.float32)
    CPU.launch(align_words, len(rows), words.buffers, rows, other_rows, likeness)
    return likeness
