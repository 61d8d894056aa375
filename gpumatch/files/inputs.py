"""Several files as one table."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import pyarrow as pa

from gpumatch.errors import InputError
from gpumatch.files import columns
from gpumatch.files.amounts import decimal_marks
from gpumatch.files.arrow import arrow_piece, parquet_pieces
from gpumatch.files.excel import sheet_piece
from gpumatch.files.formats import FORMAT_BY_MAGIC, Format, by_magic, format_of_name, split_suffix
from gpumatch.files.json_lines import json_lines_piece
from gpumatch.files.locations import STANDARD_STREAM, Location, locate, reading
from gpumatch.files.options import ReadOptions
from gpumatch.files.piece import Piece
from gpumatch.files.text import text_piece

_JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"')
_NOT_A_TABLE = re.compile(
    rb"%PDF-|\x89PNG|\xff\xd8\xff|BZh\d1AY|\xfd7zXZ|SQLite format|\s*<(\?xml|!doctype|html)", re.I
)


class Inputs:
    """The rows of all the files, in order, under one schema."""

    def __init__(self, locations: Sequence[Location], options: ReadOptions) -> None:
        self.locations = list(locations)
        self.files = [location.name for location in locations]
        self._options = options
        by_file = [_pieces(location, options) for location in locations]
        self.schema, sources = columns.unify(_with_partition(pieces[0]) for pieces in by_file)
        self._by_file = [
            [replace(piece, schema=self.schema, sources=source) for piece in pieces]
            for pieces, source in zip(by_file, sources, strict=True)
        ]
        self.pieces: list[Piece] = [piece for pieces in self._by_file for piece in pieces]

    @property
    def row_count(self) -> int | None:
        """None when only reading the rows would tell."""
        counts = [piece.row_count for piece in self.pieces if piece.row_count is not None]
        return sum(counts) if len(counts) == len(self.pieces) else None

    def fingerprint(self) -> str:
        """Changes when a file does, or the way it is read."""
        digest = hashlib.sha256(repr(self._options).encode())
        for location in self.locations:
            with reading(location.name):
                digest.update(repr((location.path, location.version())).encode())
        return digest.hexdigest()

    def name_column(self, requested: str | None = None) -> str:
        """The column of descriptors or names, which every file must have."""
        source = self.files[0] if len(self.files) == 1 else "the input"
        column = columns.name_column(self.schema, self._options.column if requested is None else requested, source)
        for piece in self.pieces:
            if column not in piece.sources:
                listed = ", ".join(map(repr, piece.file_schema.names))
                raise InputError(f"{piece.location.name} has no column {column!r}; its columns are {listed}")
        return column

    def find_column(self, candidates: Sequence[str]) -> str | None:
        """The first of the candidates that is a column, whatever its case, spaces and punctuation."""
        return columns.find_column(self.schema.names, candidates)

    def decimal_mark(self, column: str) -> str | None:
        """For `parse_amounts`: the mark that the options name, or that the first rows of all the files agree on."""
        if self._options.decimal or not columns.is_text(self.schema.field(column).type):
            return self._options.decimal
        heads = (next(pieces[0].batches([column]), None) for pieces in self._by_file)
        marks = {mark for head in heads if head is not None for mark in decimal_marks(head[column])}
        return marks.pop() if len(marks) == 1 else None


@contextmanager
def open_inputs(paths: Sequence[str | os.PathLike[str]], options: ReadOptions = ReadOptions()) -> Iterator[Inputs]:  # noqa: B008
    """Open files, folders, globs, URLs or "-" for standard input."""
    names = [os.fspath(path) for path in paths]
    if not names:
        raise InputError("no input was given")
    if names.count(STANDARD_STREAM) > 1:
        raise InputError("standard input can be read only once")
    with ExitStack() as cleanup:
        locations = []
        for name in names:
            with reading(name):
                locations += locate(name, cleanup)
        yield Inputs(locations, options)


def _pieces(location: Location, options: ReadOptions) -> list[Piece]:
    with reading(location.name):
        match _format_of(location):
            case Format.PARQUET:
                return parquet_pieces(location)
            case Format.ARROW:
                return [arrow_piece(location)]
            case Format.EXCEL:
                return [sheet_piece(location, options)]
            case Format.JSON_LINES:
                return [json_lines_piece(location, options)]
            case _:
                return [text_piece(location, options)]


def _format_of(location: Location) -> Format | None:
    """Content counts for more than a name: banks call their text files .xls."""
    head = location.head(1024)
    if not head:
        raise InputError(f"{location.name} is empty")
    if _NOT_A_TABLE.match(head):
        raise InputError(f"{location.name} is not a table; use CSV, TSV, Parquet, Arrow, JSON Lines, Excel or a list")
    if format_ := by_magic(FORMAT_BY_MAGIC, head):
        return format_
    if _JSON_START.match(head):
        return Format.JSON_LINES
    return None if split_suffix(location.name)[0] == ".xls" else format_of_name(location.name)


def _with_partition(piece: Piece) -> pa.Schema:
    added = [(name, pa.string()) for name, _ in piece.location.partition if name not in piece.file_schema.names]
    return pa.schema([*piece.file_schema, *added])
