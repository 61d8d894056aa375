"""A record's seat says where it is held: its partition and row, in one integer. No result depends on it."""

import numpy as np

from gpumatch.engine.partitions import Route
from gpumatch_kernels.primitives import Array

ROW_BITS = 32


def seats_in(partition: int, rows: Array) -> Array:
    return rows.astype(np.int64) + (partition << ROW_BITS)


def rows_of(seats: Array) -> Array:
    return seats & (1 << ROW_BITS) - 1


def partitions_of(seats: Array) -> Array:
    return seats >> ROW_BITS


def by_partition(column: str) -> Route:
    return lambda table: partitions_of(table[column].to_numpy())
