"""The unit of reading."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count

import pyarrow as pa

from gpumatch.errors import InputError
from gpumatch.files.columns import is_text
from gpumatch.files.locations import Location, reading
from gpumatch.files.totals import Totals


@dataclass(kw_only=True)
class Piece(ABC):
    """Consecutive rows of one file, which a thread or another process can read on its own."""

    location: Location
    file_schema: pa.Schema
    row_count: int | None = None
    totals: Totals | None = None
    """How to know total rows, in the formats that people lay out by hand."""
    schema: pa.Schema = None
    """The schema of all the inputs together."""
    sources: dict[str, str] = field(default_factory=dict)
    """The file's own name for each column of `schema` that it has."""

    @property
    def path(self) -> str:
        return self.location.path

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """The rows, in tables of bounded size. None of them is empty."""
        for rows, _ in self._conformed(columns):
            yield rows

    def batches_with_names(
        self, column: str, columns: Sequence[str] | None = None
    ) -> Iterator[tuple[pa.Table, pa.ChunkedArray]]:
        """Each of `batches(columns)`, with its names to match: `column` as text, and null in total rows."""
        wanted = self.schema.names if columns is None else list(columns)
        for rows, as_stored in self._conformed(list(dict.fromkeys([*wanted, column]))):
            names = rows[column] if is_text(rows[column].type) else self._cast(rows[column], pa.string(), column)
            if self.totals and column in self.sources:
                names = self.totals.blank_out(names, as_stored, self.sources[column])
            yield rows.select(wanted), names

    def places(self) -> Iterator[str]:
        """Where a user finds each row, such as "line 5"."""
        return (f"row {number}" for number in count(1))

    @abstractmethod
    def _read(self, columns: list[str]) -> Iterator[pa.Table]:
        """The rows as the file has them, with at least these of its columns."""

    def _conformed(self, columns: Sequence[str] | None) -> Iterator[tuple[pa.Table, pa.Table]]:
        schema = self.schema if columns is None else pa.schema([self.schema.field(name) for name in columns])
        stored = {self.sources.get(name) for name in schema.names}
        with reading(self.location.name):
            for table in self._read([name for name in self.file_schema.names if name in stored]):
                if table.num_rows:
                    yield pa.Table.from_arrays([self._column(table, wanted) for wanted in schema], schema=schema), table

    def _column(self, table: pa.Table, wanted: pa.Field) -> pa.ChunkedArray:
        source = self.sources.get(wanted.name)
        if source in table.column_names:
            return self._cast(table[source], wanted.type, wanted.name)
        constant = dict(self.location.partition).get(source or "")
        if source is None or constant is None:
            return pa.nulls(table.num_rows, wanted.type)
        return pa.repeat(constant, table.num_rows).cast(wanted.type)

    def _cast(self, values: pa.ChunkedArray, type_: pa.DataType, column: str) -> pa.ChunkedArray:
        try:
            return values if values.type == type_ else values.cast(type_)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError) as error:
            message = f"{self.location.name}: column {column!r} holds {values.type}, which cannot be read as {type_}"
            raise InputError(message) from error
