"""LANES uint16 values in registers, for kernels that run only on the CPU. These definitions give the meaning."""

import numpy as np

from gpumatch_kernels.primitives import LANES, Array


def load(array: Array, start: int) -> Array:
    return array[start : start + LANES].copy()


def store(array: Array, start: int, lanes: Array) -> None:
    array[start : start + LANES] = lanes


def in_every_lane(value: int) -> Array:
    return np.full(LANES, value, np.uint16)


def plus(left: Array, right: Array) -> Array:
    return np.asarray(left + right)


def greater(left: Array, right: Array) -> Array:
    return np.asarray(np.maximum(left, right))


def times(left: Array, right: Array) -> Array:
    """Return the top half of each product, and 1 more unless `left` is 0, so that it is never too little."""
    return np.asarray((left.astype(np.uint32) * right >> 16) + (left != 0), np.uint16)


def reaching(left: Array, right: Array) -> int:
    """Return a bit for each lane in which `left` is at least `right`."""
    return sum(1 << int(lane) for lane in np.flatnonzero(left >= right))
