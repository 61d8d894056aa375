"""Arrow tables into and out of the database, past SQLAlchemy's work per row."""

import json
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from gpumatch.compute.text import STRING

ROWS_AT_ONCE = 20_000
_ARROW_TYPES = {int: pa.int64(), float: pa.float64(), bool: pa.bool_(), str: STRING}


def read(connection: sa.Connection, query: sa.Select[Any]) -> pa.Table:
    schema = pa.schema(
        [(name, _ARROW_TYPES[column.type.python_type]) for name, column in query.selected_columns.items()]
    )
    is_sqlite = connection.dialect.name == "sqlite"  # which gives booleans as numbers
    row = pa.struct(
        [field.with_type(pa.int8()) if is_sqlite and field.type == pa.bool_() else field for field in schema]
    )
    with connection.execute(query) as result:
        batches = [pa.array(rows, row) for rows in iter(lambda: result.cursor.fetchmany(ROWS_AT_ONCE), [])]
    return pa.Table.from_struct_array(pa.concat_arrays([pa.array([], row), *batches])).cast(schema)


def among(connection: sa.Connection, column: sa.ColumnElement[Any], values: Any) -> sa.ColumnElement[bool]:
    """Return the condition `column IN values`, for an array of any length. The values travel as one parameter."""
    listed = sa.literal(json.dumps(values.to_pylist() if hasattr(values, "to_pylist") else values.tolist()))
    if connection.dialect.name == "sqlite":
        return column.in_(sa.select(sa.column("value")).select_from(sa.func.json_each(listed)))
    items = sa.func.json_array_elements_text(sa.cast(listed, sa.JSON)).column_valued()
    return column.in_(sa.select(sa.cast(items, sa.BigInteger) if column.type.python_type is int else items))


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
