"""64-bit digests of cells and rows, of any Arrow type. A null or empty cell has the digest 0."""

import zlib
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import offsets_of, spread, to_numpy
from gpumatch.compute.device import CPU
from gpumatch.compute.folding import compact
from gpumatch.compute.text import ASCII, Text
from gpumatch.files.columns import key
from gpumatch.places.tables import is_list, whole
from gpumatch_kernels.places.merging import add_numbers, add_spans, digest_letters
from gpumatch_kernels.primitives import Array

ONE_THREAD = 1 << 30
SALT = 0x1E3779B97F4A7C15
_COMPACT_BYTES = np.array([ord(compact(chr(byte)) or "\0") if byte < ASCII else byte for byte in range(256)], np.uint8)


def cell_digests(column: Any) -> Array:
    totals = np.zeros(len(column), np.uint64)
    _add(whole(column), SALT, totals)
    return totals


def folded_digests(strings: Any) -> Array:
    """Return a digest of each string that ignores case, accents, spaces and punctuation."""
    text = Text.of(strings)
    text, digests = text if text.is_ascii() else text.translate(compact), np.empty(len(text), np.uint64)
    CPU.launch(digest_letters, len(text), text.buffers, _COMPACT_BYTES, digests, grain=ONE_THREAD)
    return digests


def row_digests(rows: pa.Table, columns: Iterable[str]) -> Array:
    """Return a digest of each row. The order of the columns does not count, and neither does an empty cell."""
    totals = np.zeros(len(rows), np.uint64)
    for name in columns:
        _add(whole(rows[name]), _salt_of(name), totals)
    return totals


@cache
def _salt_of(name: str) -> int:
    return (zlib.crc32(key(name).encode()) + 1) * SALT % (1 << 63)


def _add(cells: pa.Array, salt: int, totals: Array) -> None:
    kind, size = cells.type, len(cells)
    if cells.null_count == size:
        return
    if kind in (pa.string(), pa.binary(), pa.large_string(), pa.large_binary()):
        _, offsets, data = cells.buffers()
        width = np.dtype(np.int32 if kind in (pa.string(), pa.binary()) else np.int64)
        bounds = np.frombuffer(offsets, width, size + 1, width.itemsize * cells.offset)
        CPU.launch(add_spans, size, bounds, np.frombuffer(data or b"", np.uint8), salt, totals, grain=ONE_THREAD)
    elif pa.types.is_boolean(kind):
        _add(cells.cast(pa.int8()), salt, totals)
    elif pa.types.is_primitive(kind) and kind.byte_width <= 8:
        numbers = np.frombuffer(cells.buffers()[1], f"u{kind.byte_width}", size, kind.byte_width * cells.offset)
        valid = cells.buffers()[0] or b"\xff" * ((cells.offset + size) // 8 + 1)
        bits = np.frombuffer(valid, np.uint8)
        CPU.launch(add_numbers, size, numbers, bits, cells.offset, salt, totals, grain=ONE_THREAD)
    elif pa.types.is_struct(kind):
        for field, child in zip(kind, cells.flatten(), strict=True):
            _add(child, (3 * salt + _salt_of(field.name)) % (1 << 63), totals)
    elif pa.types.is_map(kind):
        _add(cells.cast(pa.list_(pa.struct([kind.key_field, kind.item_field]))), salt, totals)
    elif is_list(kind):
        _add_lists(cells, salt, totals)
    elif isinstance(kind, pa.BaseExtensionType):
        _add(cells.storage, salt, totals)
    else:
        _add(cells.cast(pa.string() if pa.types.is_decimal(kind) else pa.binary()), salt, totals)


def _add_lists(lists: pa.Array, salt: int, totals: Array) -> None:
    lengths = to_numpy(pc.list_value_length(lists).fill_null(0))
    items = np.zeros(lengths.sum(), np.uint64)
    _add(lists.flatten(), salt, items)
    running = np.zeros(len(items) + 1, np.uint64)
    np.cumsum(items * (2 * spread(lengths)[1] + 1).astype(np.uint64), out=running[1:])
    totals += np.diff(running[offsets_of(lengths)])
