"""Comparing pairs of normalized records by their numbers alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.device import CPU
from gpumatch_kernels.binding import Kernel
from gpumatch_kernels.places.pairs import measure_metres, measure_overlaps
from gpumatch_kernels.primitives import Array


def pair_numbers(left: Array, right: Array) -> Array:
    """Return a number for each pair, which is the same for either order."""
    numbers: Array = np.minimum(left, right).astype(np.int64) << 32 | np.maximum(left, right)
    return numbers


def ends_of(pairs: Array) -> Array:
    """Undo `pair_numbers`, and return a row of lower ends and a row of higher ones."""
    return np.array([pairs >> 32, pairs & 0xFFFFFFFF])


class RecordColumns(dict[str, Array]):
    """A table's columns as NumPy arrays, each made when it is first asked for."""

    def __init__(self, table: pa.Table) -> None:
        self.table = table

    def __missing__(self, name: str) -> Array:
        derived = {"point_code": self._point_codes, "locality_code": self._locality_codes}
        self[name] = derived[name]() if name in derived else to_numpy(self.table[name])
        return self[name]

    def _locality_codes(self) -> Array:
        """Return a code for each record's square of about a kilometre or, without coordinates, for its address."""
        rows, columns = (np.nan_to_num(self[axis] * 100).astype(np.int32) for axis in ("lat", "lon"))
        return np.where(np.isnan(self["lat"]), self["site_code"], rows * 36_001 + columns | 1 << 30)

    def _point_codes(self) -> Array:
        bits = self["lat"].view(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + self["lon"].view(np.uint64)
        codes: Array = ((bits ^ bits >> np.uint64(32)).astype(np.int32) | 1 << 30) * ~np.isnan(self["lat"])
        return codes


@dataclass(frozen=True)
class RecordPairs:
    """Pairs of rows of one table."""

    columns: RecordColumns
    left: Array
    right: Array

    @staticmethod
    def between(left: pa.Table, right: pa.Table) -> "RecordPairs":
        """Pair each row of one table with the same row of another."""
        rows = np.arange(len(left))
        return RecordPairs(RecordColumns(pa.concat_tables([left, right])), rows, rows + len(left))

    def both(self, name: str) -> tuple[Array, Array]:
        return self.columns[name].take(self.left), self.columns[name].take(self.right)

    def agreement(self, name: str, missing: int = 0) -> Array:
        """Return 1 where a column is equal, -1 where it differs, and 0 where either record lacks it."""
        left, right = self.both(name)
        agreement: Array = ((left != missing) & (right != missing)) * (2 * (left == right).astype(np.int8) - 1)
        return agreement

    @cached_property
    def metres(self) -> Array:
        """The distance, or NaN without coordinates."""
        return self._measure(measure_metres, "lat", "lon")

    @cached_property
    def overlap(self) -> Array:
        """The share of the shorter name's letter pairs that the other has, beyond what chance would give."""
        return self._measure(measure_overlaps, "signature_low", "signature_high")

    def _measure(self, kernel: Kernel, *names: str) -> Array:
        found, (left, right) = np.empty(len(self.left)), np.array([self.left, self.right], np.int64)
        CPU.launch(kernel, len(found), *(self.columns[name] for name in names), left, right, found, grain=1 << 16)
        return found
