"""Candidates at a fixed cost for each name. See `gpumatch_kernels.names.neighbours` for the method."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpumatch.compute.arrays import offsets_of, place_in_run, stable_order, starts_run
from gpumatch.compute.records import Columns
from gpumatch.compute.words import Words
from gpumatch.names.distinct import DistinctNames
from gpumatch.names.word_counts import RegisterWords, word_kinds
from gpumatch.search.nearest import ScoredPairs
from gpumatch_kernels.names import neighbours
from gpumatch_kernels.names.neighbours import CLOSEST, ROW_BITS, ROW_MASK, PostedNames, PostingBuffers, Window
from gpumatch_kernels.primitives import Array

POSTED: dict[str, Any] = {"keys": np.int64, "rows": np.int32, "low": np.int64, "high": np.int64, "outlines": np.int32}
"""The type of each of a posting's fields."""
LEAD_BITS = 63 - neighbours.LEAD_SHIFT


def order_by(*columns: Array) -> Array:
    """Return the stable order that sorts by each column in turn. Their numbers are from 0 to 2^32."""
    order = stable_order(columns[-1])
    for column in reversed(columns[:-1]):
        order = order[stable_order(column[order])]
    return order


class Candidates(ScoredPairs):
    """Pairs of names, each known by its first row, in the order of the queries. The score is their closeness."""

    def closest(self, k: int) -> "Candidates":
        """Return each query's `k` closest distinct candidates, closest first, from pairs in any order."""
        distance = 2 * CLOSEST - self.score
        order = order_by(self.query, self.row, distance)
        order = order[starts_run(self.query[order], self.row[order])]
        order = order[order_by(self.query[order], distance[order])]
        return self.take(order[place_in_run(self.query[order]) < k])

    def near_the_closest(self, margin: int) -> "Candidates":
        """Return those that are within a margin of their query's closest, which must come first."""
        closest = self.score[self.device.xp.arange(len(self)) - place_in_run(self.query)]
        return self.take(np.flatnonzero(self.score >= closest - margin))


@dataclass(frozen=True, eq=False)
class Postings(Columns):
    """The postings of some names. A query's own postings are its probes."""

    buffers: PostingBuffers

    @staticmethod
    def of(names: DistinctNames, register: RegisterWords) -> "Postings":
        """Return the postings of each name in turn, with its words weighed by a register's counts."""
        device, xp, words = names.device, names.device.xp, Words.of(names.normal.words)
        rotations = np.minimum(words.counts, neighbours.MOST_ROTATIONS)
        offsets = offsets_of(rotations + (rotations <= neighbours.FEW_WORDS) + (rotations > 1))
        spellings = 1 << neighbours.SPELLING_BITS
        tails = names.normal.form.astype(np.int64) % (spellings - 1) * spellings + names.spelling % spellings
        counts, kinds = register.counts_of(words), word_kinds(device)
        posted = PostedNames(words.buffers, counts, names.row, names.block, tails, register.size, *kinds)
        buffers = PostingBuffers(*(xp.empty(int(offsets[-1]), dtype) for dtype in POSTED.values()))
        device.launch(neighbours.post_names, len(names), posted, offsets, buffers)
        return Postings(buffers, device=device)

    def shards(self, width: int) -> Array:
        """Return the shard of each posting. Each shard has a range of keys, and no window crosses two."""
        shards: Array = (self.buffers.keys >> neighbours.LEAD_SHIFT) * width >> LEAD_BITS
        return shards

    def sorted(self) -> "Postings":
        """Return the postings in the order of their keys, with equal ones left in their order."""
        return self.take(order_by(self.buffers.keys >> 32, self.buffers.keys & 0xFFFFFFFF))

    def locate(self, probes: "Postings") -> Array:
        """Return where each probe belongs among these sorted postings."""
        positions: Array = self.device.xp.empty(len(probes), np.int64)
        self.device.launch(neighbours.locate_keys, len(probes), probes.buffers.keys, self.buffers.keys, positions)
        return positions

    def beside(self, probes: "Postings", window: Window, positions: Array | None = None) -> Candidates:
        """Return the closest names that stand beside each query's probes among these sorted postings."""
        device, xp = self.device, self.device.xp
        positions = self.locate(probes) if positions is None else positions
        starts = np.flatnonzero(starts_run(probes.buffers.rows))
        offsets = np.concatenate([starts, xp.full(1, len(probes), np.int64)])
        slots = xp.zeros(len(starts) * window.k, np.int64)
        arguments = (offsets, probes.buffers, positions, self.buffers, window, slots)
        device.launch(neighbours.find_neighbours, len(starts), *arguments, grain=512)
        filled = np.flatnonzero(slots)
        found, queries = slots[filled], probes.buffers.rows[starts].astype(np.int64)
        return Candidates(queries[filled // window.k], ~found & ROW_MASK, found >> ROW_BITS, device=device)
