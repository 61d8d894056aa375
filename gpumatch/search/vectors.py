"""Sparse unit rows, in the form that the search kernels read."""

from dataclasses import dataclass, replace

import numpy as np

from gpumatch.compute.arrays import offsets_of, spread, stable_order
from gpumatch.compute.device import Device
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.search.best import BestBuffers, floor_of
from gpumatch_kernels.search.entries import RowBuffers

COMMON_SHARE = 1 / 8
"""Features in more than this share of rows meet most pairs many times over, so one posting list serves them all."""


@dataclass(frozen=True, eq=False)
class Vectors:
    """See `gpumatch_kernels.search.entries` for the layout."""

    device: Device
    offsets: Array
    entries: Array
    first_common_feature: int

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def buffers(self) -> RowBuffers:
        return RowBuffers(self.offsets, self.entries)

    @property
    def size(self) -> int:
        """How many entries the rows have."""
        return int(self.offsets[-1] - self.offsets[0])

    def slice(self, start: int, stop: int) -> "Vectors":
        """Return a run of the rows, which shares their memory."""
        return self if start == 0 and stop >= len(self) else replace(self, offsets=self.offsets[start : stop + 1])

    def take(self, rows: Array) -> "Vectors":
        """Return the rows at some positions, which are on the device."""
        starts = self.offsets[rows]
        lengths = self.offsets[rows + 1] - starts
        row, place = spread(lengths)
        return replace(self, offsets=offsets_of(lengths), entries=self.entries[starts[row] + place])

    def empty_slots(self, k: int, least: np.float32) -> BestBuffers:
        """Return room for each row's `k` best matches."""
        xp = self.device.xp
        return BestBuffers(xp.zeros(len(self) * k, np.int64), k, least, xp.full(len(self), floor_of(least), np.uint16))


def number_rarest_first(frequencies: Array, rows: int) -> tuple[Array, int]:
    """Return a feature number for each frequency, and the first number that is common."""
    order = stable_order(frequencies)
    features = np.empty(len(order), np.int32, like=order)
    features[order] = np.arange(len(order), dtype=np.int32, like=order)
    return features, int(np.count_nonzero(frequencies < rows * COMMON_SHARE))
