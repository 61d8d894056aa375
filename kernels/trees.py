"""Boosted trees, each padded to the same depth. Every node is tried on a whole block of rows, which vectorizes."""

import numpy as np

from .primitives import Array, local_array

BLOCK = 64
DEEPEST = 8
NODE_VALUES = BLOCK << DEEPEST


def sum_trees(
    first: int, last: int, columns: Array, depth: int, features: Array, splits: Array, leaves: Array, sums: Array
) -> None:
    """Kernel: for each block of rows, the sum of the leaves that each row reaches. `columns` is feature by feature."""
    rows, width = len(sums), 1 << depth
    values, chosen = local_array(NODE_VALUES, np.float32), local_array(BLOCK, np.float32)
    for block in range(first, last):
        for root in range(0, len(leaves), width):
            # From the bottom up, each node takes for each row the value of the child that the row would go to.
            for node in range(width - 1, 0, -1):
                column, split = np.uint64(features[root + node] * rows + block * BLOCK), splits[root + node]
                if 2 * node >= width:
                    low, high = leaves[root + 2 * node - width], leaves[root + 2 * node - width + 1]
                    for row in range(BLOCK):
                        chosen[row] = high if columns[column + np.uint64(row)] > split else low
                else:
                    for row in range(BLOCK):
                        low, high = (
                            values[np.uint64(2 * node * BLOCK + row)],
                            values[np.uint64((2 * node + 1) * BLOCK + row)],
                        )
                        chosen[row] = high if columns[column + np.uint64(row)] > split else low
                for row in range(BLOCK):
                    values[np.uint64(node * BLOCK + row)] = chosen[row]
            for row in range(BLOCK):
                sums[np.uint64(block * BLOCK + row)] += values[BLOCK + row]
