"""Boosted trees, each padded to the same depth. Every node is tried on a whole block of rows, which vectorizes."""

import numpy as np

from gpumatch_kernels.primitives import Array, local_array

BLOCK = 64
DEEPEST = 8
NODE_VALUES = BLOCK << DEEPEST


def sum_trees(
    first: int, last: int, columns: Array, depth: int, starts: Array, splits: Array, leaves: Array, sums: Array
) -> None:
    """Kernel: for each block of rows, the sum of the leaves that each row reaches.

    `starts` says where each node's feature starts in `columns`. From the bottom up, each node takes for each row the
    value of the child that the row would go to.
    """
    width = 1 << depth
    values, chosen = local_array(NODE_VALUES, np.float32), local_array(BLOCK, np.float32)
    for first_row in range(first * BLOCK, last * BLOCK, BLOCK):
        for root in range(0, len(leaves), width):
            for node in range(width >> 1, width):
                start, split = starts[np.uint64(root + node)] + first_row, splits[np.uint64(root + node)]
                leaf = root + 2 * node - width
                low, high = leaves[np.uint64(leaf)], leaves[np.uint64(leaf + 1)]
                for row in range(BLOCK):
                    chosen[row] = high if columns[np.uint64(start + row)] > split else low
                keep(values, node, chosen)
            for node in range((width >> 1) - 1, 0, -1):
                start, split = starts[np.uint64(root + node)] + first_row, splits[np.uint64(root + node)]
                for row in range(BLOCK):
                    low, high = values[cell(2 * node, row)], values[cell(2 * node + 1, row)]
                    chosen[row] = high if columns[np.uint64(start + row)] > split else low
                keep(values, node, chosen)
            for row in range(BLOCK):
                sums[np.uint64(first_row + row)] += values[cell(1, row)]


def cell(node: int, row: int) -> np.uint64:
    return np.uint64(node * BLOCK + row)


def keep(values: Array, node: int, chosen: Array) -> None:
    for row in range(BLOCK):
        values[cell(node, row)] = chosen[row]
