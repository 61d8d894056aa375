"""Upper bounds on a query's score with each row of a block, as sums of 16-bit products. For the CPU only."""

from typing import NamedTuple

import numpy as np

from gpumatch_kernels.primitives import LANES, Array, local_array
from gpumatch_kernels.search.entries import LEVEL_SHIFT, RowBuffers, feature_of, weight_of
from gpumatch_kernels.search.lanes import in_every_lane, load, plus, store, times

BLOCK = 10240
"""Rows whose sums fit in the fastest cache."""
LONGEST_QUERY = 1 << 14
"""The rounding of more entries could overflow a sum."""
SPARSEST_COLUMN = 16
"""A feature that one row in so many has gets a column."""
QUEUE = 1024


class BlockBuffers(NamedTuple):
    """A rare feature has a list of its rows and their levels, from `ends[feature]` to `ends[feature + 1]`.

    A common one has a column with every row's level, from `columns_at[feature]` on, which vector instructions add.
    """

    ends: Array
    rows: Array
    levels: Array
    columns_at: Array
    columns: Array


def fine_level(entry: int) -> int:
    return (abs(weight_of(entry)) >> (LEVEL_SHIFT - 8)) + 1


def height_of(rows: int) -> int:
    return -(-rows // LANES) * LANES


def index_block(first: int, last: int, index: RowBuffers, block: BlockBuffers) -> None:
    """Kernel, for one thread: fill the lists and columns."""
    offsets, entries = index
    ends, rows, levels, columns_at, columns = block
    for at in range(offsets[first], offsets[last]):
        ends[np.uint64(feature_of(entries[np.uint64(at)]) + 1)] += 1
    listed = used = 0
    for feature in range(len(columns_at)):
        count, ends[feature + 1], columns_at[feature] = ends[feature + 1], listed, -1
        if count * SPARSEST_COLUMN >= height_of(last):
            columns_at[feature], used = used, used + height_of(last)
        else:
            listed += count
    for at in range(used):
        columns[at] = 0
    for row in range(first, last):
        for at in range(offsets[row], offsets[row + 1]):
            feature, level = feature_of(entries[np.uint64(at)]), fine_level(entries[np.uint64(at)])
            if columns_at[np.uint64(feature)] >= 0:
                columns[np.uint64(columns_at[np.uint64(feature)] + row)] = level
            else:
                position = ends[np.uint64(feature + 1)]
                rows[np.uint64(position)], levels[np.uint64(position)] = row, level
                ends[np.uint64(feature + 1)] = position + 1


def add_up(sums: Array, height: int, entries: Array, start: int, stop: int, block: BlockBuffers) -> None:
    """Add up the query's bound with each row. The query's levels are halved, so a sum is half a floor."""
    ends, rows, levels, columns_at, columns = block
    for lane_0 in range(0, height, LANES):
        store(sums, lane_0, in_every_lane(0))
    # Lists are short, so they are queued end to end for one loop whose end is seldom mispredicted.
    queued_rows, products, queued = local_array(QUEUE, np.uint16), local_array(QUEUE, np.uint16), 0
    for at in range(start, stop):
        entry = entries[np.uint64(at)]
        feature, level = feature_of(entry), in_every_lane((fine_level(entry) + 1) >> 1)
        if feature >= len(columns_at):
            break
        column = columns_at[np.uint64(feature)]
        if column >= 0:
            for lane_0 in range(0, height, LANES):
                store(sums, lane_0, plus(load(sums, lane_0), times(load(columns, column + lane_0), level)))
        position, end = ends[np.uint64(feature)], ends[np.uint64(feature + 1)]
        while position < end:
            store(queued_rows, queued, load(rows, position))
            store(products, queued, times(load(levels, position), level))
            queued, position = queued + min(end - position, LANES), position + LANES
            if queued > QUEUE - LANES:
                scatter(sums, queued_rows, products, queued)
                queued = 0
    scatter(sums, queued_rows, products, queued)


def scatter(sums: Array, rows: Array, products: Array, count: int) -> None:
    for at in range(count):
        sums[rows[at]] += products[at]
