"""Hashing strings, and finding them among many."""

from typing import Any

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import extended
from gpumatch.compute.device import CPU
from gpumatch.compute.text import Text
from gpumatch_kernels.hashing import hash_spans
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.table import FREE, fill_table, find_spans
from gpumatch_kernels.text import common_prefixes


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

    def __init__(self, keys: Any = ()) -> None:
        self._count = 0
        self._offsets, self._data = np.zeros(1, np.int64), np.empty(0, np.uint8)
        self._table = np.full(2, FREE, np.int64)
        if len(keys):
            self._append(Text.of(keys))

    def __len__(self) -> int:
        return self._count

    def keys(self) -> pa.Array:
        return Text(self._offsets[: self._count + 1], self._data).to_arrow()

    def add(self, strings: pa.Array) -> Array:
        """Like `find`, but strings that are not there yet become keys."""
        found = self.find(strings)
        is_new = found < 0
        if is_new.any():
            new = strings.filter(is_new).fill_null("").dictionary_encode()
            found[is_new] = self._count + new.indices.to_numpy()
            self._append(Text.of(new.dictionary))
        return found

    def find(self, strings: Any) -> Array:
        """The position of the first key equal to each string, or -1. Null is taken for the empty string."""
        text = Text.of(strings)
        return self.find_spans(text.data, text.offsets[:-1], text.offsets[1:])

    def find_spans(self, data: Array, starts: Array, stops: Array) -> Array:
        found = np.empty(len(starts), np.int64)
        CPU.launch(find_spans, len(found), data, starts, stops, self._offsets, self._data, self._table, found)
        return found

    def _append(self, keys: Text) -> None:
        first, used = self._count, self._offsets[self._count]
        self._count += len(keys)
        self._offsets = extended(self._offsets, first + 1, keys.offsets[1:] + used)
        self._data = extended(self._data, used, keys.data)
        if 2 * self._count > len(self._table):
            first, self._table = 0, np.full(2 << self._count.bit_length(), FREE, np.int64)
        new = self._count - first
        CPU.launch(fill_table, new, self._offsets, self._data, first, self._table, grain=new)


def hash_bytes(data: Array, starts: Array, stops: Array, seed: int = 0) -> Array:
    hashes = np.empty(len(starts), np.int64)
    CPU.launch(hash_spans, len(hashes), data, starts, stops, seed, hashes, grain=1 << 14)
    return hashes
