"""What each target supplies in its own way. These definitions give the meaning; `binding` swaps them out."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

LONGEST_NAME = 4000
"""The most characters in a name, which every kernel must be safe on. Legal names run to about 500."""

LANES = 1
"""How many rows one thread compares at once."""

BUCKETS = 256
"""How many weights a row's sketch holds. A power of two."""

TILE_BYTES = BUCKETS * LANES


def local_array(size: int, dtype: type[np.generic]) -> Array:
    """Return uninitialized memory that belongs to this thread. `size` is a constant."""
    return np.empty(size, dtype)


def atomic_add(array: Array, position: int, value: int) -> int:
    """Add to an int32 or int64 element, and return what it held."""
    held: int = array[position]
    array[position] = held + value
    return held


def atomic_max(array: Array, position: int, value: int) -> int:
    """Raise an int32 or int64 element to `value`, and return what it held."""
    held: int = array[position]
    array[position] = max(held, value)
    return held


def atomic_min(array: Array, position: int, value: int) -> int:
    """Lower an int32 or int64 element to `value`, and return what it held."""
    held: int = array[position]
    array[position] = min(held, value)
    return held


def compare_and_swap(array: Array, position: int, expected: int, value: int) -> int:
    """Set an int64 element to `value` if it holds `expected`, and return what it held."""
    held: int = array[position]
    if held == expected:
        array[position] = value
    return held


def count_bits(mask: Any) -> int:
    """Return how many of 64 bits are set."""
    return (int(mask) % 2**64).bit_count()


def prefetch(array: Array, position: int) -> None:
    """Hint that an element will be read soon. It may lie outside the array."""


def lowest_bit(mask: int) -> int:
    """Return the position of the lowest set bit."""
    return (int(mask) & -int(mask)).bit_length() - 1
