"""Adding rows. A long run stages them in short transactions, and they join the catalog in one more."""

import time
from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from gpumatch.catalog import bulk, stored, tables
from gpumatch.catalog.database import Catalog
from gpumatch.catalog.tables import BATCH, LIVE
from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.string_index import hash_strings
from gpumatch.errors import GpumatchError
from gpumatch.merchants.rules.matching import name_ids

Additions = Mapping[sa.Table, pa.Table]
_runs = tables.runs.c
_STAGED = sa.select(_runs.id).where(_runs.revision.is_(None))


def additions(
    answers: pa.Table, names: pa.Table, merchants: pa.Table, proposals: pa.Table, corrections: pa.Table
) -> Additions:
    """Return the rows to store. They come in the order of each index, so that a transaction rewrites few pages."""
    digests = stored.descriptor_digests(answers["descriptor"])
    name_digests = stored.name_digests(merchants["merchant_name"])
    own_ids, ids = name_ids(answers["words"]), answers["merchant_id"]
    has_merchant, has_own = to_numpy(ids.is_valid()), to_numpy(pc.not_equal(own_ids, ids).fill_null(True))
    members = {
        "owner": np.concatenate([hash_strings(ids)[has_merchant], hash_strings(own_ids)[has_own]]),
        "digest": np.concatenate([digests[has_merchant], digests[has_own]]),
    }
    return {
        tables.descriptors: answers.select(stored.KEPT).append_column("digest", [digests]).sort_by("digest"),
        tables.members: pa.table(members).sort_by("owner"),
        tables.names: names.sort_by([("block", "ascending"), ("start", "ascending")]),
        tables.merchants: merchants.append_column("digest", [name_digests]).sort_by("merchant_id"),
        tables.proposals: proposals,
        tables.corrections: corrections,
    }


def add_now(connection: sa.Connection, added: Additions) -> None:
    """Store a few rows as a finished run."""
    run_id = _begin(connection, LIVE, added)
    for table, rows in added.items():
        bulk.insert(connection, table, _of_run(rows, run_id))
    _finish(connection, run_id)


class Staging:
    """A batch run's rows, which nobody sees until `switch`. Call `close` whatever happens.

    It is overtaken if another batch run switches first, since the two could have given one merchant two ids.
    """

    def __init__(self, catalog: Catalog, revision: int) -> None:
        """`revision` is the one that the rows were matched against."""
        self._catalog, self._revision = catalog, revision
        self.run_id = 0
        self._overtaken: set[int] = set()

    def write(self, added: Additions) -> bool:
        """Stage the rows, and return False if the run has been overtaken."""
        with self._catalog.writing() as connection:
            self.run_id = _begin(connection, BATCH, added)
        for table, rows in added.items():
            rows = _of_run(rows, self.run_id)
            for batch in bulk.as_tuples(rows):  # other writers get their turn while a batch is made
                with self._catalog.writing() as connection:
                    if self._is_overtaken(connection):
                        return False
                    bulk.insert_tuples(connection, table, rows.column_names, batch)
        return True

    def switch(self, connection: sa.Connection) -> bool:
        """Finish the run, which overtakes every other staged run, or return False if it has been overtaken itself."""
        if self._is_overtaken(connection):
            return False
        self._overtaken = set(connection.scalars(_STAGED))
        _finish(connection, self.run_id)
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
        later = sa.select(_runs.id).where(_runs.revision > self._revision, _runs.kind == BATCH)
        return connection.scalar(later) is not None


def _begin(connection: sa.Connection, kind: str, added: Additions) -> int:
    run = {"kind": kind, "descriptors": len(added.get(tables.descriptors, ()))}
    run_id: int = connection.execute(tables.runs.insert().returning(_runs.id), run).scalar_one()
    return run_id


def _finish(connection: sa.Connection, run_id: int) -> None:
    connection.execute(tables.runs.update().where(_runs.id == run_id), {"revision": stored.revision(connection) + 1})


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
