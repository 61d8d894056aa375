"""Exact top-k cosine search above a threshold."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from gpumatch.engine import brute_force
from gpumatch.engine.arrays import offsets_of, place_in_run, starts_run
from gpumatch.engine.device import Advance, Device, ignore_progress
from gpumatch.engine.vectors import Vectors
from gpumatch.errors import InputError
from gpumatch_kernels.best import ROW_MASK, floor_of, offer_diagonal
from gpumatch_kernels.postings import LIST_SHIFT, MAX_LISTS, MAX_REACH, ROW_BITS, post_rows
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.search import scan_tiles

TOLERANCE = 1e-6
"""A score this close under the threshold counts."""
FIRST_K = 32
"""Room for more matches than this is made only for the queries that need it."""


class Pairs(NamedTuple):
    """On the host. Sorted by query, then by falling score, then by index row."""

    queries: Array
    rows: Array
    scores: Array

    @staticmethod
    def best_of(parts: list["Pairs"], k: int) -> "Pairs":
        queries, rows, scores = map(np.concatenate, zip(*parts, strict=True))
        best = Pairs(queries, rows, scores).best(k)
        return Pairs(queries[best], rows[best], scores[best])

    def best(self, k: int) -> Array:
        """The positions of each query's `k` best, in order, among pairs that are not sorted yet."""
        # Stable sorts of one integer take linear time on what is nearly sorted; `lexsort` does not.
        rank = (self.queries.astype(np.int64) << 32) - self.scores.view(np.int32)
        order = np.argsort(rank, kind="stable")
        tie = np.cumsum(starts_run(rank[order]))
        order = order[np.argsort(tie * (self.rows.max(initial=0) + 1) + self.rows[order], kind="stable")]
        best: Array = order[place_in_run(self.queries[order]) < k]
        return best


def check_limits(k: int, threshold: float) -> None:
    if not isinstance(k, Integral) or k < 1:
        raise InputError(f"The number of matches to keep must be a whole number from 1 up, not {k!r}")
    if not isinstance(threshold, Real) or not 0 <= threshold <= 1:
        raise InputError(f"The threshold must be from 0 to 1, not {threshold!r}")


def top_k(queries: Vectors, index: Vectors, k: int, threshold: float, advance: Advance = ignore_progress) -> Pairs:
    """Each query's `k` best index rows with a positive score of at least `threshold`. Ties go to the lower row."""
    k = max(min(int(k), len(index)), 1)
    pairs = _search_in_tiles(queries, index, min(k, FIRST_K), threshold, advance)
    room = FIRST_K
    while room < k:
        counts = np.bincount(pairs.queries, minlength=len(queries))
        full = np.flatnonzero(counts == room)
        if not len(full):
            break
        room = min(room * 8, k)
        more = _search_in_tiles(queries.take(full), index, room, threshold, ignore_progress)
        settled = ~np.isin(pairs.queries, full)
        pairs = Pairs.best_of([Pairs(*(part[settled] for part in pairs)), more._replace(queries=full[more.queries])], k)
    return pairs


def _search_in_tiles(queries: Vectors, index: Vectors, k: int, threshold: float, advance: Advance) -> Pairs:
    query_tiles = list(_tiles(queries, k))
    index_tiles = query_tiles if queries is index else list(_tiles(index, k))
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
    """Runs of rows whose postings and matches fit in a tile's memory."""
    bytes_per_row = 8 * (k + len(vectors.entries) // max(len(vectors), 1) + 1)
    rows = min(max(vectors.device.tile_bytes() // bytes_per_row, 1), 1 << ROW_BITS)
    for start in range(0, max(len(vectors), 1), rows):
        yield start, vectors.slice(start, start + rows)


def _search_tile(queries: Vectors, index: Vectors, k: int, threshold: float, advance: Advance) -> Pairs:
    least = np.float32(max(threshold - TOLERANCE, 1e-30))
    if not brute_force.suits(queries, index, k, threshold):
        return _search(queries, index, k, least, advance)
    slots, unsure = brute_force.fill_slots(queries, index, k, least)
    pairs = read_slots(index.device, slots, k)
    advance(1)
    if not len(unsure):
        return pairs
    more = _search(queries.take(unsure), index, k, least, ignore_progress)
    return Pairs.best_of([pairs, more._replace(queries=unsure[more.queries])], k)


def _search(queries: Vectors, index: Vectors, k: int, least: np.float32, advance: Advance) -> Pairs:
    device, xp = index.device, index.device.xp
    least_floor = floor_of(least)
    tail = min(index.first_common_feature, MAX_LISTS - 2)
    mirror = queries is index
    postings = _Postings.of(index, tail, least_floor)
    query_postings = postings if mirror else _Postings.of(queries, tail, least_floor)

    slots = xp.zeros(len(queries) * k, np.int64)
    floors = xp.full(len(queries), least_floor, np.uint16)
    if mirror:
        device.launch(offer_diagonal, len(index), index.offsets, index.entries, least, slots, k, floors)
    device.launch(
        scan_tiles,
        -(-len(postings.sorted) // device.lanes),
        *(queries.offsets, queries.entries, query_postings.sorted, query_postings.list_offsets),
        *(index.offsets, index.entries, postings.sorted),
        *(mirror, least, least_floor, slots, k, floors),
        grain=32,
        advance=advance,
    )
    return read_slots(device, slots, k)


def read_slots(device: Device, slots: Array, k: int) -> Pairs:
    filled = device.xp.flatnonzero(slots)
    matches = device.to_host(slots[filled])
    scores = (matches >> 32).astype(np.int32).view(np.float32)
    return Pairs(device.to_host(filled) // k, ROW_MASK - (matches & ROW_MASK), scores)


@dataclass(frozen=True)
class _Postings:
    sorted: Array
    list_offsets: Array

    @staticmethod
    def of(vectors: Vectors, tail: int, least_floor: int) -> "_Postings":
        device, xp = vectors.device, vectors.device.xp
        arguments = (len(vectors), vectors.offsets, vectors.entries, tail, -(-least_floor // MAX_REACH))
        counts = xp.empty(len(vectors), np.int64)
        device.launch(post_rows, *arguments, counts, xp.empty(0, np.int64))
        offsets = offsets_of(counts, xp)
        postings = xp.empty(int(offsets[-1]), np.int64)
        device.launch(post_rows, *arguments, offsets[1:], postings)
        postings.sort()
        return _Postings(postings, xp.searchsorted(postings, xp.arange(tail + 2, dtype=np.int64) << LIST_SHIFT))
