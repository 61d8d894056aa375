"""Small operations on Arrow tables, and one schema for sources that disagree about a column's type."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import offsets_of, to_numpy
from gpumatch.compute.text import Text
from gpumatch.errors import InputError
from gpumatch.files.columns import common_type, unify
from gpumatch_kernels.primitives import Array


def as_table(given: Any) -> pa.Table:
    """Convert an Arrow, pandas or Polars table, a dict of columns or a list of rows."""
    try:
        if isinstance(given, list):
            return pa.Table.from_struct_array(pa.array(given)) if given else pa.table({})
        if hasattr(given, "reset_index"):  # or pandas' index would become a column
            given = given.reset_index(drop=True)
        return pa.table(given.to_arrow() if hasattr(given, "to_arrow") else given)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise InputError(f"Expected a table: {error}") from None


def whole(column: Any) -> pa.Array:
    """Return a column as one array, copied only if it is in several chunks."""
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def among(numbers: Any, *wanted: Any) -> Array:
    """Mark the numbers that are in any of the wanted columns. It is quick when those are short."""
    if not len(numbers) or not any(map(len, wanted)):
        return np.zeros(len(numbers), bool)
    known = pa.array(np.concatenate([np.asarray(part) for part in wanted if len(part)]))
    return to_numpy(pc.is_in(numbers, known))


def occur_in(numbers: Any, column: pa.ChunkedArray) -> Array:
    """Mark the numbers that a column has. It is quick when the numbers are few and the column is long."""
    return among(numbers, column.filter(among(column, numbers)))


def rows_among(table: pa.Table, column: str, *wanted: Any) -> pa.Table:
    return table.filter(among(table[column], *wanted))


def rows_not_among(table: pa.Table, column: str, *unwanted: Any) -> pa.Table:
    is_unwanted = among(table[column], *unwanted)
    return table.filter(~is_unwanted) if is_unwanted.any() else table


def positions_in(numbers: Any, known: Any) -> Array:
    """Return where each number is among the known, or -1."""
    if not len(numbers) or not len(known):
        return np.full(len(numbers), -1)
    return to_numpy(pc.index_in(numbers, pa.array(known) if isinstance(known, np.ndarray) else known).fill_null(-1))


def as_keys(numbers: Array) -> Text:
    """Return int64 numbers as strings of eight bytes, for a StringIndex."""
    return Text(np.arange(len(numbers) + 1) * 8, np.ascontiguousarray(numbers).view(np.uint8))


def lists_of(lengths: Array, items: pa.Array) -> pa.Array:
    """Return lists of the items with these lengths, and null for a list of none."""
    return pa.ListArray.from_arrays(offsets_of(lengths).astype(np.int32), items, mask=pa.array(lengths == 0))


def as_text(rows: pa.Table, name: str) -> pa.Array:
    """Return a column for people to read: null where it is absent or nested, and with commas between a list's items."""
    try:
        column = whole(rows[name])
        if is_list(column.type):
            return pc.binary_join(column.cast(pa.list_(pa.string())), ", ")
        return column.cast(pa.string())
    except (KeyError, pa.ArrowNotImplementedError, pa.ArrowInvalid):
        return pa.nulls(len(rows), pa.string())


def is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def widened(schema: pa.Schema, other: pa.Schema) -> pa.Schema:
    """Return a schema that holds the rows of both. Columns line up whatever their case."""
    types = dict(zip(schema.names, schema.types, strict=True))
    for name, own_name in _lined_up(other, schema).items():
        types[name] = _common(types.get(name, pa.null()), other.field(own_name).type)
    return pa.schema(types.items())


def conformed(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """Return the rows under a schema that was widened to hold them."""
    if rows.schema == schema:
        return rows
    own_names = _lined_up(rows.schema, schema)
    columns = [
        _cast(rows[own_names[field.name]], field) if field.name in own_names else pa.nulls(len(rows), field.type)
        for field in schema
    ]
    return pa.Table.from_arrays(columns, schema=schema)


def _lined_up(own: pa.Schema, shared: pa.Schema) -> dict[str, str]:
    """Map the shared name of each column to its own."""
    _, (_, own_names) = unify([shared, own])
    return own_names


def _common(first: pa.DataType, second: pa.DataType) -> pa.DataType:
    if is_list(first) or is_list(second):
        return pa.list_(_common(*(kind.value_type if is_list(kind) else kind for kind in (first, second))))
    return first if first == second else common_type(first, second)


def _cast(column: pa.ChunkedArray, field: pa.Field) -> Any:
    if column.type == field.type:
        return column
    if column.null_count == len(column):
        return pa.nulls(len(column), field.type)
    if is_list(field.type) and not is_list(column.type):
        column = lists_of(to_numpy(column.is_valid()).astype(np.int32), whole(column.drop_null()))
    try:
        cast = column.cast(field.type)
        cast.validate()  # Arrow can spoil a list of structs that has a field of nulls
        return cast
    except pa.ArrowException:
        raise InputError(
            f"column {field.name!r} holds {column.type} in one source, which does not fit the others' {field.type}; "
            "give it another name under [sources.NAME.columns] in the config"
        ) from None
