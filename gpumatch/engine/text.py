"""Columns of strings as the buffers that kernels read."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from gpumatch.engine.device import CPU, Device
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.text import find_first_bytes, mark_characters, translate

STRING = pa.large_string()
"""The one string type inside the engine."""
ASCII = 0x80
CODE_POINTS = 0x110000


def as_strings(column: Any) -> pa.Array:
    """An Arrow column as one array of STRING."""
    column = column.cast(STRING)
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


@dataclass(frozen=True)
class Text:
    """UTF-8 bytes and int64 offsets on a device. There are no nulls."""

    offsets: Array
    data: Array
    device: Device = CPU

    @staticmethod
    def of(strings: Any, device: Device = CPU) -> "Text":
        strings = as_strings(strings)
        if strings.null_count:
            strings = strings.fill_null("")
        if not len(strings):
            return Text(device.xp.zeros(1, np.int64), device.xp.empty(0, np.uint8), device)
        _, offsets, data = strings.buffers()
        offsets = np.frombuffer(offsets, np.int64, len(strings) + 1, 8 * strings.offset)
        data = np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]]
        return Text(device.xp.asarray(offsets - offsets[0] if offsets[0] else offsets), device.xp.asarray(data), device)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def to_arrow(self) -> pa.Array:
        buffers = (pa.py_buffer(self.device.to_host(part)) for part in (self.offsets, self.data))
        return pa.Array.from_buffers(STRING, len(self), [None, *buffers])

    def spans(self, starts: Array, stops: Array) -> pa.Array:
        """Spans of the bytes, which must be in order and not overlap. On the host only."""
        bounds = np.append(np.column_stack([starts, stops]), len(self.data))
        return Text(bounds, self.data).to_arrow().take(np.arange(0, 2 * len(starts), 2))

    def sizes(self) -> Array:
        """In bytes."""
        sizes: Array = self.device.xp.diff(self.offsets)
        return sizes

    def lengths(self) -> Array:
        """In characters."""
        xp = self.device.xp
        continuations = xp.flatnonzero(self.data.view(np.int8) < -0x40)
        lengths: Array = xp.diff(self.offsets - xp.searchsorted(continuations, self.offsets))
        return lengths

    def first_bytes(self, class_of: Array) -> Array:
        """For each string and each class of byte, where it first occurs, or -1."""
        classes = int(class_of.max()) + 1
        positions: Array = self.device.xp.empty(len(self) * classes, np.int32)
        table = self.device.xp.asarray(class_of)
        self.device.launch(find_first_bytes, len(self), self.offsets, self.data, table, classes, positions)
        return positions.reshape(len(self), classes)

    def translate(self, respell: Callable[[str], str]) -> "Text":
        """Respell each character. Runs of spaces become one, and those at the ends go."""
        device, xp = self.device, self.device.xp
        codes = np.arange(ASCII)
        spellings = _ascii_spellings(respell)
        if len(self.data) and self.data.max() >= ASCII:
            present = xp.zeros(CODE_POINTS, bool)
            device.launch(mark_characters, len(self), self.offsets, self.data, present)
            others = device.to_host(xp.flatnonzero(present))
            codes = np.concatenate([codes, others])
            spellings = pa.concat_arrays([spellings, pa.array([respell(chr(code)) for code in others], STRING)])
        spelling_of = np.zeros(codes[-1] + 1, np.int32)
        spelling_of[codes] = np.arange(len(codes))
        table = Text.of(spellings, device)

        offsets = xp.zeros(len(self) + 1, np.int64)
        arguments = (len(self), self.offsets, self.data, xp.asarray(spelling_of), table.offsets, table.data)
        device.launch(translate, *arguments, offsets, xp.empty(0, np.uint8))
        offsets = xp.cumsum(offsets)
        data = xp.empty(int(offsets[-1]), np.uint8)
        device.launch(translate, *arguments, offsets, data)
        return Text(offsets, data, device)


@cache
def _ascii_spellings(respell: Callable[[str], str]) -> pa.Array:
    return pa.array([respell(chr(code)) for code in range(ASCII)], STRING)
