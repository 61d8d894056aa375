"""Reading Parquet and Arrow files."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise

import pyarrow as pa

from gpumatch.errors import InputError
from gpumatch.files.columns import notes_of
from gpumatch.files.locations import InputFile
from gpumatch.files.piece import NumberedRows, Piece

PIECE_ROWS = 1_000_000
BATCH_CELLS = 1 << 23
READ_BUFFER_BYTES = 1 << 20


@dataclass(kw_only=True)
class ParquetPiece(Piece):
    row_groups: list[int]
    rows_before: int
    batch_rows: int | None = None

    def _read(self, columns: list[str]) -> Iterator[NumberedRows]:
        import pyarrow.parquet as pq

        if not self.row_groups:  # older versions of Arrow would read the first
            return
        with self.location.open() as source:
            file = pq.ParquetFile(source, pre_buffer=False, buffer_size=READ_BUFFER_BYTES)
            batches = file.iter_batches(self.batch_rows or _batch_rows(self.file_schema), self.row_groups, columns)
            yield from _numbered(batches, self.rows_before)


class ArrowPiece(Piece):
    def _read(self, columns: list[str]) -> Iterator[NumberedRows]:
        size, reader = _batch_rows(self.file_schema), _open_arrow(self.location)
        is_file = isinstance(reader, pa.ipc.RecordBatchFileReader)
        batches = map(reader.get_batch, range(reader.num_record_batches)) if is_file else reader
        return _numbered((batch.slice(start, size) for batch in batches for start in range(0, len(batch), size)), 0)


def parquet_pieces(location: InputFile) -> list[Piece]:
    """Return a file as runs of row groups, with about PIECE_ROWS rows in each."""
    import pyarrow.parquet as pq

    with location.open() as source:
        file = pq.ParquetFile(source)
    schema = _checked(file.schema_arrow, location)
    sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
    before = [0, *accumulate(sizes)]
    starts = [0]
    for group in range(len(sizes)):
        if before[group] - before[starts[-1]] >= PIECE_ROWS:
            starts.append(group)
    return [
        ParquetPiece(
            location=location,
            file_schema=schema,
            row_groups=list(range(start, stop)),
            rows_before=before[start],
            row_count=before[stop] - before[start],
        )
        for start, stop in pairwise([*starts, len(sizes)])
    ]


def arrow_piece(location: InputFile) -> Piece:
    return ArrowPiece(location=location, file_schema=_checked(_open_arrow(location).schema, location))


def _numbered(batches: Iterable[pa.RecordBatch], before: int) -> Iterator[NumberedRows]:
    for batch in batches:
        yield pa.Table.from_batches([batch]), range(before + 1, before + 1 + len(batch))
        before += len(batch)


def _open_arrow(location: InputFile) -> pa.ipc.RecordBatchFileReader | pa.ipc.RecordBatchStreamReader:
    if location.head(6) == b"ARROW1":
        return pa.ipc.open_file(location.open())
    return pa.ipc.open_stream(location.stream())


def _batch_rows(schema: pa.Schema) -> int:
    return min(1 << 20, BATCH_CELLS // len(schema))


def _checked(schema: pa.Schema, location: InputFile) -> pa.Schema:
    if repeated := [name for name in schema.names if len(schema.get_all_field_indices(name)) > 1]:
        raise InputError(f"{location.name} has two columns named {repeated[0]!r}")
    return pa.schema(list(schema), notes_of(schema))
