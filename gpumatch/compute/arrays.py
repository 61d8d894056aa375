"""Small operations on arrays that NumPy lacks.

CuPy's arrays answer to NumPy's functions, and `like=` makes a new array where another one is. So these run on either
device.
"""

from typing import Any

import numpy as np

from gpumatch_kernels.primitives import Array


def filled(count: int, value: Any, dtype: Any, like: Array) -> Array:
    """Return copies of a value on the device of another array. CuPy refuses `np.full` and `np.ones` with `like=`."""
    array: Array = np.empty(count, dtype, like=like)
    array[:] = value
    return array


def offsets_of(lengths: Array) -> Array:
    """Return where each of some runs starts, and where the last ends."""
    offsets: Array = np.zeros(len(lengths) + 1, np.int64, like=lengths)
    lengths.cumsum(out=offsets[1:])
    return offsets


def lengths_of(offsets: Array) -> Array:
    lengths: Array = offsets[1:] - offsets[:-1]
    return lengths


def spread(lengths: Array) -> tuple[Array, Array]:
    """Return, for each item of some runs, which run it is in and its place there."""
    offsets = offsets_of(lengths)
    run = np.bincount(offsets)[:-1].cumsum() - 1
    return run, np.arange(len(run), like=run) - offsets[run]


def starts_run(*columns: Array) -> Array:
    """Mark each row that differs from the one before it."""
    starts = np.zeros(len(columns[0]), bool, like=columns[0])
    starts[:1] = True
    for column in columns:
        starts[1:] |= column[1:] != column[:-1]
    return starts


def place_in_run(values: Array) -> Array:
    """Return how many equal values come straight before each."""
    starts = starts_run(values)
    places: Array = np.arange(len(values), like=values) - np.flatnonzero(starts)[starts.cumsum() - 1]
    return places


def stable_order(numbers: Array) -> Array:
    """Return the order that sorts numbers from 0 to 2^32, with equal ones left in their order."""
    # NumPy's stable sort is quick for small types only, and its vectorized one for all.
    if (highest := int(numbers.max()) if len(numbers) else 0) < 1 << 16:
        return numbers.astype(np.min_scalar_type(highest)).argsort(kind="stable")
    positions = np.arange(len(numbers), dtype=np.uint64, like=numbers)
    order: Array = np.sort(numbers.astype(np.uint64) << np.uint64(32) | positions)
    return order.astype(np.uint32).astype(np.int64)


def group_sums(groups: Array, values: Array, count: int) -> Array:
    """Return the int64 sum of each of `count` groups. The values are integers or booleans."""
    sums: Array = np.zeros(count, np.int64, like=values)
    np.add.at(sums, groups, values.astype(np.int64, copy=False))
    return sums


def group_minimums(groups: Array, values: Array, count: int, start: float) -> Array:
    """Return the least of `start` and the values in each of `count` groups."""
    return _reduce_groups(np.minimum, groups, values, count, start)


def group_maximums(groups: Array, values: Array, count: int, start: float) -> Array:
    """Return the greatest of `start` and the values in each of `count` groups."""
    return _reduce_groups(np.maximum, groups, values, count, start)


def _reduce_groups(operation: np.ufunc, groups: Array, values: Array, count: int, start: float) -> Array:
    wide = np.int32 if values.dtype.itemsize < 4 else values.dtype  # CuPy's `at` takes no narrow types
    results = filled(count, start, wide, values)
    operation.at(results, groups, values.astype(results.dtype, copy=False))
    return results.astype(values.dtype, copy=False)


def best_in_group(groups: Array, *costs: Array) -> Array:
    """Return where each group's cheapest member is, by each cost in turn and then by position, in order of group."""
    members = np.arange(len(groups), like=groups)
    if len(groups) < 2:
        return members
    if groups.min() < 0 or groups.max() > 4 * len(groups):
        groups = np.unique(groups, return_inverse=True)[1]
    count = int(groups.max()) + 1
    for cost in costs:
        cost = cost[members]
        highest = np.inf if cost.dtype.kind == "f" else 1 if cost.dtype == bool else np.iinfo(cost.dtype).max
        cheapest = np.flatnonzero(~(cost > group_minimums(groups, cost, count, highest)[groups]))
        members, groups = members[cheapest], groups[cheapest]
    nobody = np.iinfo(np.int64).max
    firsts = group_minimums(groups, members, count, nobody)
    best: Array = firsts[firsts < nobody]
    return best


def count_values(values: Array, size: int) -> Array:
    """Count how often each number occurs. It goes in pieces, because `bincount` copies its input to int64."""
    counts: Array = np.zeros(size, np.int64, like=values)
    step = max(size, 1 << 18)
    for start in range(0, len(values), step):
        counts += np.bincount(values[start : start + step], minlength=size)
    return counts


def to_numpy(column: Any) -> Array:
    """Return an Arrow column with no nulls as an array. Booleans are copied, as they cannot be viewed in place."""
    array: Array = column.to_numpy(zero_copy_only=False)
    return array


def take_or(values: Array, positions: Array, missing: Any) -> Array:
    """Return `values[positions]`, with `missing` where a position is -1."""
    if not len(values):
        return filled(positions.size, missing, values.dtype, values).reshape(positions.shape)
    return np.where(positions < 0, values.dtype.type(missing), values[positions])


def extended(array: Array, used: int, more: Array) -> Array:
    """Return the array with `more` after its first `used` items. It grows by doubling, so may have room to spare."""
    if used + len(more) > len(array):
        array, old = np.empty(max(used + len(more), 2 * used), array.dtype, like=array), array
        array[:used] = old[:used]
    array[used : used + len(more)] = more
    return array
