"""Exact top-k cosine search above a threshold.

There are two searches, and both return what brute force would. The *pruned* one lists each row only under its rarest
features, bounds the scores of many rows at once, and scores exactly the few pairs that pass. Few rows, long names and
low thresholds leave little to prune, so there the CPU takes the *summed* search, which adds up a 16-bit bound for every
pair. On request, a GPU takes its candidates from cuML's brute force instead.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Integral, Real

import numpy as np

from gpumatch.compute.arrays import count_values, place_in_run, starts_run
from gpumatch.compute.device import Advance, Device, ignore_progress
from gpumatch.compute.records import Columns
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


@dataclass(frozen=True, eq=False)
class ScoredPairs(Columns):
    """Pairs of a query and a row. A search gives them in the order of the queries, and then best first."""

    query: Array
    row: Array
    score: Array

    def best(self, k: int) -> "ScoredPairs":
        """Return each query's `k` best, from pairs in any order. Ties go to the lower row."""
        return self.take(self.best_positions(k))

    def best_positions(self, k: int) -> Array:
        """Return where the pairs are that `best` would give. The scores must be float32."""
        if not len(self):
            return np.arange(0, like=self.row)
        # Stable sorts of one integer take linear time on what is nearly sorted; `lexsort` does not.
        rank = (self.query.astype(np.int64) << 32) - self.score.view(np.int32)
        order = np.argsort(rank, kind="stable")
        tie = np.cumsum(starts_run(rank[order]))
        order = order[np.argsort(tie * (self.row.max() + 1) + self.row[order], kind="stable")]
        best: Array = order[place_in_run(self.query[order]) < k]
        return best

    def updated(self, queries: Array, more: "ScoredPairs", k: int) -> "ScoredPairs":
        """Return these pairs with those of a second search, whose query n was `queries[n]` here."""
        return ScoredPairs.concatenate([self, replace(more, query=queries[more.query])]).best(k)


def check_limits(k: int, threshold: float) -> None:
    if not isinstance(k, Integral) or k < 1:
        raise InputError(f"The number of matches to keep must be a whole number from 1 up, not {k!r}")
    check_threshold(threshold)


def check_threshold(threshold: float) -> None:
    if not isinstance(threshold, Real) or not 0 <= threshold <= 1:
        raise InputError(f"The threshold must be from 0 to 1, not {threshold!r}")


def top_k(
    queries: Vectors, index: Vectors, k: int, threshold: float, advance: Advance = ignore_progress
) -> ScoredPairs:
    """Return each query's `k` best index rows with a positive score of at least `threshold`. Lower rows win ties."""
    k = max(min(int(k), len(index)), 1)
    pairs = _search_in_tiles(queries, index, min(k, FIRST_K), threshold, advance)
    room = FIRST_K
    while room < k:
        is_full = count_values(pairs.query, len(queries)) == room
        full = np.flatnonzero(is_full)
        if not len(full):
            break
        room = min(room * 8, k)
        more = _search_in_tiles(queries.take(full), index, room, threshold, ignore_progress)
        pairs = pairs.take(np.flatnonzero(~is_full[pairs.query])).updated(full, more, k)
    return pairs


def _search_in_tiles(queries: Vectors, index: Vectors, k: int, threshold: float, advance: Advance) -> ScoredPairs:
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
            parts.append(replace(pairs, query=pairs.query + first_query, row=pairs.row + first_row))
        found.append(parts[0] if len(parts) == 1 else ScoredPairs.concatenate(parts).best(k))
    return ScoredPairs.concatenate(found)


def _tiles(vectors: Vectors, k: int) -> Iterator[tuple[int, Vectors]]:
    """Yield runs of rows whose postings and matches fit in a tile's memory."""
    bytes_per_row = 8 * (k + len(vectors.entries) // max(len(vectors), 1) + 1)
    rows = min(max(vectors.device.tile_bytes() // bytes_per_row, 1), 1 << ROW_BITS)
    for start in range(0, max(len(vectors), 1), rows):
        yield start, vectors.slice(start, start + rows)


def _search_tile(queries: Vectors, index: Vectors, k: int, threshold: float, advance: Advance) -> ScoredPairs:
    least = np.float32(max(threshold - TOLERANCE, 1e-30))
    if not brute_force.suits(queries, index, k):
        method = summed if summed.suits(queries, index, k, threshold) else pruned
        return _read_slots(method.fill_slots(queries, index, k, least, advance), k, index.device)
    slots, unsure = brute_force.fill_slots(queries, index, k, least)
    pairs = _read_slots(slots, k, index.device)
    advance(1)
    if not len(unsure):
        return pairs
    slots = pruned.fill_slots(queries.take(unsure), index, k, least, ignore_progress)
    return pairs.updated(unsure, _read_slots(slots, k, index.device), k)


def _read_slots(slots: Array, k: int, device: Device) -> ScoredPairs:
    """Return the matches in the slots that a search has filled. See `gpumatch_kernels.search.best`."""
    (filled,) = (slots != 0).nonzero()
    matches = slots[filled]
    scores = (matches >> 32).astype(np.int32).view(np.float32)
    return ScoredPairs(filled // k, ~matches & ROW_MASK, scores, device=device)
