"""The few integers of a record that tell cheaply whether a pair deserves a closer look."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.engine.arrays import to_numpy
from gpumatch.places.matching.normalizer import SIGNATURE_BITS
from gpumatch_kernels.primitives import Array

METRES_PER_DEGREE = 111_195


def is_among(numbers: Any, chosen: Array) -> Array:
    """By hashing, where `np.isin` would sort."""
    return to_numpy(pc.is_in(numbers, pa.array(chosen)))


class Columns(dict[str, Array]):
    """A table's columns as NumPy arrays, each made when it is first asked for."""

    def __init__(self, table: pa.Table) -> None:
        self.table = table

    def __missing__(self, name: str) -> Array:
        self[name] = to_numpy(self.table[name])
        return self[name]


@dataclass(frozen=True)
class Pairs:
    """Pairs of rows of one table."""

    columns: Columns
    left: Array
    right: Array

    def where(self, chosen: Array) -> "Pairs":
        kept = np.flatnonzero(chosen)
        return Pairs(self.columns, self.left[kept], self.right[kept])

    def both(self, name: str) -> tuple[Array, Array]:
        return self.columns[name].take(self.left), self.columns[name].take(self.right)

    def agreement(self, name: str, missing: int = 0) -> Array:
        left, right = self.both(name)
        agreement: Array = ((left != missing) & (right != missing)) * (2 * (left == right).astype(np.int8) - 1)
        return agreement

    @cached_property
    def metres(self) -> Array:
        """NaN without coordinates."""
        (north, other_north), (east, other_east) = self.both("lat"), self.both("lon")
        turn = np.abs(east - other_east)
        across = np.minimum(turn, 360 - turn) * np.cos(np.radians((north + other_north) / 2, dtype=np.float32))
        metres: Array = METRES_PER_DEGREE * np.sqrt(across**2 + (north - other_north) ** 2)
        return metres

    @cached_property
    def overlap(self) -> Array:
        """The share of the shorter name's letter pairs that the other has, beyond what chance would give."""
        (low, other_low), (high, other_high) = self.both("signature_low"), self.both("signature_high")
        count, other_count, shared = (
            (np.bitwise_count(x) + np.bitwise_count(y)).astype(np.float32)
            for x, y in ((low, high), (other_low, other_high), (low & other_low, high & other_high))
        )
        chance = count * other_count / SIGNATURE_BITS
        overlap: Array = (shared - chance) / np.maximum(np.minimum(count, other_count) - chance, 1)
        return overlap
