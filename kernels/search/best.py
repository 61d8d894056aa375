"""Each query's k best matches, which any thread may update at any time without a lock.

A match is one int64 that sorts as matches rank: the bits of the score above the index row inverted. 0 is a free slot.
"""

from typing import Any, NamedTuple

import numpy as np

from gpumatch_kernels.primitives import Array, atomic_max
from gpumatch_kernels.search.entries import LEVELS, RowBuffers, dot

ROW_MASK = 0xFFFFFFFF


class BestBuffers(NamedTuple):
    """The `k` slots of each query, and the least score that a match may have."""

    slots: Array
    k: int
    least: np.float32
    floors: Array
    """What `floor_of` gives for the score that each query's next match must reach."""


def floor_of(score: np.float32) -> int:
    """Return a score in levels squared, rounded safely down, for comparison with upper bounds."""
    return max(int(score * (LEVELS * LEVELS)) - 1, 1)


def match_of(row: int, score: np.float32) -> Any:
    return (np.int64(np.float32(score).view(np.int32)) << 32) | (ROW_MASK - row)


def score_of(match: int) -> np.float32:
    return np.int32(match >> 32).view(np.float32)


def is_kept(best: BestBuffers, query: int, row: int) -> bool:
    kept = False
    for slot in range(query * best.k, (query + 1) * best.k):
        kept |= (best.slots[np.uint64(slot)] & ROW_MASK) == ROW_MASK - row
    return kept


def offer(best: BestBuffers, query: int, row: int, score: np.float32) -> None:
    """Offer a query a match. Each slot keeps the best it has seen and passes the rest on, so order is no matter."""
    slots, match, last_slot = best.slots, match_of(row, score), (query + 1) * best.k - 1
    for slot in range(query * best.k, last_slot + 1):
        if slots[slot] > match:
            continue
        held = atomic_max(slots, slot, match)
        if held in (0, match):
            break
        match = min(held, match)
    if slots[last_slot]:
        # A racing thread may put back an older floor, which prunes less but is just as true.
        best.floors[query] = max(best.floors[query], floor_of(score_of(slots[last_slot])))


def offer_candidates(
    first: int, last: int, queries: RowBuffers, index: RowBuffers, candidates: Array, width: int, best: BestBuffers
) -> None:
    """Kernel: score each query's `width` candidate rows exactly, and offer it those that reach the least score."""
    for query in range(first, last):
        for at in range(query * width, (query + 1) * width):
            score = dot(queries, query, index, candidates[at])
            if score >= best.least:
                offer(best, query, candidates[at], score)
