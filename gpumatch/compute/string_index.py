"""Hashing strings, and finding them among many. `Text` is worked on where it lies, and Arrow's strings on the CPU."""

from typing import Any

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import extended
from gpumatch.compute.device import CPU, Device
from gpumatch.compute.text import Text
from gpumatch_kernels.hashing import hash_spans
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.table import FREE, IndexBuffers, fill_table, find_spans
from gpumatch_kernels.text import common_prefixes


def hash_strings(strings: Any, seed: int = 0) -> Array:
    """Return a 63-bit hash of each string, which is the same on every machine."""
    text = strings if isinstance(strings, Text) else Text.of(strings)
    return hash_bytes(text.data, text.offsets[:-1], text.offsets[1:], seed, text.device)


def hash_bytes(data: Array, starts: Array, stops: Array, seed: int = 0, device: Device = CPU) -> Array:
    """Return the hash that `hash_strings` would give each span of some bytes."""
    hashes: Array = device.xp.empty(len(starts), np.int64)
    device.launch(hash_spans, len(hashes), data, starts, stops, seed, hashes, grain=1 << 14)
    return hashes


def shared_prefixes(text: Text, left: Array, right: Array) -> Array:
    """Return how many bytes each pair of rows starts with in common."""
    lengths: Array = text.device.xp.empty(len(left), np.int64)
    text.device.launch(common_prefixes, len(left), text.offsets, text.data, left, right, lengths)
    return lengths


def distinct_strings(text: Text) -> tuple[Array, Array]:
    """Return the first row of each distinct string, in order, and which of those each row equals."""
    first_copies = StringIndex(text).find(text)
    is_first = first_copies == text.device.xp.arange(len(text))
    return np.flatnonzero(is_first), (is_first.cumsum() - 1)[first_copies]


class StringIndex:
    """A hash table of strings. It is built once and asked often, where Arrow's `index_in` builds one per call."""

    def __init__(self, keys: Any = ()) -> None:
        self.device = keys.device if isinstance(keys, Text) else CPU
        xp = self.device.xp
        self._count = 0
        self.buffers = IndexBuffers(xp.zeros(1, np.int64), xp.empty(0, np.uint8), xp.full(2, FREE, np.int64))
        """The index as a kernel's argument, for `find_key`."""
        if len(keys):
            self._append(Text.of(keys, self.device))

    def __len__(self) -> int:
        return self._count

    def text(self) -> Text:
        """Return the keys, in the order of their positions."""
        offsets = self.buffers.offsets[: self._count + 1]
        return Text(offsets, self.buffers.data[: int(offsets[-1])], self.device)

    def keys(self) -> pa.Array:
        return self.text().to_arrow()

    def add(self, strings: Any) -> Array:
        """Return the position of each string. Those that are not there yet become keys."""
        text = Text.of(strings, self.device)
        found = self.find(text)
        missing = np.flatnonzero(found < 0)
        if len(missing):
            new = text.take(missing)
            rows, numbers = distinct_strings(new)
            found[missing] = self._count + numbers
            self._append(new.take(rows))
        return found

    def find(self, strings: Any) -> Array:
        """Return the position of the first key equal to each string, or -1. Null is taken for the empty string."""
        text = Text.of(strings, self.device)
        return self.find_spans(text.data, text.offsets[:-1], text.offsets[1:])

    def find_spans(self, data: Array, starts: Array, stops: Array) -> Array:
        """Return the position of the first key equal to each span of some bytes, or -1."""
        found: Array = self.device.xp.empty(len(starts), np.int64)
        self.device.launch(find_spans, len(found), self.buffers, data, starts, stops, found)
        return found

    def _append(self, keys: Text) -> None:
        offsets, data, table = self.buffers
        first, used = self._count, int(offsets[self._count])
        self._count += len(keys)
        offsets, data = extended(offsets, first + 1, keys.offsets[1:] + used), extended(data, used, keys.data)
        if 2 * self._count > len(table):
            first, table = 0, self.device.xp.full(2 << self._count.bit_length(), FREE, np.int64)
        self.buffers = IndexBuffers(offsets, data, table)
        self.device.launch(fill_table, self._count - first, self.buffers, first, grain=1 << 14)
