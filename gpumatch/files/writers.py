"""Encoding tables, a class for each format."""

import base64
import json
from abc import ABC, abstractmethod
from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from gpumatch.files.columns import is_text, plain_type
from gpumatch.files.formulas import guard_formulas

TEXT_BATCH_ROWS = 1 << 16


class Writer(ABC):
    """Writes tables of one schema to a stream, which stays open."""

    def __init__(self, sink: pa.NativeFile, schema: pa.Schema, ours: Collection[str]) -> None:
        self.sink = sink
        self.schema = pa.schema([(field.name, plain_type(field.type)) for field in schema])
        self.ours = ours
        self.start(schema)

    def start(self, given: pa.Schema) -> None:  # noqa: B027
        """Write what comes before the rows."""

    @abstractmethod
    def write(self, table: pa.Table) -> None: ...

    def finish(self) -> None:  # noqa: B027
        """Write what comes after the rows."""

    def abandon(self) -> None:  # noqa: B027
        """Let go of what was held for a file that will not be finished."""


class ParquetWriter(Writer):
    def start(self, given: pa.Schema) -> None:
        # Dictionaries go to Parquet as they are, which saves hashing each row. The stored schema calls them plain.
        pairs = zip(given, self.schema, strict=True)
        self._written = pa.schema(
            [
                (plain.name, pa.dictionary(pa.int32(), plain.type)) if pa.types.is_dictionary(field.type) else plain
                for field, plain in pairs
            ]
        )
        not_text = [field.name for field in self.schema if not is_text(field.type)]
        self._writer = pq.ParquetWriter(self.sink, self._written, store_schema=False, write_statistics=not_text)
        self._writer.add_key_value_metadata(stored_schema(self.schema))

    def write(self, table: pa.Table) -> None:
        if table.num_rows:
            columns = [_compact(table[field.name], field.type) for field in self._written]
            self._writer.write_table(pa.Table.from_arrays(columns, schema=self._written))

    def finish(self) -> None:
        self._writer.close()

    def abandon(self) -> None:
        self._writer.is_open = False  # or it would write its footer when it is collected


def stored_schema(schema: pa.Schema) -> dict[str, str]:
    """The Parquet metadata that gives Arrow's readers their types."""
    return {"ARROW:schema": base64.b64encode(schema.serialize()).decode()}


def _compact(column: pa.ChunkedArray, type_: pa.DataType) -> pa.ChunkedArray:
    """Parquet stores a row group's whole dictionary, and takes none with a null in it."""
    if not pa.types.is_dictionary(type_):
        return column.cast(type_)
    if pa.types.is_dictionary(column.type) and column.num_chunks == 1:
        dictionary = column.chunk(0).dictionary
        if len(dictionary) <= len(column) and not dictionary.null_count:
            return column.cast(type_)
    return column.cast(type_.value_type).dictionary_encode()


class ArrowWriter(Writer):
    def start(self, given: pa.Schema) -> None:
        self._writer = pa.ipc.new_file(self.sink, self.schema)

    def write(self, table: pa.Table) -> None:
        self._writer.write_table(table.cast(self.schema))

    def finish(self) -> None:
        self._writer.close()


class CsvWriter(Writer):
    separator = ","

    def start(self, given: pa.Schema) -> None:
        pa.csv.write_csv(self._as_written(self.schema.empty_table()), self.sink, self._options(header=True))

    def write(self, table: pa.Table) -> None:
        pa.csv.write_csv(self._as_written(table), self.sink, self._options(header=False))

    def _options(self, header: bool) -> pa.csv.WriteOptions:
        return pa.csv.WriteOptions(include_header=header, delimiter=self.separator, batch_size=TEXT_BATCH_ROWS)

    def _as_written(self, table: pa.Table) -> pa.Table:
        columns = []
        for field, column in zip(self.schema, table.cast(self.schema).columns, strict=True):
            is_ours = field.name in self.ours and is_text(field.type)
            columns.append(guard_formulas(column) if is_ours else flat(column))
        return pa.Table.from_arrays(columns, names=self.schema.names)


class TsvWriter(CsvWriter):
    separator = "\t"


class JsonLinesWriter(Writer):
    def write(self, table: pa.Table) -> None:
        for batch in table.cast(self.schema).to_batches(TEXT_BATCH_ROWS):
            parts = []
            for index, (name, column) in enumerate(zip(batch.schema.names, batch.columns, strict=True)):
                key = json.dumps(name, ensure_ascii=False)
                parts += [f"{',' if index else '{'}{key}:", _json_values(column).fill_null("null")]
            lines = pc.binary_join_element_wise(*parts, "}\n", "")
            self.sink.write(lines.buffers()[2].slice(0, pc.sum(pc.binary_length(lines), min_count=0).as_py()))


def _json_values(column: pa.Array) -> pa.Array:
    type_ = column.type
    if pa.types.is_nested(type_):
        return _through_python(column)
    if pa.types.is_floating(type_):
        return pc.if_else(pc.is_finite(column), column, None).cast(pa.string())
    text = flat(column).cast(pa.string())
    if pa.types.is_integer(type_) or pa.types.is_boolean(type_) or pa.types.is_decimal(type_):
        return text
    if pc.any(pc.match_substring_regex(text, r'["\\\x00-\x1f]')).as_py():
        controls = (
            [chr(code) for code in range(32)] if pc.any(pc.match_substring_regex(text, r"[\x00-\x1f]")).as_py() else []
        )
        for character in ["\\", '"', *controls]:
            text = pc.replace_substring(text, character, json.dumps(character)[1:-1])
    return pc.binary_join_element_wise('"', text, '"', "")


def flat(column: pa.ChunkedArray | pa.Array) -> pa.ChunkedArray | pa.Array:
    """For formats without them, lists and structs become JSON, and bytes become hexadecimal."""
    type_ = column.type
    if pa.types.is_nested(type_):
        return _through_python(column)
    if pa.types.is_binary(type_) or pa.types.is_large_binary(type_) or pa.types.is_fixed_size_binary(type_):
        return pa.array([None if value is None else value.hex() for value in column.to_pylist()], pa.string())
    if isinstance(type_, pa.BaseExtensionType):  # such as UUIDs
        return pa.array([None if value is None else str(value) for value in column.to_pylist()], pa.string())
    return column


def _through_python(column: pa.ChunkedArray | pa.Array) -> pa.Array:
    """Arrow cannot turn nested values into text."""
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
    return pa.array([None if value is None else encode(value) for value in column.to_pylist()], pa.string())
