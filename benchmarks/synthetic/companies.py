"""Company names in any number, recombined from the words of real ones, and the same names retyped."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.random import Generator

from gpumatch_kernels.primitives import Array

MOST_WORDS = 6
MISSPELT, SHORTENED = 1, 2


@dataclass(frozen=True)
class Companies:
    """A name is a row of positions in `words`, with -1 for no word. Its last word comes last."""

    words: pa.Array
    """Every word, then each with a letter left out, and then each cut short."""
    firsts: Array
    middles: Array
    lasts: Array
    """The words at these places in the real names, each as often as it stands there."""
    counts: Array

    @staticmethod
    def of(register: Path) -> "Companies":
        split = pc.utf8_split_whitespace(pq.read_table(register)["name"].drop_null().combine_chunks())
        split = split.filter(pc.greater_equal(pc.list_value_length(split), 3))
        encoded, offsets = split.flatten().dictionary_encode(), split.offsets.to_numpy()
        words, numbers, is_middle = encoded.dictionary, encoded.indices.to_numpy(), np.ones(offsets[-1], bool)
        is_middle[offsets[:-1]] = is_middle[offsets[1:] - 1] = False
        is_long = pc.match_substring_regex(words, r"^\pL{7}")
        misspelt = pc.if_else(is_long, pc.utf8_replace_slice(words, 4, 5, ""), words)
        shortened = pc.if_else(is_long, pc.utf8_slice_codeunits(words, 0, 5), words)
        places = numbers[offsets[:-1]], numbers[is_middle], numbers[offsets[1:] - 1]
        return Companies(pa.concat_arrays([words, misspelt, shortened]), *places, np.diff(offsets))

    def draw(self, size: int, rng: Generator) -> Array:
        """Return names with as many words as the real ones have."""
        names: Array = rng.choice(self.middles, (size, MOST_WORDS))
        names[np.arange(MOST_WORDS) >= rng.choice(self.counts, (size, 1)) - 1] = -1
        names[:, 0], names[:, -1] = rng.choice(self.firsts, size), rng.choice(self.lasts, size)
        return names

    def retyped(self, names: Array, rng: Generator) -> Array:
        """Return the names with one change each: a slip, a word cut short, no last word, or two words swapped."""
        names, change = names.copy(), rng.integers(4, size=len(names))
        for kind in (MISSPELT, SHORTENED):
            rows = np.flatnonzero(change == kind)
            names[rows, rng.integers(kind - 1, 2, size=len(rows))] += kind * len(self.words) // 3
        names[change == 0, -1] = -1
        names[change == 3, :2] = names[change == 3, 1::-1]
        return names

    def text(self, names: Array) -> pa.Array:
        offsets = np.append(0, (names >= 0).sum(axis=1).cumsum()).astype(np.int32)
        return pc.binary_join(pa.ListArray.from_arrays(offsets, self.words.take(names[names >= 0])), " ")
