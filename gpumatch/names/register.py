"""The side of a join that is searched, in the memory of this process or of a cluster's workers."""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from gpumatch.compute.partitions import Parts, Runner
from gpumatch.compute.words import Words
from gpumatch.names.distinct import DistinctNames, NamePartition, count_originals, pick_names
from gpumatch.names.neighbours import Candidates, Postings
from gpumatch.names.numbered import Numbered
from gpumatch.names.word_counts import RegisterWords, SlotCounts, count_slots, slots_for
from gpumatch_kernels.names.neighbours import Window


@dataclass(frozen=True)
class Register:
    """Distinct names, with their words counted and their postings sorted when those are first needed."""

    runner: Runner
    names: Numbered[NamePartition]

    @cached_property
    def words(self) -> RegisterWords:
        """How often the names use each word."""
        runner, size = self.runner, count_originals(self.runner, self.names.parts)
        rounds = (runner.map(_count_words, some.parts, slots_for(size)) for some in self.names.rounds(runner.threads))
        counts = (slots.to(runner.device_here).count for some in rounds for slots in runner.fetch(some))
        return RegisterWords(size, SlotCounts(reduce(np.add, counts), device=runner.device_here))

    @cached_property
    def postings(self) -> Parts[Postings]:
        """The sorted postings, with a range of keys in each partition."""
        runner, width = self.runner, self.runner.width_for(self.names.count, None)
        postings = runner.map(lambda part, words: Postings.of(part.originals(), words), self.names.parts, self.words)
        postings = runner.shuffle(postings, lambda some: some.shards(width), width)
        return runner.map(Postings.sorted, postings)

    def neighbours(self, queries: Numbered[DistinctNames], window: Window) -> Parts[Candidates]:
        """Return the candidates of each partition of queries, closest first."""
        runner, width = self.runner, len(self.postings)
        probes = runner.map(Postings.of, queries.parts, self.words)
        probes = runner.shuffle(probes, lambda some: some.shards(width), width)
        found = runner.map(Postings.beside, self.postings, probes, window)
        found = runner.shuffle(found, queries.home_of("query"), len(queries.parts))
        return found if width == 1 else runner.map(Candidates.closest, found, window.k)

    def names_in(self, candidates: Parts[Candidates]) -> Parts[DistinctNames]:
        """Return the distinct names that each partition of candidates points to, in the order of their rows."""
        return self.names.take(self.runner, candidates, "row", pick_names)


def _count_words(part: NamePartition, slots: int) -> SlotCounts:
    counts = count_slots(Words.of(part.originals().normal.words), slots)
    return SlotCounts(counts.astype(np.int32), device=part.names.device)
