"""Sorting text on its device, by numbers that hold a few of its bytes at a time."""

import numpy as np

from gpumatch.compute.arrays import starts_run
from gpumatch.compute.text import Text
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.sorting import CHUNK, GOES_ON, pack_chunks


def string_order(text: Text, groups: Array) -> tuple[Array, Array]:
    """Return the order that sorts rows by their int64 group and then by their bytes, and marks along that order.

    A mark stands on each row that differs from the one before it. Equal rows keep their order.
    """
    xp = text.device.xp
    order, tied, is_new = xp.arange(len(text)), xp.arange(len(text)), xp.empty(len(text), bool)
    depth = 0
    while len(tied):
        rows, chunks = order[tied], xp.empty(len(tied), np.int64)
        text.device.launch(pack_chunks, len(rows), text.buffers, rows, depth, chunks, grain=1 << 15)
        by_chunk = np.lexsort(np.stack([chunks, groups]))
        order[tied], chunks = rows[by_chunk], chunks[by_chunk]
        is_new[tied] = starts = starts_run(groups[by_chunk], chunks)
        has_twin = ~starts
        has_twin[:-1] |= ~starts[1:]
        still_tied = np.flatnonzero(has_twin & (chunks & GOES_ON > 0))
        tied, groups, depth = tied[still_tied], starts.cumsum()[still_tied], depth + CHUNK
    return order, is_new
