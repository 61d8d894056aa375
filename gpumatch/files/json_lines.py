"""Reading JSON Lines."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.errors import InputError
from gpumatch.files.columns import common_type
from gpumatch.files.layout import MAX_COLUMNS
from gpumatch.files.lines import Lines, as_stream, detect_encoding, open_lines
from gpumatch.files.locations import InputFile
from gpumatch.files.options import ReadOptions
from gpumatch.files.piece import NumberedRows, Piece

EXACT_INTEGERS = 2**53
MOST_CELLS = 16_000_000
"""In one block of lines. Every key becomes a column of every row, however few rows have it."""
_KEY = re.compile(r'"([^"]*)"\s*:')


@dataclass(kw_only=True)
class JsonLinesPiece(Piece):
    encoding: str
    unit = "line"

    def _read(self, columns: list[str]) -> Iterator[NumberedRows]:
        return _tables(self.location, self.encoding, self.file_schema)


def json_lines_piece(location: InputFile, options: ReadOptions) -> Piece:
    """Return a file's one piece. Any line can bring a new key or type, so the whole file is read for its schema."""
    encoding = options.encoding or detect_encoding(location)
    types: dict[str, pa.DataType] = {}
    row_count = 0
    for table, _ in _tables(location, encoding):
        row_count += table.num_rows
        for name, values in zip(table.column_names, table.columns, strict=True):
            type_ = pa.string() if _may_be_rounded(values) else _without_timestamps(values.type)
            types[name] = common_type(types.get(name, pa.null()), type_)
    schema = pa.schema([(name, pa.string() if pa.types.is_null(type_) else type_) for name, type_ in types.items()])
    return JsonLinesPiece(location=location, file_schema=schema, row_count=row_count, encoding=encoding)


def _tables(location: InputFile, encoding: str, schema: pa.Schema = None) -> Iterator[NumberedRows]:
    """Read each block with Arrow or, where a key's types are mixed or an object is broken, with Python's parser."""
    keys, most_lines = set(), 0
    with open_lines(location, encoding) as text:
        for first, block in text.blocks():
            if schema is None:  # before a column is made for each key
                keys.update(_KEY.findall(block))
                most_lines = max(most_lines, text.number - first)
                _check_keys(location, len(keys), most_lines)
            if (table := _regular_table(block, schema)) is None:
                objects = [_object(text, number, line) for number, line in _filled_lines(first, block)]
                types = {field.name: field.type for field in schema} if schema else dict.fromkeys(chain(*objects))
                table = pa.table({key: _array([row.get(key) for row in objects], types[key]) for key in types})
            yield table, (number for number, _ in _filled_lines(first, block))


def _check_keys(location: InputFile, keys: int, lines: int) -> None:
    if keys > MAX_COLUMNS:
        raise InputError(f"{location.name} has more than the limit of {MAX_COLUMNS:,} different keys")
    if keys * lines > MOST_CELLS:
        problem = f"{location.name} has {keys:,} different keys, of which each line holds only a few"
        raise InputError(f"{problem}; as a table it would be almost empty, so keep only the keys that you need")


def _regular_table(block: str, schema: pa.Schema) -> pa.Table | None:
    import pyarrow.json

    if block.startswith("null") or "\nnull" in block:  # Arrow before 27 takes such a line for an empty row
        return None
    stream = as_stream(block)
    at_once = pyarrow.json.ReadOptions(use_threads=False, block_size=stream.size() + 1)
    try:
        return pyarrow.json.read_json(stream, at_once, pyarrow.json.ParseOptions(explicit_schema=schema))
    except pa.ArrowInvalid:
        return None


def _filled_lines(first: int, block: str) -> Iterator[tuple[int, str]]:
    yield from ((number, line) for number, line in enumerate(block.split("\n"), start=first) if line.strip())


def _object(text: Lines, number: int, line: str) -> dict[str, object]:
    with suppress(ValueError):
        if isinstance(value := json.loads(line), dict):
            return value
    raise text.broken(number, "is not a JSON object; JSON Lines has one whole object on each line")


def _array(values: list[object], type_: pa.DataType | None) -> pa.Array:
    """Return the values as a column. Those of mixed type become their JSON text."""
    try:
        return pa.array(values, type_)
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):
        texts = [item if item is None or isinstance(item, str) else json.dumps(item) for item in values]
        return pa.array(texts, pa.string())


def _may_be_rounded(values: pa.ChunkedArray) -> bool:
    """Tell whether digits may be lost, since Arrow reads an id that is too long for an integer as a float."""
    return bool(pa.types.is_floating(values.type) and (pc.max(pc.abs(values)).as_py() or 0) >= EXACT_INTEGERS)


def _without_timestamps(type_: pa.DataType) -> pa.DataType:
    """Return the type with text for timestamps, which Arrow would write back in another layout."""
    if pa.types.is_struct(type_):
        return pa.struct([(field.name, _without_timestamps(field.type)) for field in type_])
    if pa.types.is_list(type_):
        return pa.list_(_without_timestamps(type_.value_type))
    return pa.string() if pa.types.is_timestamp(type_) else type_
