"""What each target supplies in its own way. These definitions give the meaning; `binding` swaps them out."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

LANES = 1
"""How many rows one thread compares at once."""

BUCKETS = 256
"""How many weights a row's sketch holds. A power of two."""

TILE_BYTES = BUCKETS * LANES


def local_array(size: int, dtype: type[np.generic]) -> Array:
    """Uninitialized memory that belongs to this thread. `size` is a constant."""
    return np.empty(size, dtype)


def atomic_max(array: Array, position: int, value: int) -> int:
    """Raise an int64 element to `value`, and return what it held."""
    held: int = array[position]
    array[position] = max(held, value)
    return held


def prefetch(array: Array, position: int) -> None:
    """Hint that an element will be read soon. It may lie outside the array."""


def lowest_bit(mask: int) -> int:
    """The position of the lowest set bit."""
    return (int(mask) & -int(mask)).bit_length() - 1
