"""Reading CSV, TSV and lists of names."""

import logging
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.files.formats import Format
from gpumatch.files.header import Row, is_blank
from gpumatch.files.layout import Layout, sniff
from gpumatch.files.lines import NUMBER_OR_DATE, Lines, as_stream, open_lines
from gpumatch.files.locations import InputFile
from gpumatch.files.options import ReadOptions
from gpumatch.files.piece import NumberedRows, Piece
from gpumatch.files.spans import ByteSpan, spans_of
from gpumatch.files.totals import Totals

logger = logging.getLogger(__name__)

PADDED_BATCH_CELLS = 1 << 18


@dataclass(kw_only=True)
class TextPiece(Piece):
    """Arrow reads a block of regular rows. In any other block, Python's reader pads or names each odd row."""

    layout: Layout
    kinds: list[set[str]]
    """What each column's cells are in the first regular rows."""
    span: ByteSpan | None = None
    """The part of a large file that this piece is."""
    has_warned: bool = False
    unit = "line"

    def _read(self, columns: list[str]) -> Iterator[NumberedRows]:
        # Every column is parsed, so that a broken row stops the first pass and not the last.
        with self._open() as text:
            for first, block in text.blocks():
                rows = self._checked_rows(text, first, block)
                if (table := self._regular_table(block)) is not None:
                    yield table, (line for line, _ in rows)
                    continue
                while batch := dict(islice(rows, PADDED_BATCH_CELLS // len(self.file_schema))):
                    yield _padded_table(batch.values(), self.file_schema), batch.keys()

    def _open(self) -> AbstractContextManager[Lines]:
        where = {} if self.span is None else vars(self.span)
        return open_lines(self.location, self.layout.encoding, self.layout.skip_lines, **where)

    def _whole_file(self) -> Piece:
        return replace(self, span=None)

    def _regular_table(self, block: str) -> pa.Table | None:
        from pyarrow import csv

        dialect = self.layout.dialect
        if dialect.spaced:
            return None
        parsing = csv.ParseOptions(
            delimiter=dialect.delimiter,
            quote_char='"' if dialect.quoted else False,
            ignore_empty_lines=bool(dialect.separator),
        )
        conversion = csv.ConvertOptions(
            column_types=self.file_schema, null_values=[""], strings_can_be_null=True, check_utf8=False
        )
        stream = as_stream(block)
        at_once = csv.ReadOptions(column_names=self.layout.columns, block_size=stream.size() + 1, use_threads=False)
        try:
            table = csv.read_csv(stream, at_once, parsing, conversion)
        except pa.ArrowInvalid:
            return None
        return None if any(self._may_hide_rows(cells) for column in table.columns for cells in column.chunks) else table

    def _may_hide_rows(self, cells: pa.StringArray) -> bool:
        """Tell whether a cell may hold whole rows, since Arrow takes all that follows a stray quote as one cell."""
        data = cells.buffers()[2].to_pybytes()
        if b"\n" not in data and b"\r" not in data:
            return False
        multiline = cells.filter(pc.match_substring_regex(cells, r"[\r\n]"))
        separators = pc.max(pc.count_substring(multiline, self.layout.dialect.delimiter)).as_py() or 0
        ends_in_line_break = pc.any(pc.match_substring_regex(multiline, r"[\r\n]$")).as_py()
        return bool(separators >= len(self.file_schema) - 1 or ends_in_line_break)

    def _checked_rows(self, text: Lines, first: int, block: str) -> Iterator[tuple[int, Row]]:
        layout, width = self.layout, len(self.file_schema)
        for lines, cells in text.records(first, block, layout.dialect):
            if len(cells) == width:
                pass
            elif is_blank(cells):
                if len(cells) <= 1 and layout.dialect.separator:
                    continue
            elif not is_blank(cells[width:]) or (len(cells) > layout.max_cells and self._is_shifted(cells)):
                problem = f"has {len(cells)} cells, but the table has {width} columns"
                raise text.broken(lines[0], f"{problem}; check its quotes, or pass --separator")
            elif len(cells) < width and not self.has_warned:
                self.has_warned = True
                message = "%s, line %d has %d of %d cells; short rows are filled with empty cells"
                logger.warning(message, self.location.name, lines[0], len(cells), width)
            yield lines[0], cells

    def _is_shifted(self, cells: Row) -> bool:
        """Tell a row that a separator inside a cell has pushed to the right from one that only ends in a separator."""
        return any(cell.strip() and _kind(cell) not in kinds for cell, kinds in zip(cells, self.kinds, strict=False))


def _kind(cell: str) -> str:
    if NUMBER_OR_DATE.fullmatch(cell):
        return "number"
    return "text after a space" if cell.startswith(" ") else "text"  # as INC is in ACME, INC


def text_pieces(location: InputFile, format_: Format | None, options: ReadOptions) -> list[Piece]:
    """Return a text file as one piece or, if it is large, as several."""
    layout, head = sniff(location, format_, options)
    schema = pa.schema([(name, pa.string()) for name in layout.columns])
    totals = Totals.learn(_padded_table(head, schema)) if head and len(schema) > 1 else None
    regular = [row for row in head if len(row) == len(schema)]
    kinds = [{_kind(row[at]) for row in regular if row[at].strip()} for at in range(len(schema))]
    whole = TextPiece(location=location, file_schema=schema, layout=layout, kinds=kinds, totals=totals)
    spans = spans_of(location, layout)
    return [replace(whole, span=span, ends_file=span is spans[-1]) for span in spans] or [whole]


def _padded_table(rows: Collection[Row], schema: pa.Schema) -> pa.Table:
    """Return the rows as a table, with nulls for empty and missing cells."""
    columns = [[row[index] or None if index < len(row) else None for row in rows] for index in range(len(schema))]
    return pa.table(columns, schema=schema)
