"""Exact top-k cosine search above a threshold.

There are two searches, and both return what brute force would. The *pruned* one lists each row only under its rarest
features, bounds the scores of many rows at once, and scores exactly the few pairs that pass. Few rows, long names and
low thresholds leave little to prune, so there the CPU takes the *summed* search, which adds up a 16-bit bound for every
pair. On request, a GPU takes its candidates from cuML's brute force instead.
"""

from collections.abc import Iterator
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from gpumatch.compute.arrays import count_values, place_in_run, starts_run
from gpumatch.compute.device import Advance, ignore_progress
from gpumatch.errors import InputError
from gpumatch.search import brute_force, pruned, summed
from gpumatch.search.vectors import Vectors
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.search.best import ROW_MASK
from gpumatch_kernels.search.postings import ROW_BITS

TOLERANCE = 1e-6
"""A score this close under the threshold counts."""
FIRST_K = 32
"""Room for more matches than this is made only for the queries that need it."""


class Pairs(NamedTuple):
    """Matches on the vectors' device, sorted by query, then by falling float32 score, then by index row."""

    queries: Array
    rows: Array
    scores: Array

    @staticmethod
    def best_of(parts: list["Pairs"], k: int) -> "Pairs":
        """Return each query's `k` best among several parts."""
        pairs = Pairs(*map(np.concatenate, zip(*parts, strict=True)))
        return select(pairs, pairs.best(k))

    def best(self, k: int) -> Array:
        """Return the positions of each query's `k` best, in order, among pairs that are not sorted yet."""
        if not len(self.rows):
            return np.arange(0, like=self.rows)
        # Stable sorts of one integer take linear time on what is nearly sorted; `lexsort` does not.
        rank = (self.queries.astype(np.int64) << 32) - self.scores.view(np.int32)
        order = np.argsort(rank, kind="stable")
        tie = np.cumsum(starts_run(rank[order]))
        order = order[np.argsort(tie * (self.rows.max() + 1) + self.rows[order], kind="stable")]
        best: Array = order[place_in_run(self.queries[order]) < k]
        return best


def select(pairs: Pairs, positions: Array | slice) -> Pairs:
    """Return the pairs at some positions, or those that a mask marks."""
    return Pairs(*(part[positions] for part in pairs))


def check_limits(k: int, threshold: float) -> None:
    if not isinstance(k, Integral) or k < 1:
        raise InputError(f"The number of matches to keep must be a whole number from 1 up, not {k!r}")
    check_threshold(threshold)


def check_threshold(threshold: float) -> None:
    if not isinstance(threshold, Real) or not 0 <= threshold <= 1:
        raise InputError(f"The threshold must be from 0 to 1, not {threshold!r}")


def top_k(queries: Vectors, index: Vectors, k: int, threshold: float, advance: Advance = ignore_progress) -> Pairs:
    """Return each query's `k` best index rows with a positive score of at least `threshold`. Lower rows win ties."""
    k = max(min(int(k), len(index)), 1)
    pairs = _search_in_tiles(queries, index, min(k, FIRST_K), threshold, advance)
    room = FIRST_K
    while room < k:
        is_full = count_values(pairs.queries, len(queries)) == room
        full = np.flatnonzero(is_full)
        if not len(full):
            break
        room = min(room * 8, k)
        more = _search_in_tiles(queries.take(full), index, room, threshold, ignore_progress)
        settled = ~is_full[pairs.queries]
        pairs = Pairs.best_of([select(pairs, settled), more._replace(queries=full[more.queries])], k)
    return pairs


def _search_in_tiles(queries: Vectors, index: Vectors, k: int, threshold: float, advance: Advance) -> Pairs:
    query_tiles = list(_tiles(queries, k))
    index_tiles = query_tiles if queries is index else list(_tiles(index, k))
    if len(query_tiles) == len(index_tiles) == 1:
        return _search_tile(queries, index, k, threshold, advance)
    share = 1 / (len(query_tiles) * len(index_tiles))
    found = []
    for first_query, query_tile in query_tiles:
        parts = []
        for first_row, index_tile in index_tiles:
            pairs = _search_tile(query_tile, index_tile, k, threshold, lambda done: advance(done * share))
            parts.append(Pairs(pairs.queries + first_query, pairs.rows + first_row, pairs.scores))
        found.append(parts[0] if len(parts) == 1 else Pairs.best_of(parts, k))
    return Pairs(*map(np.concatenate, zip(*found, strict=True)))


def _tiles(vectors: Vectors, k: int) -> Iterator[tuple[int, Vectors]]:
    """Yield runs of rows whose postings and matches fit in a tile's memory."""
    bytes_per_row = 8 * (k + len(vectors.entries) // max(len(vectors), 1) + 1)
    rows = min(max(vectors.device.tile_bytes() // bytes_per_row, 1), 1 << ROW_BITS)
    for start in range(0, max(len(vectors), 1), rows):
        yield start, vectors.slice(start, start + rows)


def _search_tile(queries: Vectors, index: Vectors, k: int, threshold: float, advance: Advance) -> Pairs:
    least = np.float32(max(threshold - TOLERANCE, 1e-30))
    if not brute_force.suits(queries, index, k):
        method = summed if summed.suits(queries, index, k, threshold) else pruned
        return _read_slots(method.fill_slots(queries, index, k, least, advance), k)
    slots, unsure = brute_force.fill_slots(queries, index, k, least)
    pairs = _read_slots(slots, k)
    advance(1)
    if not len(unsure):
        return pairs
    more = _read_slots(pruned.fill_slots(queries.take(unsure), index, k, least, ignore_progress), k)
    return Pairs.best_of([pairs, more._replace(queries=unsure[more.queries])], k)


def _read_slots(slots: Array, k: int) -> Pairs:
    """Return the matches in the slots that a search has filled. See `gpumatch_kernels.search.best`."""
    (filled,) = (slots != 0).nonzero()
    matches = slots[filled]
    return Pairs(filled // k, ~matches & ROW_MASK, (matches >> 32).astype(np.int32).view(np.float32))
