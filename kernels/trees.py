"""Boosted trees, each padded to the same depth so that walking one has no branches."""

import numpy as np

from .primitives import Array, local_array

BLOCK = 64


def sum_trees(
    first: int, last: int, columns: Array, depth: int, features: Array, splits: Array, leaves: Array, sums: Array
) -> None:
    """Kernel: for each block of rows, the sum of the leaves that each row reaches. `columns` is feature by feature."""
    rows, width = len(sums), 1 << depth
    nodes = local_array(BLOCK, np.uint64)
    for block in range(first, last):
        start = block * BLOCK
        size = min(BLOCK, rows - start)
        for tree in range(len(leaves) >> depth):
            root = np.uint64(tree * width)
            for row in range(size):
                nodes[row] = 1
            for _ in range(depth):
                for row in range(size):
                    node = root + nodes[row]
                    value = columns[np.uint64(features[node] * rows + start + row)]
                    nodes[row] += nodes[row] + np.uint64(value > splits[node])
            for row in range(size):
                sums[np.uint64(start + row)] += leaves[root + nodes[row] - np.uint64(width)]
