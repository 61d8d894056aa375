"""The unit of reading."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, pairwise
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.errors import InputError
from gpumatch.files.columns import CellError, is_text
from gpumatch.files.locations import InputFile, reading
from gpumatch.files.totals import Totals, last_if_labelled
from gpumatch_kernels.primitives import LONGEST_NAME

NumberedRows = tuple[pa.Table, Iterable[int]]
"""Rows, and the line or row of the file that each starts in. The numbers are only worked out when asked for."""


@dataclass(kw_only=True)
class Piece(ABC):
    """Consecutive rows of one file, which a thread or another process can read on its own."""

    location: InputFile
    file_schema: pa.Schema
    row_count: int | None = None
    totals: Totals | None = None
    """How to know total rows, in the formats that people lay out by hand."""
    ends_file: bool = True
    """Whether its last row may be the file's total."""
    schema: pa.Schema = None
    """The schema of all the inputs together."""
    sources: dict[str, str] = field(default_factory=dict)
    """The file's own name for each column of `schema` that it has."""
    unit: ClassVar[str] = "row"

    @property
    def path(self) -> str:
        return self.location.path

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """Return the rows, in tables of bounded size. None of them is empty."""
        return (self._conformed(stored, columns) for stored, _ in self._stored(columns))

    def batches_with_names(
        self, column: str, columns: Sequence[str] | None = None
    ) -> Iterator[tuple[pa.Table, pa.ChunkedArray]]:
        """Yield each of `batches(columns)` with its names to match: `column` as text, and null in total rows."""
        batches = (stored for stored, _ in self._stored(None if columns is None else [*columns, column]))
        for stored, following in pairwise(chain(batches, [None])):
            type_ = self.schema.field(column).type
            names = self._column(stored, column, type_ if is_text(type_) else pa.string())
            _refuse_long_names(names, column)
            if self.totals and column in self.sources:
                names = self.totals.blank_out(names, stored, self.sources[column])
                last = last_if_labelled(names) if following is None and self.ends_file else None
                whole_file = (rows for rows, _ in self._whole_file()._stored(None))
                if last is not None and self.totals.ends_with_sum(whole_file, self.sources[column]):
                    names = pc.if_else(np.arange(len(names)) == last, None, names)
            yield self._conformed(stored, columns), names

    def places(self) -> Iterator[str]:
        """Return where a user finds each row, such as "line 5"."""
        return (f"{self.unit} {number}" for _, numbers in self._stored([]) for number in numbers)

    def place_of(self, column: str, text: str) -> str | None:
        """Return where the first cell with this text is."""
        for stored, numbers in self._stored([column]):
            if (index := pc.index(self._column(stored, column, pa.string()), text).as_py()) >= 0:
                return f"{self.unit} {next(islice(numbers, index, None))}"
        return None

    @abstractmethod
    def _read(self, columns: list[str]) -> Iterator[NumberedRows]:
        """Yield the rows as the file has them, with at least these of its columns."""

    def _whole_file(self) -> "Piece":
        """Return all the rows that a total at the end of this piece may sum."""
        return self

    def _stored(self, columns: Sequence[str] | None) -> Iterator[NumberedRows]:
        wanted = {self.sources.get(name) for name in (self.schema.names if columns is None else columns)}
        with reading(self.location.name):
            for table, numbers in self._read([name for name in self.file_schema.names if name in wanted]):
                if len(table):
                    yield table, numbers

    def _conformed(self, stored: pa.Table, columns: Sequence[str] | None) -> pa.Table:
        schema = self.schema if columns is None else pa.schema([self.schema.field(name) for name in columns])
        return pa.Table.from_arrays([self._column(stored, field.name, field.type) for field in schema], schema=schema)

    def _column(self, stored: pa.Table, name: str, type_: pa.DataType) -> pa.ChunkedArray:
        if name in self.sources and (index := stored.schema.get_field_index(self.sources[name])) >= 0:
            values = stored[index]
        else:
            constant = dict(self.location.partition).get(self.sources.get(name, ""))
            values = pa.chunked_array([pa.repeat(constant, len(stored))])
        try:
            return values if values.type == type_ else values.cast(type_)
        except pa.ArrowException as error:
            message = f"{self.location.name}: column {name!r} holds {values.type}, which cannot be read as {type_}"
            raise InputError(message) from error


def _refuse_long_names(names: pa.ChunkedArray, column: str) -> None:
    if (pc.max(pc.binary_length(names)).as_py() or 0) > LONGEST_NAME:  # bytes are much quicker to count
        is_long = pc.greater(pc.utf8_length(names), LONGEST_NAME)
        CellError.check(column, names, is_long, f"is longer than the limit of {LONGEST_NAME:,} characters")
