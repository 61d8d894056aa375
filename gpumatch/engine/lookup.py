"""Hashing strings, and finding them among many."""

from typing import Any

import numpy as np

from gpumatch.engine.device import CPU
from gpumatch.engine.text import Text
from gpumatch_kernels.hashing import FREE, common_prefixes, fill_table, find_spans, hash_spans
from gpumatch_kernels.primitives import Array


def hash_strings(strings: Any, seed: int = 0) -> Array:
    """63-bit hashes that are the same on every machine."""
    text = Text.of(strings)
    return hash_bytes(text.data, text.offsets[:-1], text.offsets[1:], seed)


def shared_prefixes(text: Text, left: Array, right: Array) -> Array:
    """How many bytes each pair of rows starts with in common."""
    lengths = np.empty(len(left), np.int64)
    CPU.launch(common_prefixes, len(left), text.offsets, text.data, left, right, lengths)
    return lengths


class StringIndex:
    """Built once and asked often, where Arrow's `index_in` would build its table on every call."""

    def __init__(self, keys: Any) -> None:
        self._keys = Text.of(keys)
        hashes = hash_strings(keys)
        self._table = np.full(4 << len(hashes).bit_length() >> 1, FREE, np.int64)
        CPU.launch(fill_table, len(hashes), hashes, self._table, grain=len(hashes))

    def find(self, strings: Any) -> Array:
        """The position of the first key equal to each string, or -1. Null is taken for the empty string."""
        text = Text.of(strings)
        return self.find_spans(text.data, text.offsets[:-1], text.offsets[1:])

    def find_spans(self, data: Array, starts: Array, stops: Array) -> Array:
        found = hash_bytes(data, starts, stops)
        CPU.launch(find_spans, len(found), data, starts, stops, self._keys.offsets, self._keys.data, self._table, found)
        return found


def hash_bytes(data: Array, starts: Array, stops: Array, seed: int = 0) -> Array:
    hashes = np.empty(len(starts), np.int64)
    CPU.launch(hash_spans, len(hashes), data, starts, stops, seed, hashes, grain=1 << 14)
    return hashes
