"""The passes over Parquet rows on a GPU. They call pylibcudf, because cuDF's frames would turn dates into times."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import cast

import pyarrow as pa
import pyarrow.parquet as pq
import pylibcudf as plc

from gpumatch.compute.agreement import agree_once
from gpumatch.compute.device import Advance
from gpumatch.files import Output, ParquetPiece, Part, Piece
from gpumatch.files.columns import is_text, plain_schema
from gpumatch.files.locations import is_url, reading
from gpumatch.files.output import draft_name, writing
from gpumatch.files.writers import stored_schema
from gpumatch.jobs.rows import RowPasses, Shares
from gpumatch.merchants.rows.annotating import ANSWER_COLUMNS, Annotator
from gpumatch.merchants.rows.counting import count_descriptors

PLAIN = (
    pa.types.is_integer,
    pa.types.is_float32,
    pa.types.is_float64,
    pa.types.is_boolean,
    pa.types.is_date32,
    is_text,
)
"""Types that come through cuDF unchanged."""
CHECKED_ROWS = 100_000


@dataclass(frozen=True)
class CudfRows(RowPasses):
    """Pieces that cuDF cannot take as they are go through Arrow."""

    def _counts_in(self, piece: Piece) -> Iterator[pa.Table]:
        names = self.columns.counted
        if not self._suits(piece, names):
            yield from super()._counts_in(piece)
            return
        keys = _read(piece, names)
        request = plc.groupby.GroupByRequest(keys.columns()[0], [plc.aggregation.count(plc.types.NullPolicy.INCLUDE)])
        distinct, (sizes,) = plc.groupby.GroupBy(keys, plc.types.NullPolicy.INCLUDE).aggregate([request])
        # Groups come in any order, but a task that runs twice must give the same.
        groups = _sorted_by(distinct.columns()[0], plc.Table([*distinct.columns(), *sizes.columns()]))
        *columns, copies = (pa.chunked_array([column.to_arrow()]) for column in groups.columns())
        rows = pa.table(columns, names)
        counts = self.columns.as_counts(rows, rows[self.columns.descriptor])
        counts = counts.set_column(counts.column_names.index("rows"), "rows", copies.cast(pa.int64()))

        def agrees() -> bool:
            found, expected = map(count_descriptors, ([counts], RowPasses(self.columns)._counts_in(piece)))
            return bool(found.sort_by("descriptor") == expected.sort_by("descriptor"))

        agree_once("counting rows", agrees)
        yield counts

    def write_file(self, shares: Shares, all_answers: Iterable[pa.Table], output: Output, advance: Advance) -> int:
        (pieces,), (answers,) = shares, all_answers
        if output.parquet_draft is None or not self._can_write(pieces, answers):
            return super().write_file(shares, [answers], output, advance)
        schema = self._written_schema(pieces[0], answers)
        _write(self._with_answers(pieces, answers, schema, advance), schema, output.name, output.parquet_draft)
        agree_once("writing rows", partial(self._is_as_arrow_writes, pieces[0], output.parquet_draft, answers))
        return sum(piece.row_count or 0 for piece in pieces)

    def write_parts(self, pieces: Sequence[Piece], parts: Sequence[Part], answers: pa.Table, advance: Advance) -> int:
        if is_url(parts[0].path) or not self._can_write(pieces, answers):
            return super().write_parts(pieces, parts, answers, advance)
        schema = self._written_schema(pieces[0], answers)
        for table, part in zip(self._with_answers(pieces, answers, schema, advance), parts, strict=True):
            draft = Path(part.path).with_name(draft_name())
            _write([table], schema, part.name, str(draft))
            with writing(part.name):
                draft.replace(part.path)
        agree_once("writing rows", partial(self._is_as_arrow_writes, pieces[0], parts[0].path, answers))
        return sum(piece.row_count or 0 for piece in pieces)

    def _can_write(self, pieces: Sequence[Piece], answers: pa.Table) -> bool:
        return len(answers) > 0 and all(self._suits(piece, piece.schema.names) for piece in pieces)

    def _written_schema(self, piece: Piece, answers: pa.Table) -> pa.Schema:
        return plain_schema(next(self.annotated([piece], Annotator(answers[:1]))).schema)

    def _with_answers(
        self, pieces: Sequence[Piece], answers: pa.Table, schema: pa.Schema, advance: Advance
    ) -> Iterator[plc.Table]:
        by_descriptor = pa.schema([("descriptor", pa.string()), *list(schema)[-len(ANSWER_COLUMNS) :]])
        descriptors, *added = plc.Table.from_arrow(answers.cast(by_descriptor).combine_chunks()).columns()
        for piece in pieces:
            rows = _read(piece, piece.schema.names).columns()
            found = _look_up(rows[piece.schema.names.index(self.columns.descriptor)], descriptors, plc.Table(added))
            yield plc.Table([*rows, *found.columns()])
            advance(rows[0].size())

    def _suits(self, piece: Piece, names: list[str]) -> bool:
        is_as_stored = isinstance(piece, ParquetPiece) and piece.file_schema == piece.schema
        return (
            bool(is_as_stored and piece.row_count and not is_url(piece.path))
            and is_text(piece.schema.field(self.columns.descriptor).type)
            and all(any(is_plain(piece.schema.field(name).type) for is_plain in PLAIN) for name in names)
        )

    def _is_as_arrow_writes(self, piece: Piece, path: str, answers: pa.Table) -> bool:
        """Compare the first rows of a file with Arrow's. Values are compared as text, so that NaN equals NaN."""
        _, expected = islice(self.annotated([piece], Annotator(answers)), 2)
        with pq.ParquetFile(path) as file:
            found = pa.Table.from_batches([next(file.iter_batches(min(len(expected), CHECKED_ROWS)))])
        expected = expected[: len(found)]
        as_text = pa.schema([(name, pa.large_string()) for name in expected.column_names])
        has_types = found.schema.types == plain_schema(expected.schema).types
        return has_types and bool(found.cast(as_text) == expected.cast(as_text))


def _read(piece: Piece, names: list[str]) -> plc.Table:
    options = (
        plc.io.parquet.ParquetReaderOptions.builder(plc.io.SourceInfo([piece.path])).use_pandas_metadata(False).build()
    )
    options.set_column_names(names)
    options.set_row_groups([cast(ParquetPiece, piece).row_groups])
    with reading(piece.location.name):
        return plc.io.parquet.read_parquet(options).tbl


def _look_up(keys: plc.Column, known: plc.Column, values: plc.Table) -> plc.Table:
    """Return the values at each key's position among the known, or nulls."""
    rows, positions = plc.join.left_join(plc.Table([keys]), plc.Table([known]), plc.types.NullEquality.UNEQUAL)
    (in_order,) = _sorted_by(rows, plc.Table([positions])).columns()
    return plc.copying.gather(values, in_order, plc.copying.OutOfBoundsPolicy.NULLIFY)


def _sorted_by(key: plc.Column, table: plc.Table) -> plc.Table:
    return plc.sorting.sort_by_key(table, plc.Table([key]), [plc.types.Order.ASCENDING], [plc.types.NullOrder.AFTER])


def _write(tables: Iterable[plc.Table], schema: pa.Schema, name: str, path: str) -> None:
    """Write one Parquet file from at least one table."""
    first = next(remaining := iter(tables))
    metadata = plc.io.types.TableInputMetadata(first)
    for column, column_name in zip(metadata.column_metadata, schema.names, strict=True):
        column.set_name(column_name).set_nullability(True)
    with writing(name):
        builder = plc.io.parquet.ChunkedParquetWriterOptions.builder(plc.io.SinkInfo([path]))
        options = builder.metadata(metadata).key_value_metadata([stored_schema(schema)]).build()
        writer = plc.io.parquet.ChunkedParquetWriter.from_options(options)
        for table in chain([first], remaining):
            writer.write(table)
        writer.close([])
