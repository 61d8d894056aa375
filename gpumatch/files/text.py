"""Reading CSV, TSV and lists of names."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gpumatch.files import encoding as encodings
from gpumatch.files.header import Row, is_blank
from gpumatch.files.layout import Layout, sniff
from gpumatch.files.locations import Location, is_url
from gpumatch.files.options import ReadOptions
from gpumatch.files.piece import Piece
from gpumatch.files.records import broken, read_blocks, read_records
from gpumatch.files.totals import Totals

logger = logging.getLogger(__name__)

BLOCK_BYTES = 1 << 22
CAREFUL_BATCH_CELLS = 1 << 18


@dataclass(kw_only=True)
class TextPiece(Piece):
    """Arrow reads regular rows. From the first irregular block on, Python's reader pads or names each odd row."""

    layout: Layout
    encoding: str | None
    """None while only ASCII has been seen."""
    has_warned: bool = False

    def _read(self, columns: list[str]) -> Iterator[pa.Table]:
        # Every column is parsed, so that a broken row stops the first pass and not the last.
        encoding = self.encoding = self.encoding or encodings.detect(self.location)
        rows_done = 0
        try:
            for table in self._regular_tables(encoding):
                rows_done += table.num_rows
                yield table
        except (pa.ArrowInvalid, UnicodeError, _IrregularError):
            rows = islice(self._careful_rows(encoding), rows_done, None)
            while batch := list(islice(rows, max(CAREFUL_BATCH_CELLS // len(self.file_schema), 1))):
                yield table_of(batch, self.file_schema)

    def places(self) -> Iterator[str]:
        dialect = self.layout.dialect
        for lines, cells in read_records(self.location, self.encoding or "utf-8", dialect, self.layout.skip_lines):
            if len(cells) > 1 or not is_blank(cells) or not dialect.separator:
                yield f"line {lines[0]}"

    def _regular_tables(self, encoding: str) -> Iterator[pa.Table]:
        dialect = self.layout.dialect
        if dialect.spaced:
            raise _IrregularError
        parsing = pa.csv.ParseOptions(
            delimiter=dialect.delimiter,
            quote_char='"' if dialect.quoted else False,
            newlines_in_values=dialect.quoted,
            ignore_empty_lines=bool(dialect.separator),
        )
        conversion = pa.csv.ConvertOptions(column_types=self.file_schema, null_values=[""], strings_can_be_null=True)
        for stream, skip_lines, block_bytes in self._native_streams(encoding):
            reading = pa.csv.ReadOptions(block_size=block_bytes, skip_rows=skip_lines, column_names=self.layout.columns)
            for batch in pa.csv.open_csv(stream, reading, parsing, conversion):
                if any(map(self._may_hide_rows, batch.columns)):
                    raise _IrregularError
                yield pa.Table.from_batches([batch])

    def _native_streams(self, encoding: str) -> Iterator[tuple[pa.NativeFile, int, int]]:
        """UTF-8 streams of whole rows, each with the lines to skip and the size of its blocks.

        Arrow reads ahead on a thread of its own. If that thread called Python, to decode or to fetch, a program that
        stopped in the middle of a file would hang or crash on exit.
        """
        if encoding == encodings.UTF8 and not is_url(self.path):
            yield self.location.stream(), self.layout.skip_lines, BLOCK_BYTES
            return
        for _, block in read_blocks(self.location, encoding, BLOCK_BYTES, self.layout.skip_lines):
            copy = pa.BufferOutputStream()
            size = copy.write(block.encode())
            yield pa.BufferReader(copy.getvalue()), 0, size

    def _may_hide_rows(self, cells: pa.StringArray) -> bool:
        """Arrow takes all that follows an unclosed quote as one cell, without complaint."""
        data = cells.buffers()[2].to_pybytes()
        if b"\n" not in data and b"\r" not in data:
            return False
        multiline = cells.filter(pc.match_substring_regex(cells, r"[\r\n]"))
        separators = pc.max(pc.count_substring(multiline, self.layout.dialect.delimiter)).as_py() or 0
        ends_in_line_break = pc.any(pc.match_substring_regex(multiline, r"[\r\n]$")).as_py()
        return bool(separators >= len(self.file_schema) - 1 or ends_in_line_break)

    def _careful_rows(self, encoding: str) -> Iterator[Row]:
        layout, width = self.layout, len(self.file_schema)
        for lines, cells in read_records(self.location, encoding, layout.dialect, layout.skip_lines):
            if len(cells) != width:
                if len(cells) > width and (len(cells) > layout.max_cells or not is_blank(cells[width:])):
                    if not is_blank(cells):
                        problem = f"has {len(cells)} cells, but the table has {width} columns"
                        raise broken(self.location, lines[0], f"{problem}; check its quotes, or pass --separator")
                elif len(cells) <= 1 and is_blank(cells) and layout.dialect.separator:
                    continue
                elif len(cells) < width and not is_blank(cells) and not self.has_warned:
                    self.has_warned = True
                    message = "%s, line %d has %d of %d cells; short rows are filled with empty cells"
                    logger.warning(message, self.location.name, lines[0], len(cells), width)
            yield cells


class _IrregularError(Exception):
    """Rows that Arrow would misread."""


def text_piece(location: Location, options: ReadOptions) -> Piece:
    encoding = options.encoding and encodings.normal_name(options.encoding)
    if encoding is None and not encodings.is_plain(location.head(encodings.BLOCK_BYTES)):
        encoding = encodings.detect(location)
    layout, head = sniff(location, encoding or encodings.UTF8, options)
    schema = pa.schema([(name, pa.string()) for name in layout.columns])
    totals = Totals.learn(table_of(head, schema)) if head else None
    return TextPiece(location=location, file_schema=schema, layout=layout, encoding=encoding, totals=totals)


def table_of(rows: Sequence[Row], schema: pa.Schema) -> pa.Table:
    """Empty and missing cells become nulls."""
    columns = [[row[index] or None if index < len(row) else None for row in rows] for index in range(len(schema))]
    return pa.table(columns, schema=schema)
