"""Where records are held, and pairs of them, as single integers.

A record's index is its row times the number of partitions, plus its partition. So a shuffle by index goes to the
record. No result depends on the indexes.
"""

import numpy as np
import pyarrow as pa

from gpumatch_kernels.primitives import Array


def indexes_of(rows: Array, partition: int, width: int) -> Array:
    indexes: Array = (rows * width + partition).astype(np.int32)
    return indexes


def pair_numbers(left: Array, right: Array) -> Array:
    """Return a number for each pair, which is the same for either order."""
    numbers: Array = np.minimum(left, right).astype(np.int64) << 32 | np.maximum(left, right)
    return numbers


def lower_ends(pairs: pa.Table) -> Array:
    ends: Array = pairs["pair"].to_numpy() >> 32
    return ends


def higher_ends(pairs: pa.Table) -> Array:
    ends: Array = pairs["pair"].to_numpy() & 0xFFFFFFFF
    return ends
