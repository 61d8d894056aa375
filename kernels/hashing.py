"""Hashes of byte spans. Merchant ids are made of these hashes: never change them."""

import numpy as np

from gpumatch_kernels.primitives import Array


def hash_span(data: Array, start: int, stop: int, seed: int) -> np.uint64:
    """Return the span's FNV-1a hash, finished with SplitMix64's mixer."""
    state = np.uint64(0xCBF29CE484222325) + np.uint64(seed)
    for at in range(start, stop):
        state = (state ^ np.uint64(data[np.uint64(at)])) * np.uint64(0x100000001B3)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


def hash_spans(first: int, last: int, data: Array, starts: Array, stops: Array, seed: int, hashes: Array) -> None:
    """Kernel: write a 63-bit hash of each span."""
    for span in range(first, last):
        hashes[span] = hash_span(data, starts[span], stops[span], seed) >> np.uint64(1)
