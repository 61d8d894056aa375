"""Small operations on Arrow columns and tables. Each Arrow call has a fixed cost, so they make as few as they can."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.text import STRING, Text
from gpumatch_kernels.primitives import Array

EMPTY, NULL = pa.scalar("", STRING), pa.scalar(None, STRING)
FALSE = pa.scalar(False)


def edited(strings: pa.Array, where: Array, edit: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Return the strings, with `edit` applied to those that are marked."""
    if not where.any():
        return strings
    mask = pa.array(where)
    return pc.replace_with_mask(strings, mask, edit(strings.filter(mask)))


def equal(left: Any, right: Any) -> Array:
    """Mark the rows in which two columns are equal. A null equals nothing."""
    return to_numpy(pc.coalesce(pc.equal(left, right), FALSE))


def matches(strings: Any, pattern: str) -> Array:
    """Mark the strings that hold a match of a pattern."""
    return to_numpy(pc.match_substring_regex(strings, pattern))


def null_if_empty(strings: Any) -> pa.Array:
    """Return `Text` or an Arrow column as strings on the host, with a null in place of each empty one."""
    text = Text.of(strings)
    is_valid = np.packbits(text.sizes() > 0, bitorder="little")
    return pa.Array.from_buffers(STRING, len(text), [pa.py_buffer(part) for part in (is_valid, *text.buffers)])


def take_or_null(values: Any, positions: Array) -> Any:
    """Return an Arrow column's or table's rows, with nulls where a position is -1."""
    return values.take(pa.array(positions, mask=positions < 0))


def distinct(values: pa.Array) -> tuple[Array, Array]:
    """Return a row that holds each distinct value, and which of those each row equals."""
    encoded = values.dictionary_encode()
    rows, numbers = np.empty(len(encoded.dictionary), np.int64), to_numpy(encoded.indices)
    rows[numbers] = np.arange(len(numbers))
    return rows, numbers


def columns_of(table: pa.Table) -> dict[str, pa.ChunkedArray]:
    return dict(zip(table.column_names, table.columns, strict=True))


def with_columns(table: pa.Table, **columns: Any) -> pa.Table:
    """Return a table in which each given column replaces the one of its name, or else comes last."""
    return pa.table(columns_of(table) | columns)
