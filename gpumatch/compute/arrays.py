"""Small array idioms that NumPy lacks."""

from typing import Any

import numpy as np

from gpumatch_kernels.primitives import Array


def offsets_of(lengths: Array, xp: Any = np) -> Array:
    """Where each of some runs starts, and where the last ends."""
    offsets: Array = xp.zeros(len(lengths) + 1, np.int64)
    xp.asarray(lengths).cumsum(out=offsets[1:])
    return offsets


def lengths_of(offsets: Array) -> Array:
    lengths: Array = offsets[1:] - offsets[:-1]
    return lengths


def spread(lengths: Array) -> tuple[Array, Array]:
    """For each item of some runs: which run it is in, and its place there."""
    run = np.arange(len(lengths)).repeat(lengths)
    return run, np.arange(len(run)) - offsets_of(lengths)[run]


def starts_run(*columns: Array) -> Array:
    """Marks each row that differs from the one before it."""
    starts = np.zeros(len(columns[0]), bool)
    starts[:1] = True
    for column in columns:
        starts[1:] |= column[1:] != column[:-1]
    return starts


def place_in_run(values: Array) -> Array:
    """How many equal values come straight before each."""
    positions = np.arange(len(values))
    places: Array = positions - np.maximum.accumulate(np.where(starts_run(values), positions, 0))
    return places


def stable_order(numbers: Array) -> Array:
    """Of numbers from 0 to 2^32. NumPy's stable sort is quick for small types only, and its vectorized one for all."""
    if (highest := numbers.max(initial=0)) < 1 << 16:
        return numbers.astype(np.min_scalar_type(highest)).argsort(kind="stable")
    order: Array = np.sort(numbers.astype(np.uint64) << np.uint64(32) | np.arange(len(numbers), dtype=np.uint64))
    return order.astype(np.uint32).astype(np.int64)


def best_in_group(groups: Array, *costs: Array) -> Array:
    """The position of each group's cheapest member, by the first cost, then the next, then position."""
    order = np.lexsort((*reversed(costs), groups))
    best: Array = order[starts_run(groups[order])]
    return best


def count_values(values: Array, size: int, xp: Any = np) -> Array:
    """`bincount`, in pieces, because it copies what it is given to int64."""
    counts: Array = xp.zeros(size, np.int64)
    step = max(size, 1 << 18)
    for start in range(0, len(values), step):
        counts += xp.bincount(values[start : start + step], minlength=size)
    return counts


def to_numpy(column: Any) -> Array:
    """An Arrow array or chunked array with no nulls. Booleans too, which cannot be viewed in place."""
    array: Array = column.to_numpy(zero_copy_only=False)
    return array


def take_or(values: Array, positions: Array, missing: Any) -> Array:
    """`values[positions]`, with `missing` where a position is -1."""
    if not len(values):
        return np.full(positions.shape, missing, values.dtype)
    return np.where(positions < 0, np.array(missing, values.dtype), values[positions])


def extended(array: Array, used: int, more: Array) -> Array:
    """The array with `more` after its first `used` items. It grows by doubling, so there may be room to spare."""
    if used + len(more) > len(array):
        array, old = np.empty(max(used + len(more), 2 * used), array.dtype), array
        array[:used] = old[:used]
    array[used : used + len(more)] = more
    return array
