"""Adding rows. A long run stages them in short transactions, and they join the catalog in one more."""

import time
from collections.abc import Container, Mapping
from contextlib import suppress

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from gpumatch.catalog import bulk, tables
from gpumatch.catalog.database import Catalog
from gpumatch.catalog.tables import BATCH, LIVE
from gpumatch.errors import GpumatchError

Additions = Mapping[sa.Table, pa.Table]
"""The rows that a run adds to each table."""
_runs = tables.runs.c
_STAGED = sa.select(_runs.id).where(_runs.revision.is_(None))
_BEGIN = tables.runs.insert().returning(_runs.id)
_NEXT_REVISION = sa.select(sa.func.coalesce(sa.func.max(tables.runs.alias().c.revision), 0) + 1).scalar_subquery()
_FINISH = tables.runs.update().where(_runs.id == sa.bindparam("run_id")).values(revision=_NEXT_REVISION)


def add_now(connection: sa.Connection, added: Additions) -> None:
    """Store a few rows as a finished run."""
    connection.execute(_FINISH, {"run_id": _add(connection, LIVE, added)})


class Staging:
    """A batch run's rows, which nobody sees until `switch`. Call `close` whatever happens.

    It is overtaken if another batch run switches after the `revision` that its rows were matched against, since the
    two could have given one merchant two ids.
    """

    def __init__(self, catalog: Catalog, revision: int) -> None:
        self._catalog, self._matched_at = catalog, revision
        self.run_id = 0
        self._overtaken: set[int] = set()

    def write(self, added: Additions) -> bool:
        """Stage the rows, and return False if the run has been overtaken."""
        large = {table: rows for table, rows in added.items() if len(rows) > bulk.ROWS_AT_ONCE // 4}
        with self._catalog.writing() as connection:
            if self._is_overtaken(connection):
                return False
            self.run_id = _add(connection, BATCH, added, except_for=large)
        for table, rows in large.items():
            rows = _of_run(rows, self.run_id)
            for cells in bulk.as_cells(rows, self._catalog.engine.dialect):  # meanwhile other writers get their turn
                with self._catalog.writing() as connection:
                    if self._is_overtaken(connection):
                        return False
                    bulk.insert_tuples(connection, table, rows.column_names, cells)
        return True

    def switch(self, connection: sa.Connection) -> bool:
        """Finish the run, which overtakes every other staged run, or return False if it has been overtaken itself."""
        if self._is_overtaken(connection):
            return False
        self._overtaken = set(connection.scalars(_STAGED))
        connection.execute(_FINISH, {"run_id": self.run_id})
        return True

    def close(self) -> None:
        """Remove the rows that will never join the catalog."""
        with suppress(GpumatchError):  # the next run will
            with self._catalog.reading() as connection:
                staged = set(connection.scalars(_STAGED))
            # If this run is still staged, its switch was never committed, and it has overtaken nobody.
            for run_id in [self.run_id] if self.run_id in staged else staged & self._overtaken:
                _discard(self._catalog, run_id)

    def _is_overtaken(self, connection: sa.Connection) -> bool:
        later = sa.select(_runs.id).where(_runs.revision > self._matched_at, _runs.kind == BATCH)
        return connection.scalar(later) is not None


def _add(connection: sa.Connection, kind: str, added: Additions, except_for: Container[sa.Table] = ()) -> int:
    """Insert a run that is not finished yet, with its rows, and return its id."""
    run = {"kind": kind, "descriptors": len(added.get(tables.descriptors, ()))}
    run_id: int = connection.execute(_BEGIN, run).scalar_one()
    for table, rows in added.items():
        if len(rows) and table not in except_for:
            bulk.insert(connection, table, _of_run(rows, run_id))
    return run_id


def _of_run(rows: pa.Table, run_id: int) -> pa.Table:
    return rows.append_column("run_id", [np.full(len(rows), run_id)])


def _discard(catalog: Catalog, run_id: int) -> None:
    for table in tables.OF_A_RUN:
        while _delete_some(catalog, table, run_id):
            time.sleep(0.02)  # SQLite has no queue of writers
    with catalog.writing() as connection:
        connection.execute(tables.runs.delete().where(_runs.id == run_id))


def _delete_some(catalog: Catalog, table: sa.Table, run_id: int) -> bool:
    """Delete some of a run's rows, and return whether there may be more."""
    place: sa.ColumnClause[int] = sa.literal_column("rowid" if catalog.engine.name == "sqlite" else "ctid")
    some = sa.select(place).select_from(table).where(table.c.run_id == run_id).limit(bulk.ROWS_AT_ONCE)
    with catalog.writing() as connection:
        return connection.execute(table.delete().where(place.in_(some.correlate(None)))).rowcount == bulk.ROWS_AT_ONCE
