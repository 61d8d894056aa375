"""A file of named arrays that is mapped into memory, and checked for damage only where it is read.

It holds its first line, the arrays, a CRC-32 of each block of those, a description in JSON, and a footer with the
sizes of the last two and their own CRC-32.
"""

import json
import mmap
import struct
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import offsets_of
from gpumatch.compute.text import Text
from gpumatch.errors import InputError
from gpumatch_kernels.primitives import Array

BLOCK_BITS = 14
BLOCK = 1 << BLOCK_BITS
FOOTER = struct.Struct("<QQI")
ALIGNMENT = 64


class ArrayWriter:
    """Writes arrays to a stream, each in as many pieces as it comes in."""

    def __init__(self, sink: pa.NativeFile, first_line: bytes) -> None:
        self._sink, self._size = sink, 0
        self._checksums: list[int] = []
        self._arrays: dict[str, tuple[str, int, int]] = {}
        self._write(first_line)

    def add(self, name: str, pieces: Iterable[Array], dtype: type[np.generic]) -> None:
        self._write(bytes(-self._size % ALIGNMENT))
        start, stored = self._size, np.dtype(dtype).newbyteorder("<")
        for piece in pieces:
            self._write(np.ascontiguousarray(piece, stored).view(np.uint8).data)
        self._arrays[name] = stored.str, start, (self._size - start) // stored.itemsize

    def add_text(self, name: str, pieces: Iterable[Text]) -> None:
        """Write strings, or any other runs of bytes, as two arrays."""
        sizes = [np.empty(0, np.int64)]

        def data_of(text: Text) -> Array:
            sizes.append(text.sizes())
            return text.data

        self.add(f"{name}.data", map(data_of, pieces), np.uint8)
        self.add(f"{name}.offsets", [offsets_of(np.concatenate(sizes))], np.int64)

    def finish(self, facts: Mapping[str, Any]) -> None:
        checksums = np.array(self._checksums, "<u4").tobytes()
        description = json.dumps({"arrays": self._arrays, "facts": facts}).encode()
        self._sink.write(checksums + description)
        self._sink.write(FOOTER.pack(len(checksums), len(description), zlib.crc32(checksums + description)))

    def _write(self, data: bytes | memoryview) -> None:
        self._sink.write(data)
        while len(data):
            if not self._size % BLOCK:
                self._checksums.append(0)
            room = BLOCK - self._size % BLOCK
            self._checksums[-1] = zlib.crc32(data[:room], self._checksums[-1])
            self._size, data = self._size + min(room, len(data)), data[room:]


class ArrayFile:
    """Reads what `ArrayWriter` wrote. It goes on reading the same contents after the file has been replaced."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            whole = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        try:
            checksums_size, description_size, self.checksum = FOOTER.unpack(whole[-FOOTER.size :])
            size = len(whole) - FOOTER.size - description_size - checksums_size
            if size < 0 or zlib.crc32(whole[size : -FOOTER.size]) != self.checksum:
                raise ValueError
            self._body, self._checksums = whole[:size], np.frombuffer(whole, "<u4", -(-size // BLOCK), size)
            described = json.loads(bytes(whole[size + checksums_size : -FOOTER.size]))
            self.facts: dict[str, Any] = described["facts"]
            self._starts = {name: start for name, (_, start, _) in described["arrays"].items()}
            self._arrays = {
                name: np.frombuffer(self._body, kind, count, start)
                for name, (kind, start, count) in described["arrays"].items()
            }
        except (struct.error, ValueError, KeyError, TypeError):
            raise self.damage() from None
        self._is_checked = np.zeros(len(self._checksums), bool)

    def damage(self) -> InputError:
        return InputError(f"{self.path} is damaged; make it again from its register")

    def unchecked(self, name: str) -> Array:
        """Return a whole array, of which the caller must `check` what it relies on."""
        return self._arrays[name]

    def check(self, name: str, starts: Array, stops: Array) -> None:
        """Refuse the file if some spans of an array are damaged. They must lie within it."""
        width, base = self._arrays[name].itemsize, self._starts[name]
        first, last = (starts * width + base) >> BLOCK_BITS, (stops * width + (base - 1)) >> BLOCK_BITS
        is_known = self._is_checked[first] & self._is_checked[last] & (last - first < 2)
        if not is_known.all():
            for span in np.unique(first[~is_known] << 32 | last[~is_known]).tolist():
                self._check_blocks(span >> 32, (span & 0xFFFFFFFF) + 1)

    def take(self, name: str, positions: Array) -> Array:
        """Return some items of an array, or refuse the file if they are damaged."""
        array = self._arrays[name]
        try:
            taken: Array = array[positions]
        except IndexError:
            raise self.damage() from None
        if not self._is_checked[(positions * array.itemsize + self._starts[name]) >> BLOCK_BITS].all():
            self.check(name, positions, positions + 1)
        return taken

    def take_text(self, name: str, rows: Array) -> Text:
        bounds, data = self.take(f"{name}.offsets", np.concatenate([rows, rows + 1])), self._arrays[f"{name}.data"]
        starts, stops = bounds[: len(rows)], bounds[len(rows) :]
        if not ((starts >= 0) & (starts <= stops) & (stops <= len(data))).all():
            raise self.damage()
        self.check(f"{name}.data", starts, stops)
        return Text(bounds, data).spans(starts, stops)

    def _check_blocks(self, start: int, stop: int) -> None:
        for block in range(start, stop):
            if not self._is_checked[block]:
                if zlib.crc32(self._body[block * BLOCK : (block + 1) * BLOCK]) != self._checksums[block]:
                    raise self.damage()
                self._is_checked[block] = True
