"""Reading Parquet and Arrow files."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq

from gpumatch.errors import InputError
from gpumatch.files.locations import Location
from gpumatch.files.piece import Piece

PIECE_ROWS = 1_000_000
BATCH_CELLS = 1 << 23
READ_BUFFER_BYTES = 1 << 20


@dataclass(kw_only=True)
class ParquetPiece(Piece):
    row_groups: list[int]

    def _read(self, columns: list[str]) -> Iterator[pa.Table]:
        with self.location.open() as source:
            file = pq.ParquetFile(source, pre_buffer=False, buffer_size=READ_BUFFER_BYTES)
            for batch in file.iter_batches(_batch_rows(self.file_schema), self.row_groups, columns):
                yield pa.Table.from_batches([batch])


class ArrowPiece(Piece):
    def _read(self, columns: list[str]) -> Iterator[pa.Table]:
        size = _batch_rows(self.file_schema)
        reader = _open_arrow(self.location)
        is_file = isinstance(reader, pa.ipc.RecordBatchFileReader)
        for batch in map(reader.get_batch, range(reader.num_record_batches)) if is_file else reader:
            for start in range(0, batch.num_rows, size):
                yield pa.Table.from_batches([batch.slice(start, size)])


def parquet_pieces(location: Location) -> list[Piece]:
    with location.open() as source:
        file = pq.ParquetFile(source)
    schema = _checked(file.schema_arrow, location)
    sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
    runs: list[list[int]] = [[]]
    rows = 0
    for group, size in enumerate(sizes):
        if rows >= PIECE_ROWS:
            runs.append([])
            rows = 0
        runs[-1].append(group)
        rows += size
    return [
        ParquetPiece(location=location, file_schema=schema, row_groups=run, row_count=sum(sizes[i] for i in run))
        for run in runs
    ]


def arrow_piece(location: Location) -> Piece:
    return ArrowPiece(location=location, file_schema=_checked(_open_arrow(location).schema, location))


def _open_arrow(location: Location) -> pa.ipc.RecordBatchFileReader | pa.ipc.RecordBatchStreamReader:
    if location.head(6) == b"ARROW1":
        return pa.ipc.open_file(location.open())
    return pa.ipc.open_stream(location.stream())


def _batch_rows(schema: pa.Schema) -> int:
    return min(1 << 20, BATCH_CELLS // len(schema))


def _checked(schema: pa.Schema, location: Location) -> pa.Schema:
    if repeated := [name for name in schema.names if len(schema.get_all_field_indices(name)) > 1]:
        raise InputError(f"{location.name} has two columns named {repeated[0]!r}")
    return schema.remove_metadata()
