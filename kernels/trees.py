"""Boosted trees, each padded to the same depth.

A GPU thread walks one row down each tree. The CPU instead tries every node on a block of rows, which vectorizes. Both
add the same leaves in the same order, so they give the same bits.
"""

from typing import NamedTuple

import numpy as np

from gpumatch_kernels.primitives import LANES, Array, local_array

BLOCK = 64
DEEPEST = 8
MOST_FEATURES = 512
NODE_VALUES = BLOCK << DEEPEST
FEATURE_VALUES = BLOCK * MOST_FEATURES
SUREST = 40.0
"""Log-odds past this make no difference to a probability."""
HALVINGS = 8


class TreeBuffers(NamedTuple):
    """Trees that lie end to end, each as a full heap of `1 << depth` nodes and as many leaves."""

    depth: int
    feature_count: int
    bias: float
    features: Array
    splits: Array
    leaves: Array


def score_rows(first: int, last: int, trees: TreeBuffers, matrix: Array, probabilities: Array) -> None:
    """Kernel: find the probability of each row of a matrix. A work item is LANES rows."""
    for first_row in range(first * LANES, last * LANES, LANES):
        is_whole_block = LANES == BLOCK and first_row + BLOCK <= len(probabilities)
        if is_whole_block:
            sum_block(trees, matrix, first_row, probabilities)
        for row in range(first_row, min(first_row + LANES, len(probabilities))):
            log_odds = probabilities[row] if is_whole_block else sum_row(trees, matrix, row * trees.feature_count)
            probabilities[row] = probability_of(log_odds)


def sum_row(trees: TreeBuffers, matrix: Array, start: int) -> float:
    """Return the log-odds of the row whose features begin at `start`."""
    width, total = 1 << trees.depth, trees.bias
    for root in range(0, len(trees.leaves), width):
        node = 1
        while node < width:
            node = 2 * node + (matrix[start + trees.features[root + node]] > trees.splits[root + node])
        total += float(trees.leaves[root + node - width])
    return total


def sum_block(trees: TreeBuffers, matrix: Array, first_row: int, sums: Array) -> None:
    """Write a block's log-odds. From the bottom up, each node takes the value of the child that a row goes to."""
    columns = local_array(FEATURE_VALUES, np.float32)
    for row in range(BLOCK):
        sums[first_row + row] = trees.bias
        for feature in range(trees.feature_count):
            columns[cell(feature, row)] = matrix[np.uint64((first_row + row) * trees.feature_count + feature)]

    width, values = 1 << trees.depth, local_array(NODE_VALUES, np.float32)
    chosen = local_array(BLOCK, np.float32)  # apart from `values`, so that the compiler sees no overlap
    for root in range(0, len(trees.leaves), width):
        for node in range(width - 1, 0, -1):
            feature, split = trees.features[np.uint64(root + node)], trees.splits[np.uint64(root + node)]
            if 2 * node >= width:
                leaf = root + 2 * node - width
                low, high = trees.leaves[np.uint64(leaf)], trees.leaves[np.uint64(leaf + 1)]
                for row in range(BLOCK):
                    chosen[row] = high if columns[cell(feature, row)] > split else low
            else:
                for row in range(BLOCK):
                    low, high = values[cell(2 * node, row)], values[cell(2 * node + 1, row)]
                    chosen[row] = high if columns[cell(feature, row)] > split else low
            for row in range(BLOCK):
                values[cell(node, row)] = chosen[row]
        for row in range(BLOCK):
            sums[np.uint64(first_row + row)] += values[cell(1, row)]


def cell(column: int, row: int) -> np.uint64:
    return np.uint64(column * BLOCK + row)


def probability_of(log_odds: float) -> float:
    """Return the logistic function to 12 digits, with the same bits on every device.

    Each device has its own `exp`, and a GPU fuses a product with the sum that follows it. So this takes a continued
    fraction for a small power of e, in which only quotients are added, and squares it up.
    """
    small = max(min(log_odds, SUREST), -SUREST) / (1 << HALVINGS)
    square = small * small
    odds = 1 + 2 * small / (2 - small + square / (6 + square / (10 + square / (14 + square / 18))))
    for _ in range(HALVINGS):
        odds *= odds
    return 1 / (1 + 1 / odds)
