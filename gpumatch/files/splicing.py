"""Adding columns to Parquet rows without decoding them.

A Parquet file is its row groups' column chunks, and a footer that says where each lies. The input's chunks are copied
whole, Arrow encodes the added columns, and a new footer lists both. Row groups can be made on several threads at once.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import Any, cast

import pyarrow as pa

from gpumatch.files.arrow import ParquetPiece
from gpumatch.files.columns import names_beside, plain_schema
from gpumatch.files.locations import InputFile, reading
from gpumatch.files.output import writing
from gpumatch.files.piece import Piece
from gpumatch.files.thrift import BINARY, I32, I64, LIST, STRUCT, Field, Struct, encode_struct, read_struct
from gpumatch.files.writers import parquet_writer, stored_schema

FEWEST_ROWS, MOST_ROWS = 50_000, 1 << 20
"""Smaller row groups are better merged, and Arrow would write the added columns of a larger one as several."""
MAGIC = b"PAR1"
# The numbers of fields in parquet.thrift: of the file, a schema's root, a row group, a chunk and a chunk's details.
SCHEMA, FILE_ROWS, ROW_GROUPS, KEY_VALUES, CREATED_BY, COLUMN_ORDERS, ENCRYPTION = 2, 3, 4, 5, 6, 7, 8
CHILDREN = 5
CHUNKS, GROUP_BYTES, GROUP_ROWS = 1, 2, 3
CHUNK_OFFSET, DETAILS = 2, 3
STORED_BYTES, DATA_PAGE, INDEX_PAGE, DICTIONARY_PAGE, BLOOM_FILTER, BLOOM_FILTER_BYTES = 7, 9, 10, 11, 14, 15


@dataclass(frozen=True)
class SplicedGroup:
    """A row group with columns added, before it has its place in a file."""

    chunks: list[tuple[Struct, pa.Buffer]]
    """Each column's details, as they were in the file that it came from, and its bytes."""
    rows: int
    plain_bytes: int
    footers: tuple[Struct, Struct]
    """Those of the input and of the added columns."""
    schema: pa.Schema


def can_splice(pieces: Sequence[Piece], added: Sequence[str]) -> bool:
    """Tell whether the pieces are Parquet of one layout, in row groups of a fit size, that need no change."""
    schema = pieces[0].schema
    are_as_stored = all(isinstance(one, ParquetPiece) and plain_schema(one.file_schema) == schema for one in pieces)
    if not are_as_stored or names_beside(schema.names, added) != schema.names:
        return False
    sizes = [group.row_count or 0 for group in row_groups(pieces)]
    if not sizes or sum(sizes) < FEWEST_ROWS * len(sizes) or max(sizes) > MOST_ROWS:
        return False
    footers = [_footer_of(location) for location in dict.fromkeys(piece.location for piece in pieces)]
    layouts = [[footer.get(part) for part in (SCHEMA, CREATED_BY, COLUMN_ORDERS)] for footer in footers]
    return layouts.count(layouts[0]) == len(layouts) and not any(ENCRYPTION in footer for footer in footers)


def row_groups(pieces: Sequence[Piece]) -> Iterator[ParquetPiece]:
    """Yield each row group that has rows as a piece of its own."""
    for piece in cast(Sequence[ParquetPiece], pieces):
        groups, before = _items(_footer_of(piece.location), ROW_GROUPS), piece.rows_before
        for number in piece.row_groups:
            if rows := groups[number][GROUP_ROWS].value:
                yield replace(piece, row_groups=[number], rows_before=before, row_count=rows)
            before += rows


def splice(group: ParquetPiece, added: pa.Table) -> SplicedGroup:
    """Return one of `row_groups` with a table's columns after its own."""
    encoded = pa.BufferOutputStream()
    with parquet_writer(encoded, added.schema) as write:
        write(added)
    new_file = pa.BufferReader(encoded.getvalue())
    footers = _footer_of(group.location), _read_footer(new_file)
    old, (new,) = _items(footers[0], ROW_GROUPS)[group.row_groups[0]], _items(footers[1], ROW_GROUPS)
    with reading(group.location.name), group.location.open() as old_file:
        if old[GROUP_ROWS].value != len(added):
            raise ValueError("a row group does not have the rows that its footer says")
        chunks = [*_read_chunks(old_file, old), *_read_chunks(new_file, new)]
    schema = plain_schema(pa.schema([*group.schema, *added.schema]))
    return SplicedGroup(chunks, len(added), old[GROUP_BYTES].value + new[GROUP_BYTES].value, footers, schema)


def write_spliced(name: str, path: str, groups: Iterable[SplicedGroup]) -> int:
    """Write at least one row group to a local file that messages call `name`, and return the number of rows."""
    listed, rows = [], 0
    with writing(name), Path(path).open("wb") as file:
        file.write(MAGIC)
        for group in groups:
            chunks = []
            for details, data in group.chunks:
                chunks.append(_chunk_at(file.tell(), details))
                file.write(data)
            sizes = {GROUP_BYTES: Field(I64, group.plain_bytes), GROUP_ROWS: Field(I64, group.rows)}
            listed.append({CHUNKS: _list_of(chunks), **sizes})
            rows += group.rows
        footer = encode_struct(_describe_columns(group) | {FILE_ROWS: Field(I64, rows), ROW_GROUPS: _list_of(listed)})
        file.write(footer + len(footer).to_bytes(4, "little") + MAGIC)
    return rows


def _describe_columns(group: SplicedGroup) -> Struct:
    """Return the input's footer with the added columns. Readers work around a writer's faults, so its name stays."""
    old, new = group.footers
    (root, *old_columns), (_, *new_columns) = _items(old, SCHEMA), _items(new, SCHEMA)
    root = root | {CHILDREN: Field(I32, len(group.schema))}
    pairs = [map(str.encode, pair) for pair in stored_schema(group.schema).items()]
    key_values = [{1: Field(BINARY, key), 2: Field(BINARY, value)} for key, value in pairs]
    footer = old | {SCHEMA: _list_of([root, *old_columns, *new_columns]), KEY_VALUES: _list_of(key_values)}
    if COLUMN_ORDERS in old:
        footer[COLUMN_ORDERS] = _list_of(_items(old, COLUMN_ORDERS) + _items(new, COLUMN_ORDERS))
    return footer


def _read_chunks(file: pa.NativeFile, group: Struct) -> Iterator[tuple[Struct, pa.Buffer]]:
    for chunk in _items(group, CHUNKS):
        details = chunk[DETAILS].value
        file.seek(_start_of(details))
        data = file.read_buffer(details[STORED_BYTES].value)
        if len(data) < details[STORED_BYTES].value:
            raise ValueError("it ends inside a column")
        yield details, data


def _start_of(details: Struct) -> int:
    """Return where a chunk's first page is. Some writers give 0 for a page that the chunk lacks."""
    pages: list[int] = [details[page].value for page in (DICTIONARY_PAGE, DATA_PAGE) if page in details]
    return min(filter(None, pages))


def _chunk_at(start: int, details: Struct) -> Struct:
    """Return the footer's entry for a chunk that has moved. Page indexes and Bloom filters lie outside it, and go."""
    moved = {at: field for at, field in details.items() if at not in (INDEX_PAGE, BLOOM_FILTER, BLOOM_FILTER_BYTES)}
    for page in (DICTIONARY_PAGE, DATA_PAGE):
        if page in details and details[page].value:
            moved[page] = Field(I64, details[page].value - _start_of(details) + start)
    return {CHUNK_OFFSET: Field(I64, 0), DETAILS: Field(STRUCT, moved)}


def _footer_of(location: InputFile) -> Struct:
    with reading(location.name):
        return _footer_of_version(location, location.version())


@lru_cache(16)
def _footer_of_version(location: InputFile, _version: str) -> Struct:
    with location.open() as file:
        return _read_footer(file)


def _read_footer(file: pa.NativeFile) -> Struct:
    end = file.size() - len(MAGIC) - 4
    size = int.from_bytes(file.read_at(4, end), "little")
    return read_struct(BytesIO(file.read_at(size, end - size)))


def _items(struct: Struct, number: int) -> list[Any]:
    items: list[Any] = struct[number].value[1]
    return items


def _list_of(structs: list[Struct]) -> Field:
    return Field(LIST, (STRUCT, structs))
