"""Exact scores for pairs that something else has proposed."""

import numpy as np

from gpumatch_kernels.primitives import Array
from gpumatch_kernels.search.best import offer
from gpumatch_kernels.search.entries import dot


def offer_candidates(
    first: int,
    last: int,
    query_offsets: Array,
    query_entries: Array,
    offsets: Array,
    entries: Array,
    candidates: Array,
    width: int,
    least: np.float32,
    slots: Array,
    k: int,
    floors: Array,
) -> None:
    """Kernel: offer each query its `width` candidate rows."""
    for query in range(first, last):
        start, stop = query_offsets[query], query_offsets[query + 1]
        for at in range(query * width, query * width + width):
            row = candidates[at]
            score = dot(query_entries, start, stop, entries, offsets[row], offsets[row + 1])
            if score >= least:
                offer(slots, k, floors, query, row, score)
