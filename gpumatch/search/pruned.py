"""The search that skips most pairs. See `gpumatch_kernels.search.postings` and `gpumatch_kernels.search.pruned`."""

from dataclasses import dataclass

import numpy as np

from gpumatch.compute.arrays import offsets_of
from gpumatch.compute.device import Advance
from gpumatch.search.vectors import Vectors
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.search.best import floor_of, offer_candidates
from gpumatch_kernels.search.postings import LIST_SHIFT, MAX_LISTS, MAX_REACH, post_rows
from gpumatch_kernels.search.pruned import scan_tiles


def fill_slots(queries: Vectors, index: Vectors, k: int, least: np.float32, advance: Advance) -> Array:
    """Return the slots of each query's `k` best matches."""
    device, best, least_floor = index.device, queries.empty_slots(k, least), floor_of(least)
    tail = min(index.first_common_feature, MAX_LISTS - 2)
    mirror = queries is index
    postings = _Postings.of(index, tail, least_floor)
    query_postings = postings if mirror else _Postings.of(queries, tail, least_floor)

    if mirror:
        device.launch(offer_candidates, len(index), index.buffers, index.buffers, device.xp.arange(len(index)), 1, best)
    sides = queries.buffers, query_postings.sorted, query_postings.list_offsets, index.buffers, postings.sorted
    device.launch(scan_tiles, -(-len(postings.sorted) // device.lanes), *sides, mirror, best, grain=32, advance=advance)
    return best.slots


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
        offsets = offsets_of(counts)
        postings = xp.empty(int(offsets[-1]), np.int64)
        device.launch(post_rows, *arguments, offsets[1:], postings)
        postings.sort()
        return _Postings(postings, xp.searchsorted(postings, xp.arange(tail + 2, dtype=np.int64) << LIST_SHIFT))
