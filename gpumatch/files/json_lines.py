"""Reading JSON Lines."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from gpumatch.files import encoding as encodings
from gpumatch.files.columns import common_type
from gpumatch.files.locations import Location
from gpumatch.files.options import ReadOptions
from gpumatch.files.piece import Piece
from gpumatch.files.records import broken, read_blocks

BLOCK_CHARACTERS = 1 << 22
EXACT_INTEGERS = 2**53


@dataclass(kw_only=True)
class JsonLinesPiece(Piece):
    encoding: str

    def _read(self, columns: list[str]) -> Iterator[pa.Table]:
        for first_line, block in _blocks(self.location, self.encoding):
            try:
                table = _parse(block, self.file_schema)
            except pa.ArrowInvalid:
                objects = _objects(self.location, first_line, block)
                arrays = [_array([row.get(field.name) for row in objects], field.type) for field in self.file_schema]
                table = pa.Table.from_arrays(arrays, schema=self.file_schema)
            yield table


def json_lines_piece(location: Location, options: ReadOptions) -> Piece:
    """Any line can bring a new key or type, so only the whole file gives the schema."""
    encoding = encodings.normal_name(options.encoding) if options.encoding else encodings.detect(location)
    types: dict[str, pa.DataType] = {}
    row_count = 0
    for first_line, block in _blocks(location, encoding):
        try:
            table = _parse(block)
        except pa.ArrowInvalid:
            objects = _objects(location, first_line, block)
            keys = dict.fromkeys(key for row in objects for key in row)
            table = pa.table({key: _array([row.get(key) for row in objects]) for key in keys})
        row_count += table.num_rows
        for name, values in zip(table.column_names, table.columns, strict=True):
            type_ = pa.string() if _may_be_rounded(values) else _without_timestamps(values.type)
            types[name] = common_type(types.get(name, pa.null()), type_)
    schema = pa.schema([(name, pa.string() if pa.types.is_null(type_) else type_) for name, type_ in types.items()])
    return JsonLinesPiece(location=location, file_schema=schema, row_count=row_count, encoding=encoding)


def _blocks(location: Location, encoding: str) -> Iterator[tuple[int, str]]:
    return (numbered for numbered in read_blocks(location, encoding, BLOCK_CHARACTERS) if not numbered[1].isspace())


def _parse(block: str, schema: pa.Schema = None) -> pa.Table:
    data = block.encode()
    if not data.lstrip().startswith(b"{"):
        raise pa.ArrowInvalid
    read_options = pa.json.ReadOptions(use_threads=False, block_size=len(data) + 1)
    return pa.json.read_json(pa.BufferReader(data), read_options, pa.json.ParseOptions(explicit_schema=schema))


def _objects(location: Location, first_line: int, block: str) -> list[dict[str, object]]:
    """Python's parser takes the keys of mixed type that Arrow's refuses, and knows the line of a broken object."""
    objects = []
    for number, line in enumerate(block.split("\n"), start=first_line):
        if line.strip():
            try:
                value = json.loads(line)
            except ValueError:
                value = None
            if not isinstance(value, dict):
                raise broken(location, number, "is not a JSON object; JSON Lines has one whole object on each line")
            objects.append(value)
    return objects


def _array(values: list[object], type_: pa.DataType = None) -> pa.Array:
    """Values of mixed type become their JSON text."""
    try:
        return pa.array(values, type_)
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):
        texts = [item if item is None or isinstance(item, str) else json.dumps(item) for item in values]
        return pa.array(texts, pa.string())


def _may_be_rounded(values: pa.ChunkedArray) -> bool:
    """Arrow reads an id that is too long for an integer as a float."""
    return bool(pa.types.is_floating(values.type) and (pc.max(pc.abs(values)).as_py() or 0) >= EXACT_INTEGERS)


def _without_timestamps(type_: pa.DataType) -> pa.DataType:
    """Arrow takes text that looks like a date for a timestamp, which would be written in another way."""
    if pa.types.is_struct(type_):
        return pa.struct([(field.name, _without_timestamps(field.type)) for field in type_])
    if pa.types.is_list(type_):
        return pa.list_(_without_timestamps(type_.value_type))
    return pa.string() if pa.types.is_timestamp(type_) else type_
