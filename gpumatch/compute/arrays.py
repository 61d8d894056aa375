"""Small operations on arrays that NumPy lacks.

CuPy's arrays answer to NumPy's functions, and `like=` makes a new array where another one is. So these run on either
device, unless they say otherwise.
"""

from typing import Any

import numpy as np

from gpumatch_kernels.primitives import Array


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


def best_in_group(groups: Array, *costs: Array) -> Array:
    """Return where each group's cheapest member is, by each cost in turn and then by position. Host only."""
    order = np.lexsort((*reversed(costs), groups))
    best: Array = order[starts_run(groups[order])]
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
        return np.full(positions.shape, missing, values.dtype, like=values)
    return np.where(positions < 0, values.dtype.type(missing), values[positions])


def extended(array: Array, used: int, more: Array) -> Array:
    """Return the array with `more` after its first `used` items. It grows by doubling, so there may be room to spare."""
    if used + len(more) > len(array):
        array, old = np.empty(max(used + len(more), 2 * used), array.dtype, like=array), array
        array[:used] = old[:used]
    array[used : used + len(more)] = more
    return array
