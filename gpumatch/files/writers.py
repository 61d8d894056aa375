"""Encoding tables. A writer takes a stream and a schema, and gives the function that adds a table's rows."""

import base64
import json
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.files.columns import is_text, plain_schema
from gpumatch.files.formulas import guard_formulas

TEXT_BATCH_CELLS = 1 << 18

Write = Callable[[pa.Table], object]
Writer = Callable[[pa.NativeFile, pa.Schema], AbstractContextManager[Write]]

_BARE_IN_JSON = pa.types.is_nested, pa.types.is_integer, pa.types.is_boolean, pa.types.is_decimal
_as_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


@contextmanager
def parquet_writer(sink: pa.NativeFile, schema: pa.Schema) -> Iterator[Write]:
    """Write Parquet. Dictionaries go as they are, which saves hashing each row, and readers get plain values."""
    plain = plain_schema(schema)
    coded = {field.name for field in schema if pa.types.is_dictionary(field.type)}
    written = pa.schema([(f.name, pa.dictionary(pa.int32(), f.type)) if f.name in coded else f for f in plain])
    not_text = [field.name for field in plain if not is_text(field.type)]
    with parquet_file(sink, written, plain, write_statistics=not_text) as write:
        yield lambda table: write(pa.table([_compact(table[f.name], f.type) for f in written], schema=written))


@contextmanager
def parquet_file(sink: pa.NativeFile, written: pa.Schema, read_as: pa.Schema, **settings: Any) -> Iterator[Write]:
    """Write Parquet of one schema, which Arrow's readers will take for another."""
    import pyarrow.parquet as pq

    writer = pq.ParquetWriter(sink, written, store_schema=False, **settings)
    try:
        writer.add_key_value_metadata(stored_schema(read_as))
        yield writer.write_table
        writer.close()
    finally:
        writer.is_open = False  # or, after a failure, it would write its footer when it is collected


def stored_schema(schema: pa.Schema) -> dict[str, str]:
    """Return the Parquet metadata that gives Arrow's readers their types."""
    return {"ARROW:schema": base64.b64encode(schema.serialize()).decode()}


def _compact(column: pa.ChunkedArray, type_: pa.DataType) -> pa.ChunkedArray:
    """Return a column with a small dictionary that has no null. Parquet stores all of it in each row group."""
    if not pa.types.is_dictionary(type_):
        return column.cast(type_)
    if pa.types.is_dictionary(column.type) and column.num_chunks == 1:
        dictionary = column.chunk(0).dictionary
        if len(dictionary) <= len(column) and not dictionary.null_count:
            return column.cast(type_)
    return column.cast(type_.value_type).dictionary_encode()


@contextmanager
def arrow_writer(sink: pa.NativeFile, schema: pa.Schema) -> Iterator[Write]:
    """Write Arrow's own file format."""
    plain = plain_schema(schema)
    writer = pa.ipc.new_file(sink, plain)
    yield lambda table: writer.write_table(table.cast(plain))
    writer.close()


@contextmanager
def csv_writer(sink: pa.NativeFile, schema: pa.Schema, ours: Collection[str], separator: str = ",") -> Iterator[Write]:
    """Write CSV, in which text in the columns named in `ours` never starts a formula."""
    from pyarrow import csv

    def encode(table: pa.Table, header: bool = False) -> pa.Buffer:
        table, text = table.cast(plain_schema(schema)), pa.BufferOutputStream()
        columns = [
            guard_formulas(column) if name in ours and is_text(column.type) else flat(column)
            for name, column in zip(schema.names, table.columns, strict=True)
        ]
        options = csv.WriteOptions(include_header=header, delimiter=separator)
        csv.write_csv(pa.table(columns, names=schema.names), text, options)
        return text.getvalue()

    def write(table: pa.Table) -> None:
        rows = batch_rows(schema)
        for text in threads.map(encode, (table.slice(start, rows) for start in range(0, len(table), rows))):
            sink.write(text)

    sink.write(encode(schema.empty_table(), header=True))
    with ThreadPoolExecutor(pa.cpu_count()) as threads:
        yield write


@contextmanager
def json_lines_writer(sink: pa.NativeFile, schema: pa.Schema) -> Iterator[Write]:
    """Write each row as a JSON object on a line of its own."""
    keys = [("," if at else "{") + json.dumps(name, ensure_ascii=False) + ":" for at, name in enumerate(schema.names)]

    def write(table: pa.Table) -> None:
        for batch in table.cast(plain_schema(schema)).to_batches(batch_rows(schema)):
            values = (_json_values(column).fill_null("null") for column in batch.columns)
            lines = pc.binary_join_element_wise(*chain(*zip(keys, values, strict=True)), "}\n", "")
            sink.write(lines.buffers()[2].slice(0, pc.sum(pc.binary_length(lines), min_count=0).as_py()))

    yield write


def batch_rows(schema: pa.Schema) -> int:
    """Return how many rows to turn into text at a time."""
    return 1 + TEXT_BATCH_CELLS // len(schema)


def _json_values(column: pa.Array) -> pa.Array:
    type_ = column.type
    if pa.types.is_floating(type_):
        return pc.if_else(pc.is_finite(column), column, None).cast(pa.string())
    text = flat(column).cast(pa.string())
    if any(is_bare(type_) for is_bare in _BARE_IN_JSON):
        return text
    is_special = pc.match_substring_regex(text, r'["\\\x00-\x1f]').fill_null(False)
    escaped = _spelled(text.filter(is_special), _as_json)
    return pc.replace_with_mask(pc.binary_join_element_wise('"', text, '"', ""), is_special, escaped)


def flat(column: pa.ChunkedArray | pa.Array) -> pa.ChunkedArray | pa.Array:
    """Return a column for a format of plain cells: lists and structs become JSON, and bytes hexadecimal."""
    type_ = column.type
    if pa.types.is_nested(type_):
        return _spelled(column, _as_json)
    if pa.types.is_binary(type_) or pa.types.is_large_binary(type_) or pa.types.is_fixed_size_binary(type_):
        return _spelled(column, bytes.hex)
    return _spelled(column, str) if isinstance(type_, pa.BaseExtensionType) else column  # such as UUIDs


def _spelled(column: pa.ChunkedArray | pa.Array, spell: Callable[[Any], str]) -> pa.Array:
    """Return a column as text, for the values that Arrow cannot turn into it."""
    return pa.array([None if value is None else spell(value) for value in column.to_pylist()], pa.string())
