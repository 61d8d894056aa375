"""Columns that are worked out from a file's own as it is read."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields

import pyarrow as pa

from gpumatch.files.piece import NumberedRows, Piece


@dataclass(frozen=True)
class Derived:
    needs: Sequence[str]
    """The columns that `compute` is given, by their names in the inputs' schema."""
    type: pa.DataType
    compute: Callable[[pa.Table], pa.Array | pa.ChunkedArray]


@dataclass(kw_only=True)
class DerivedPiece(Piece):
    """Another piece's rows, with more columns."""

    inner: Piece
    derived: dict[str, Derived]

    @classmethod
    def of(cls, inner: Piece, derived: dict[str, Derived], schema: pa.Schema) -> "DerivedPiece":
        shared = {field.name: getattr(inner, field.name) for field in fields(Piece)}
        kept = [field for field in inner.file_schema if field.name not in derived]
        shared["file_schema"] = pa.schema([*kept, *((name, how.type) for name, how in derived.items())])
        shared |= {"schema": schema, "sources": inner.sources | {name: name for name in derived}}
        return cls(**shared, inner=inner, derived=derived)

    def places(self) -> Iterator[str]:
        return self.inner.places()

    def place_of(self, column: str, text: str) -> str | None:
        """Return where the first cell with this text is, in the columns that a derived one comes from."""
        own = self.derived[column].needs if column in self.derived else [column]
        return next(filter(None, (self.inner.place_of(name, text) for name in own)), None)

    def _read(self, columns: list[str]) -> Iterator[NumberedRows]:
        wanted = {name: how for name, how in self.derived.items() if name in columns}
        needs = list(dict.fromkeys(name for how in wanted.values() for name in how.needs))
        own = {*columns, *map(self.inner.sources.get, needs)}
        for stored, numbers in self.inner._read([name for name in self.inner.file_schema.names if name in own]):
            rows = self.inner._conformed(stored, needs)
            stored = stored.drop_columns([name for name in stored.column_names if name in self.derived])
            for name, how in wanted.items():
                stored = stored.append_column(name, how.compute(rows))
            yield stored, numbers
