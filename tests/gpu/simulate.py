"""Run the CUDA kernels in numba's simulator against the CPU's. It needs a process of its own."""

from unittest.mock import patch

import numpy as np
import pyarrow as pa

from gpumatch.cluster.parity import SAMPLE, sample_results
from gpumatch.compute.device import CPU, Gpu
from gpumatch.compute.text import Text
from gpumatch.search import brute_force
from gpumatch.search.tfidf import Ngrams


class Simulated(Gpu):
    xp = np
    ITEMS_PER_LAUNCH = 200

    def has(self, library):
        return False

    def to_host(self, array):
        return array

    def tile_bytes(self):
        return 1 << 20


def exercise(device):
    """Launches every kernel that runs on a GPU."""
    names = SAMPLE[:12]
    ngrams = Ngrams.of(Text.of(pa.array(names), device))
    vectors = ngrams.weigh(ngrams.vocabulary())
    every_row = np.tile(np.arange(len(names)), (len(names), 1))
    with patch.object(brute_force, "nearest", return_value=(None, every_row)):
        slots, _ = brute_force.fill_slots(vectors, vectors, 2, np.float32(0.1))
    return sample_results(device, names) | {"scoring candidates": slots.tolist()}


if __name__ == "__main__":
    expected = exercise(CPU)
    assert len(expected["a self-join's search"]) > 10
    assert exercise(Simulated()) == expected
