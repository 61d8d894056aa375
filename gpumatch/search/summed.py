"""The search that visits every pair, on the CPU. See `gpumatch_kernels.search.sums`."""

from math import exp

import numpy as np

from gpumatch.compute.arrays import lengths_of
from gpumatch.compute.device import CPU, Advance
from gpumatch.search.vectors import Vectors
from gpumatch_kernels.cpu.machine import CACHE_LINE, LANES
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.search.summed import MOST_MATCHES, search_block
from gpumatch_kernels.search.sums import BLOCK, LONGEST_QUERY, SPARSEST_COLUMN, BlockBuffers, index_block

ROWS_PER_ENTRY, FALL = 2000, 4
"""Measured: pruning wins a self-join from 50,000 rows of 25 entries at threshold 0, and from 2,000 at 0.8."""


def suits(queries: Vectors, index: Vectors, k: int, threshold: float) -> bool:
    """Tell whether this search can take the vectors, and is likely to be quicker than the pruned one."""
    if index.device.name != CPU.name or k > MOST_MATCHES or not len(index):
        return False
    rows = len(index) if queries is index else len(queries) * len(index) / (len(queries) + len(index))
    is_quicker = rows <= ROWS_PER_ENTRY * index.size / len(index) * exp(-FALL * threshold)
    return is_quicker and lengths_of(queries.offsets).max(initial=0) <= LONGEST_QUERY


def fill_slots(queries: Vectors, index: Vectors, k: int, least: np.float32, advance: Advance) -> Array:
    """Return the slots of each query's `k` best matches."""
    best, blocks = queries.empty_slots(k, least), -(-len(index) // BLOCK)
    height = -(-len(index) // blocks)
    for first_row in range(0, len(index), height):
        block = index.slice(first_row, first_row + height)
        arguments = queries.buffers, first_row, block.buffers, _indexed(block), best
        CPU.launch(search_block, len(queries), *arguments, grain=64, advance=lambda done: advance(done / blocks))
    return best.slots


def _indexed(block: Vectors) -> BlockBuffers:
    features = 1 + (int(block.entries[block.offsets[0] : block.offsets[-1]].max(initial=0)) >> 32)
    rows, levels = np.empty((2, block.size + LANES), np.uint16)
    columns = np.empty(SPARSEST_COLUMN * block.size + CACHE_LINE, np.uint16)
    columns = columns[-columns.ctypes.data % CACHE_LINE // columns.itemsize :]  # so that no load spans two lines
    indexed = BlockBuffers(np.zeros(features + 1, np.int64), rows, levels, np.empty(features, np.int64), columns)
    CPU.launch(index_block, len(block), block.buffers, indexed, grain=len(block))
    return indexed
