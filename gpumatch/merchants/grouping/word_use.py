"""How a corpus uses each word. One that follows many different names is generic, or a place, in any language."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpumatch.compute.arrays import best_in_group, group_sums
from gpumatch.compute.device import Device
from gpumatch.compute.partitions import Parts, Runner, total_by
from gpumatch.compute.records import Columns
from gpumatch.compute.string_index import StringIndex, hash_strings
from gpumatch.compute.text import Text
from gpumatch.compute.words import Words
from gpumatch.merchants.grouping.names import Names, prefix_hashes
from gpumatch_kernels.grouping.facts import WordUseBuffers
from gpumatch_kernels.primitives import Array

MOST_WORDS = 300_000
LONGEST_STEM = 64


@dataclass(frozen=True, eq=False)
class WordUse(Columns):
    """For each `word`, in how many blocks it `follows` another word, and in how many it `extends` a whole name."""

    word: Text
    follows: Array
    extends: Array

    def on(self, device: Device) -> WordUseBuffers:
        """Return the counts as a kernel's argument."""
        return device.take_from(self.device, self._buffers)  # type: ignore[no-any-return]

    @cached_property
    def _buffers(self) -> WordUseBuffers:
        return WordUseBuffers(StringIndex(self.word).buffers, self.follows, self.extends)


def learn_word_use(runner: Runner, names: Parts[Names]) -> WordUse:
    """Return the counts of the words that follow another in more than one block."""
    totals = runner.map(_count_words, names)
    if len(totals) > 1:
        totals = runner.map(_commonest, runner.total(totals, "word", len(totals)))
    return _commonest(runner.gather(totals))


def _count_words(names: Names) -> WordUse:
    device, words = names.device, Words.of(names.words)
    later = np.flatnonzero(words.places > 0)
    owners, texts, keys = words.owners[later], words.text.take(later), words.joined
    starts, prefixes = keys.offsets[owners], prefix_hashes(keys)
    stem_sizes = words.text.offsets[later] - starts
    whole = StringIndex(keys).find_spans(keys.data, starts, starts + stem_sizes * (stem_sizes <= LONGEST_STEM))
    extends = (whole >= 0) & (prefixes[whole] == prefixes[owners])  # a shorter name may be in any partition

    distinct, uses = device.factorize(hash_strings(texts, seed=1) ^ names.block[owners])
    once = device.xp.ones(len(distinct), np.int64)
    counts = WordUse(texts.take(best_in_group(uses)), once, group_sums(uses, extends, len(once)) > 0, device=device)
    return total_by(counts, "word")


def _commonest(use: WordUse) -> WordUse:
    """Return the words that follow in most blocks, in an order that does not depend on the partitions."""
    use = use.take(np.flatnonzero(use.follows > 1))
    return use.take(np.lexsort(np.stack([hash_strings(use.word), -use.follows]))[:MOST_WORDS])
