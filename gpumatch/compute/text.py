"""Columns of strings as the buffers that kernels read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import lengths_of, offsets_of, take_or
from gpumatch.compute.device import CPU, Device
from gpumatch_kernels.binding import Kernel
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.text import TextBuffers, copy_spans, find_first_bytes, mark_characters, translate

STRING = pa.large_string()
"""The one string type inside gpumatch."""
ASCII, STARTS_FOUR_BYTES = 0x80, 0xF0
CODE_POINTS = 0x110000
_EMPTY = pa.scalar("", STRING)


def as_strings(column: Any) -> pa.Array:
    """Return an Arrow column as one array of STRING."""
    if column.type != STRING:
        column = column.cast(STRING)
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


@dataclass(frozen=True)
class Text:
    """UTF-8 bytes and int64 offsets on a device. The offsets run from 0 to the size of the data. There are no nulls."""

    offsets: Array
    data: Array
    device: Device = CPU

    @staticmethod
    def of(strings: Any, device: Device = CPU) -> "Text":
        """Return an Arrow column, or other text, as text on a device. A null becomes the empty string."""
        if isinstance(strings, Text):
            return strings.to(device)
        strings = as_strings(strings)
        if strings.null_count:
            strings = pc.coalesce(strings, _EMPTY)
        if not len(strings):
            return Text(device.xp.zeros(1, np.int64), device.xp.empty(0, np.uint8), device)
        _, offsets, data = strings.buffers()
        offsets = np.frombuffer(offsets, np.int64, len(strings) + 1, 8 * strings.offset)
        data = np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]]
        return Text(device.xp.asarray(offsets - offsets[0] if offsets[0] else offsets), device.xp.asarray(data), device)

    @staticmethod
    def with_sizes(sizes: Array, device: Device) -> "Text":
        """Return strings of these sizes in bytes, for a kernel to fill."""
        offsets = offsets_of(sizes)
        return Text(offsets, device.xp.empty(int(offsets[-1]), np.uint8), device)

    @staticmethod
    def written_by(kernel: Kernel, count: int, device: Device, *arguments: Any, grain: int = 2048) -> "Text":
        """Return the strings that a kernel writes into its last argument, which is a `TextBuffers`.

        The kernel first runs with no room there, and then only puts each string's size in the offset after it.
        """
        sizes = device.xp.zeros(count + 1, np.int64)
        device.launch(kernel, count, *arguments, TextBuffers(sizes, device.xp.empty(0, np.uint8)), grain=grain)
        offsets = sizes.cumsum()
        written = Text(offsets, device.xp.empty(int(offsets[-1]), np.uint8), device)
        if len(written.data):
            device.launch(kernel, count, *arguments, written.buffers, grain=grain)
        return written

    @staticmethod
    def concatenate(texts: Sequence["Text"]) -> "Text":
        """Return the strings of several texts, one text after another."""
        sizes, data = [text.sizes() for text in texts], [text.data for text in texts]
        return Text(offsets_of(np.concatenate(sizes)), np.concatenate(data), texts[0].device)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def buffers(self) -> TextBuffers:
        """The text as a kernel's argument."""
        return TextBuffers(self.offsets, self.data)

    def to(self, device: Device) -> "Text":
        """Return the text on a device. It is copied only if it is on another."""
        if device is self.device:
            return self
        offsets, data = device.take_from(self.device, self.buffers)
        return Text(offsets, data, device)

    def to_arrow(self) -> pa.Array:
        buffers = (pa.py_buffer(self.device.to_host(part)) for part in (self.offsets, self.data))
        return pa.Array.from_buffers(STRING, len(self), [None, *buffers])

    def spans(self, starts: Array, stops: Array) -> "Text":
        """Return a string for each span of the bytes."""
        copies = Text.with_sizes(stops - starts, self.device)
        self.device.launch(copy_spans, len(copies), self.data, starts, copies.buffers, grain=1 << 14)
        return copies

    def take(self, rows: Array) -> "Text":
        """Return the strings at some positions. Position -1 gives the empty string."""
        starts = self.offsets[rows]
        return self.spans(starts, np.where(rows < 0, starts, self.offsets[rows + 1]))

    def where(self, is_kept: Array, others: "Text") -> "Text":
        """Return each marked string, and in place of each other one the string of `others` in that row."""
        rows = self.device.xp.arange(len(self))
        return Text.concatenate([self, others]).take(np.where(is_kept, rows, rows + len(self)))

    def sizes(self) -> Array:
        """Return each string's size in bytes."""
        return lengths_of(self.offsets)

    def lengths(self) -> Array:
        """Return each string's length in characters."""
        if self.is_ascii():
            return self.sizes()
        xp = self.device.xp
        continuations = xp.flatnonzero(self.data.view(np.int8) < -0x40)
        return lengths_of(self.offsets - xp.searchsorted(continuations, self.offsets))

    def first_bytes(self, class_of: Array) -> Array:
        """Return, for each string and each class of byte, where it first occurs, or -1."""
        classes = int(class_of.max()) + 1
        positions: Array = self.device.xp.empty(len(self) * classes, np.int32)
        table = self.device.xp.asarray(class_of)
        self.device.launch(find_first_bytes, len(self), self.offsets, self.data, table, classes, positions)
        return positions.reshape(len(self), classes)

    def is_ascii(self) -> bool:
        return not len(self.data) or bool(self.data.max() < ASCII)

    def translate(self, respell: Callable[[str], str]) -> "Text":
        """Respell each character. Runs of spaces become one, and those at the ends go."""
        table = _ascii_spellings(respell) if self.is_ascii() else _spellings(respell, self.code_points())
        return Text.written_by(translate, len(self), self.device, *self.buffers, *map(self.device.xp.asarray, table))

    def code_points(self) -> list[int]:
        """Return the code points of ASCII, and the others that occur, in order."""
        present = self.device.xp.zeros(CODE_POINTS if self.data.max() >= STARTS_FOUR_BYTES else 1 << 16, bool)
        present[:ASCII] = True
        self.device.launch(mark_characters, len(self), self.offsets, self.data, present)
        codes: list[int] = present.nonzero()[0].tolist()
        return codes


def _spellings(respell: Callable[[str], str], codes: Sequence[int]) -> tuple[Array, Array, Array]:
    """Return the spellings of some code points, as the kernel `translate` takes them."""
    spellings = list(map(_spelling_by(respell), codes))
    data, sizes = np.frombuffer(b"".join(spellings), np.uint8), np.array(list(map(len, spellings)))
    offsets, spelling_of = offsets_of(sizes), np.zeros(codes[-1] + 1, np.int32)
    spelling_of[codes] = np.where(
        sizes == 1, take_or(data, np.where(sizes, offsets[:-1], -1), 0), ~np.arange(len(sizes))
    )
    return spelling_of, offsets, data


@cache
def _spelling_by(respell: Callable[[str], str]) -> Callable[[int], bytes]:
    return cache(lambda code: respell(chr(code)).encode())


@cache
def _ascii_spellings(respell: Callable[[str], str]) -> tuple[Array, Array, Array]:
    return _spellings(respell, range(ASCII))
