"""Arrow tables into and out of the database, past SQLAlchemy's work per row."""

import json
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from gpumatch.compute.text import STRING

ROWS_AT_ONCE = 20_000
Among = Callable[[sa.ColumnElement[Any]], sa.ColumnElement[bool]]
_ARROW_TYPES = {int: pa.int64(), float: pa.float64(), bool: pa.bool_(), str: STRING}


def read(connection: sa.Connection, query: sa.Select[Any]) -> pa.Table:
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
    if isinstance(values, np.ndarray):
        return json.dumps(values.tolist())
    return json.dumps(values if isinstance(values, list | tuple) else values.to_pylist())


class _Layout:
    """How a query's rows become a table."""

    def __init__(self, query: sa.Select[Any], dialect: sa.Dialect) -> None:
        columns = query.selected_columns.items()
        self._schema = pa.schema([(name, _ARROW_TYPES[column.type.python_type]) for name, column in columns])
        boolean = pa.int8() if dialect.name == "sqlite" else pa.bool_()  # SQLite gives booleans as numbers
        self._row = pa.struct(
            [field.with_type(boolean) if field.type == pa.bool_() else field for field in self._schema]
        )

    def table_of(self, cursor: Any) -> pa.Table:
        batches = [pa.array(rows, self._row) for rows in iter(lambda: cursor.fetchmany(ROWS_AT_ONCE), [])]
        if not batches:
            return self._empty
        return pa.Table.from_arrays(pa.concat_arrays(batches).flatten(), schema=self._schema)

    @cached_property
    def _empty(self) -> pa.Table:
        return self._schema.empty_table()


class Query:
    """A query that the service waits for. It is compiled once, since that takes far longer than running it.

    `build` is given a function that makes the condition `column IN wanted`. Other parameters are passed by name.
    """

    def __init__(self, build: Callable[[Among], sa.Select[Any]]) -> None:
        self._build = build
        self._compiled: dict[str, tuple[Any, dict[str, Any], _Layout]] = {}

    def read(self, connection: sa.Connection, wanted: Any = (), **parameters: Any) -> pa.Table:
        with self._run(connection, wanted, parameters) as cursor:
            return self._compiled[connection.dialect.name][2].table_of(cursor)

    def rows(self, connection: sa.Connection, wanted: Any = (), **parameters: Any) -> list[tuple[Any, ...]]:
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
        cursor.execute(
            compiled.string, [values[name] for name in compiled.positiontup] if compiled.positional else values
        )
        return closing(cursor)


def insert(connection: sa.Connection, table: sa.Table, rows: pa.Table) -> None:
    """Insert rows whose columns are named as the table's are."""
    for batch in as_tuples(rows):
        insert_tuples(connection, table, rows.column_names, batch)


def as_tuples(rows: pa.Table) -> Iterator[list[tuple[Any, ...]]]:
    for start in range(0, len(rows), ROWS_AT_ONCE):
        yield list(zip(*(_as_list(column) for column in rows.slice(start, ROWS_AT_ONCE).columns), strict=True))


def insert_tuples(connection: sa.Connection, table: sa.Table, columns: list[str], rows: list[tuple[Any, ...]]) -> None:
    target = f"{table.name} ({', '.join(map(connection.dialect.identifier_preparer.quote, columns))})"
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql(f"INSERT INTO {target} VALUES ({', '.join('?' * len(columns))})", rows)
        return
    with closing(connection.connection.cursor()) as cursor, cursor.copy(f"COPY {target} FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)


def storable(texts: Any) -> Any:
    """Replace NUL, which PostgreSQL cannot hold, by another control character."""
    return pc.replace_substring(texts, "\0", "\x1a")


def _as_list(column: pa.ChunkedArray) -> list[Any]:
    """Return Python values. NumPy makes them faster than Arrow does, but turns a null number into NaN."""
    if column.type == STRING:
        column = storable(column)
    is_safe = column.type == STRING or not column.null_count
    values: list[Any] = column.to_numpy().tolist() if is_safe else column.to_pylist()
    return values
