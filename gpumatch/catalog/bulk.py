"""Arrow tables into and out of the database, past SQLAlchemy's work per row."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import cache, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from gpumatch.compute.text import STRING
from gpumatch_kernels.primitives import Array

ROWS_AT_ONCE = 20_000
ROWS_PER_INSERT = 50
"""SQLite takes rows twice as fast when one statement holds many of them."""
Among = Callable[[sa.ColumnElement[Any]], sa.ColumnElement[bool]]
_ARROW_TYPES = {int: pa.int64(), float: pa.float64(), bool: pa.bool_(), str: STRING}


def read(connection: sa.Connection, query: sa.Select[Any]) -> pa.Table:
    """Return a query's rows as a table."""
    with connection.execute(query) as result:
        return _Layout(query, connection.dialect).table_of(result.cursor)


def among(connection: sa.Connection, column: sa.ColumnElement[Any], values: Any) -> sa.ColumnElement[bool]:
    """Return the condition `column IN values`, for an array of any length. The values travel as one parameter."""
    return _among(connection.dialect, sa.literal(_as_json(values)), column)


def _among(dialect: sa.Dialect, listed: sa.ColumnElement[str], column: sa.ColumnElement[Any]) -> sa.ColumnElement[bool]:
    if dialect.name == "sqlite":
        return column.in_(sa.select(sa.column("value")).select_from(sa.func.json_each(listed)))
    items = sa.func.json_array_elements_text(sa.cast(listed, sa.JSON)).column_valued()
    return column.in_(sa.select(sa.cast(items, sa.BigInteger) if column.type.python_type is int else items))


def _as_json(values: Any) -> str:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        values = values.to_pylist()
    return json.dumps(values.tolist() if isinstance(values, np.ndarray) else values)


class _Layout:
    """How a query's rows become a table."""

    def __init__(self, query: sa.Select[Any], dialect: sa.Dialect) -> None:
        columns = query.selected_columns.items()
        self._schema = pa.schema([(name, _ARROW_TYPES[column.type.python_type]) for name, column in columns])
        boolean = pa.int8() if dialect.name == "sqlite" else pa.bool_()  # SQLite gives booleans as numbers
        fields = [field.with_type(boolean) if field.type == pa.bool_() else field for field in self._schema]
        self._row, self._empty = pa.struct(fields), cache(self._schema.empty_table)

    def table_of(self, cursor: Any) -> pa.Table:
        batches = [pa.array(rows, self._row) for rows in iter(lambda: cursor.fetchmany(ROWS_AT_ONCE), [])]
        if not batches:
            return self._empty()
        return pa.Table.from_arrays(pa.concat_arrays(batches).flatten(), schema=self._schema)


class Query:
    """A query that the service waits for. It is compiled once, since that takes far longer than running it.

    `build` is given a function that makes the condition `column IN wanted`. Other parameters are passed by name.
    """

    def __init__(self, build: Callable[[Among], sa.Select[Any]]) -> None:
        self._build = build
        self._compiled: dict[str, tuple[Any, dict[str, Any], _Layout]] = {}

    def read(self, connection: sa.Connection, wanted: Any = (), **parameters: Any) -> pa.Table:
        """Return the query's rows as a table."""
        with self._run(connection, wanted, parameters) as cursor:
            return self._compiled[connection.dialect.name][2].table_of(cursor)

    def rows(self, connection: sa.Connection, wanted: Any = (), **parameters: Any) -> list[tuple[Any, ...]]:
        """Return the query's rows as tuples, which is quicker for a few."""
        with self._run(connection, wanted, parameters) as cursor:
            return list(cursor.fetchall())

    def _run(self, connection: sa.Connection, wanted: Any, parameters: dict[str, Any]) -> closing[Any]:
        dialect = connection.dialect
        if dialect.name not in self._compiled:
            query = self._build(partial(_among, dialect, sa.bindparam("wanted", "", sa.Text)))
            compiled = query.compile(dialect=dialect)
            self._compiled[dialect.name] = compiled, dict(compiled.params), _Layout(query, dialect)
        compiled, constants, _ = self._compiled[dialect.name]
        values = constants | parameters | {"wanted": _as_json(wanted)}
        cursor = connection.connection.cursor()
        given = [values[name] for name in compiled.positiontup] if compiled.positional else values
        cursor.execute(compiled.string, given)
        return closing(cursor)


def insert(connection: sa.Connection, table: sa.Table, rows: pa.Table) -> None:
    """Insert rows whose columns are named as the table's are."""
    for cells in as_cells(rows, connection.dialect):
        insert_tuples(connection, table, rows.column_names, cells)


def as_cells(rows: pa.Table, dialect: sa.Dialect) -> Iterator[Array]:
    """Yield a table's rows, ROWS_AT_ONCE at a time, as matrices of the Python values that a driver takes fastest."""
    is_sqlite = dialect.name == "sqlite"
    for start in range(0, len(rows), ROWS_AT_ONCE):
        batch = rows.slice(start, ROWS_AT_ONCE)
        # Python's sqlite3 looks for an adapter for each None and bool. SQLite stores a NaN as null.
        cells = np.full(batch.shape, np.nan if is_sqlite else None, object)
        for at, column in enumerate(batch.columns):
            given = slice(None)
            if column.null_count:
                given, column = column.is_valid().to_numpy(), column.drop_null()
            if column.type in (STRING, pa.string()):
                column = storable(column)
            elif column.type == pa.bool_() and is_sqlite:
                column = column.cast(pa.int8())
            cells[given, at] = column.to_numpy()
        yield cells


def insert_tuples(connection: sa.Connection, table: sa.Table, columns: list[str], rows: Sequence[Any] | Array) -> None:
    """Insert rows that each hold a Python value for each of some columns."""
    target = f"{table.name} ({', '.join(map(connection.dialect.identifier_preparer.quote, columns))})"
    cells = np.asarray(rows, object)
    with closing(connection.connection.cursor()) as cursor:
        if connection.dialect.name == "postgresql":
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in cells.tolist():
                    copy.write_row(row)
            return
        left_over, row = len(cells) % ROWS_PER_INSERT, f"({','.join('?' * len(columns))})"
        for part, count in ((cells[:left_over], 1), (cells[left_over:], ROWS_PER_INSERT)):
            if len(part):  # OR FAIL needs no journal for each statement, and a failure ends the transaction anyway
                statement = f"INSERT OR FAIL INTO {target} VALUES {','.join([row] * count)}"
                cursor.executemany(statement, part.reshape(-1, count * len(columns)).tolist())


def storable(texts: Any) -> Any:
    """Replace NUL, which PostgreSQL cannot hold, by another control character."""
    return pc.replace_substring(texts, "\0", "\x1a")
