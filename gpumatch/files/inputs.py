"""Several files as one table."""

import hashlib
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice

import pyarrow as pa

from gpumatch.errors import InputError
from gpumatch.files.amounts import decimal_mark
from gpumatch.files.arrow import ParquetPiece, arrow_piece, parquet_pieces
from gpumatch.files.bundles import Bundle, bundled
from gpumatch.files.columns import CellError, find_column, is_text, name_column, notes_of, unify, without_codes
from gpumatch.files.derived import Derived, DerivedPiece
from gpumatch.files.excel import sheet_piece
from gpumatch.files.formats import Format, format_of
from gpumatch.files.json_lines import json_lines_piece
from gpumatch.files.locations import STANDARD_STREAM, InputFile, locate, reading
from gpumatch.files.options import ReadOptions
from gpumatch.files.piece import Piece
from gpumatch.files.text import text_pieces

SAMPLED_FILES = 24
_DEFAULTS = ReadOptions()


class Inputs:
    """The rows of all the files, in order, under one schema."""

    def __init__(self, locations: Sequence[InputFile], options: ReadOptions, bundles: bool = False) -> None:
        """With `bundles`, a piece may hold many small files, so it no longer tells which file a row is from."""
        self.locations = list(locations)
        self.files = [location.name for location in locations]
        self.options = options
        pieces_of = partial(_pieces, options=options)
        by_file = (
            bundled(locations, pieces_of) if bundles and options.encoding is None else list(map(pieces_of, locations))
        )
        self.schema, sources = unify(_with_partition(pieces[0]) for pieces in by_file)
        notes = [notes_of(pieces[0].file_schema) for pieces in by_file]
        if notes[0] and notes.count(notes[0]) == len(notes):
            self.schema = self.schema.with_metadata(notes[0])
        self._by_file = [
            [replace(piece, schema=self.schema, sources=source) for piece in pieces]
            for pieces, source in zip(by_file, sources, strict=True)
        ]
        self.pieces: list[Piece] = [piece for pieces in self._by_file for piece in pieces]

    def file_name(self, file: int) -> str:
        """Return the name for a position that `by_layout` gives. A bundle counts as its first file."""
        return self._by_file[file][0].location.name

    def by_layout(self) -> list[list[int]]:
        """Return the positions of the files, in groups that have the same columns."""
        groups: dict[frozenset[str], list[int]] = {}
        for file, pieces in enumerate(self._by_file):
            groups.setdefault(frozenset(pieces[0].sources), []).append(file)
        return list(groups.values())

    def head(self, files: Sequence[int], rows: int) -> pa.Table:
        """Return so many first rows from some of these files, with the columns that any of the files has."""
        present = {column for file in files for column in self._by_file[file][0].sources}
        columns = [column for column in self.schema.names if column in present]
        heads = [self.schema.empty_table().select(columns)]
        for file in files[:: math.ceil(len(files) / SAMPLED_FILES)]:
            if sum(map(len, heads)) < rows:
                piece = self._by_file[file][0]
                quick = replace(piece, batch_rows=rows) if isinstance(piece, ParquetPiece) else piece
                heads += islice(quick.batches(columns), 1)
        return pa.concat_tables(heads).slice(0, rows)

    def extend(self, derived: Mapping[str, Mapping[int, Derived]], metadata: Mapping[bytes, str]) -> None:
        """Add columns, given how each file derives them, and metadata that an output of these rows will keep."""
        added = [pa.field(name, next(iter(by_file.values())).type) for name, by_file in derived.items()]
        self.schema = pa.schema([*(field for field in self.schema if field.name not in derived), *added], metadata)
        for file, pieces in enumerate(self._by_file):
            own = {name: by_file[file] for name, by_file in derived.items() if file in by_file}
            pieces[:] = [
                DerivedPiece.of(piece, own, self.schema) if own else replace(piece, schema=self.schema)
                for piece in pieces
            ]
        self.pieces = [piece for pieces in self._by_file for piece in pieces]

    @property
    def row_count(self) -> int | None:
        """Return the number of rows, or None when only reading them would tell."""
        counts = [piece.row_count for piece in self.pieces if piece.row_count is not None]
        return sum(counts) if len(counts) == len(self.pieces) else None

    def fingerprint(self) -> str:
        """Return a hash that changes when a file does, or the way it is read."""
        digest = hashlib.sha256(repr(self.options).encode())
        for location in self.locations:
            with reading(location.name):
                digest.update(repr((location.path, location.version())).encode())
        return digest.hexdigest()

    def name_column(self, requested: str | None = None) -> str:
        """Return the column of names, which every file must have."""
        source = self.files[0] if len(self.files) == 1 else "the input"
        requested = self.options.column if requested is None else requested
        schema = self.schema if requested else without_codes(self.schema, partial(self.head, range(len(self._by_file))))
        column = name_column(schema, requested, source)
        for piece in self.pieces:
            if column not in piece.sources:
                listed = ", ".join(map(repr, piece.file_schema.names))
                raise InputError(f"{piece.location.name} has no column {column!r}; its columns are {listed}")
        return column

    def find_column(self, candidates: Sequence[str]) -> str | None:
        """Return the first of the candidates that is a column, whatever its case, spaces and punctuation."""
        return find_column(self.schema.names, candidates)

    def decimal_mark(self, *columns: str) -> str | None:
        """Return the mark that the options name, or that the first rows of all the files agree on."""
        texts = [column for column in columns if is_text(self.schema.field(column).type)]
        heads = (head for pieces in self._by_file if texts for head in islice(pieces[0].batches(texts), 1))
        return self.options.decimal or decimal_mark(column for head in heads for column in head.columns)

    def place_of(self, error: CellError) -> str | None:
        """Return the file and line of a refused value, if these inputs have it."""
        for piece in (piece for piece in self.pieces if error.column in piece.sources):
            if place := piece.place_of(error.column, error.text):
                if isinstance(bundle := getattr(piece, "inner", piece), Bundle):
                    return Inputs(bundle.members, self.options)._place_of_text(error.text)
                return f"{piece.location.name}, {place}"
        return None

    def _place_of_text(self, text: str) -> str | None:
        places = (self.place_of(CellError(column, text, "")) for column in self.schema.names)
        return next(filter(None, places), None)


@contextmanager
def open_inputs(
    paths: Sequence[str | os.PathLike[str]], options: ReadOptions = _DEFAULTS, bundles: bool = False
) -> Iterator[Inputs]:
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
        inputs = Inputs(locations, options, bundles)
        try:
            yield inputs
        except CellError as error:
            if place := inputs.place_of(error):
                raise InputError(f"{place}: {error}") from None
            raise


def _pieces(location: InputFile, options: ReadOptions) -> list[Piece]:
    with reading(location.name):
        match format_ := format_of(location.name, location.head(1024)):
            case Format.PARQUET:
                return parquet_pieces(location)
            case Format.ARROW:
                return [arrow_piece(location)]
            case Format.EXCEL:
                return [sheet_piece(location, options)]
            case Format.JSON_LINES:
                return [json_lines_piece(location, options)]
            case _:
                return text_pieces(location, format_, options)


def _with_partition(piece: Piece) -> pa.Schema:
    added = [(name, pa.string()) for name, _ in piece.location.partition if name not in piece.file_schema.names]
    return pa.schema([*piece.file_schema, *added])
