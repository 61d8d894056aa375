"""How a corpus uses each word. One that follows many different names is generic, or a place, in any language."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.engine.arrays import take_or, to_numpy
from gpumatch.engine.lookup import StringIndex
from gpumatch.engine.partitions import Parts, Runner
from gpumatch.merchants.lexicon import Meanings
from gpumatch.merchants.names import Names
from gpumatch_kernels.primitives import Array

MOST_WORDS = 300_000
ORDER = [("follows", "descending"), ("word", "ascending")]


@dataclass(frozen=True, eq=False)
class WordUse:
    table: pa.Table
    """For each `word`, in how many blocks it `follows` another word, and in how many it `extends` a whole name."""

    @cached_property
    def _index(self) -> StringIndex:
        return StringIndex(self.table["word"])

    def of(self, meanings: Meanings) -> tuple[Array, Array]:
        found = meanings.find(self._index)
        return take_or(to_numpy(self.table["follows"]), found, 1), take_or(to_numpy(self.table["extends"]), found, 0)


def learn_word_use(runner: Runner, names: Parts[pa.Table]) -> WordUse:
    counts = runner.total(runner.map(_count_words, names), "word", len(names))
    return WordUse(_commonest(runner.gather(runner.map(_commonest, counts))))


def _count_words(table: pa.Table) -> pa.Table:
    names = Names(table)
    words = names.words
    later = np.flatnonzero(words.places > 0)
    is_name = np.bincount(names.stems[words.offsets[1:] - 1], minlength=len(names.stems)) > 0
    extends = is_name[names.stems[later - 1]]
    uses = pa.table(
        {"word": words.text.to_arrow().take(later), "block": names.blocks[words.owners[later]], "extends": extends}
    )
    by_block = uses.group_by(["word", "block"], use_threads=False).aggregate([("extends", "any")])
    counts = by_block.group_by("word", use_threads=False).aggregate([("block", "count"), ("extends_any", "sum")])
    return pa.table(
        {
            "word": counts["word"],
            "follows": counts["block_count"],
            "extends": counts["extends_any_sum"].cast(pa.int64()),
        }
    )


def _commonest(counts: pa.Table) -> pa.Table:
    return counts.filter(pc.greater(counts["follows"], 1)).sort_by(ORDER)[:MOST_WORDS]
