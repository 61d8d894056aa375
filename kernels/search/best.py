"""Each query's k best matches, which any thread may update at any time without a lock.

A match is one int64 that sorts as matches rank: the bits of the score above the index row inverted. 0 is a free slot.
"""

from typing import Any

import numpy as np

from gpumatch_kernels.primitives import Array, atomic_max
from gpumatch_kernels.search.entries import LEVELS, dot

ROW_MASK = 0xFFFFFFFF


def floor_of(score: np.float32) -> int:
    """Return a score in levels squared, rounded safely down, for comparison with upper bounds."""
    return max(int(score * (LEVELS * LEVELS)) - 1, 1)


def match_of(row: int, score: np.float32) -> Any:
    return (np.int64(np.float32(score).view(np.int32)) << 32) | (ROW_MASK - row)


def score_of(match: int) -> np.float32:
    return np.int32(match >> 32).view(np.float32)


def is_kept(slots: Array, k: int, query: int, row: int) -> bool:
    kept = False
    for slot in range(query * k, query * k + k):
        kept |= (slots[np.uint64(slot)] & ROW_MASK) == ROW_MASK - row
    return kept


def offer(slots: Array, k: int, floors: Array, query: int, row: int, score: np.float32) -> None:
    """Offer a query a match. Each slot keeps the best it has seen and passes the rest on, so order is no matter."""
    match = match_of(row, score)
    last_slot = query * k + k - 1
    for slot in range(query * k, last_slot + 1):
        if slots[slot] > match:
            continue
        held = atomic_max(slots, slot, match)
        if held in (0, match):
            break
        match = min(held, match)
    if slots[last_slot]:
        # A racing thread may put back an older floor, which prunes less but is just as true.
        floors[query] = max(floors[query], floor_of(score_of(slots[last_slot])))


def offer_diagonal(
    first: int, last: int, offsets: Array, entries: Array, least: np.float32, slots: Array, k: int, floors: Array
) -> None:
    """Kernel: offer each row to itself."""
    for row in range(first, last):
        score = dot(entries, offsets[row], offsets[row + 1], entries, offsets[row], offsets[row + 1])
        if score >= least:
            offer(slots, k, floors, row, row, score)
