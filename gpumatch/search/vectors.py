"""Sparse unit rows, in the form that the search kernels read."""

from dataclasses import dataclass, replace

import numpy as np

from gpumatch.compute.arrays import offsets_of, spread, stable_order
from gpumatch.compute.device import Device
from gpumatch_kernels.primitives import Array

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
    def size(self) -> int:
        """In entries."""
        return int(self.offsets[-1] - self.offsets[0])

    def slice(self, start: int, stop: int) -> "Vectors":
        return self if start == 0 and stop >= len(self) else replace(self, offsets=self.offsets[start : stop + 1])

    def take(self, rows: Array) -> "Vectors":
        offsets = self.device.to_host(self.offsets)
        lengths = offsets[rows + 1] - offsets[rows]
        row, place = spread(lengths)
        put = self.device.xp.asarray
        return replace(self, offsets=put(offsets_of(lengths)), entries=self.entries[put(offsets[rows][row] + place)])


def number_rarest_first(frequencies: Array, rows: int) -> tuple[Array, int]:
    """A feature number for each frequency, and the first number that is common."""
    order = stable_order(frequencies)
    features = np.empty(len(order), np.int32)
    features[order] = np.arange(len(order))
    return features, int(np.searchsorted(frequencies[order], rows * COMMON_SHARE))
