"""Adding rows. A long run stages them in short transactions, and they join the catalog in one more."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from gpumatch.catalog import bulk, known_names, stored, tables
from gpumatch.catalog.database import Catalog
from gpumatch.engine.arrays import to_numpy
from gpumatch.engine.lookup import hash_strings
from gpumatch.errors import GpumatchError, OutputError
from gpumatch.merchants.rules_matching import name_ids

BATCH, LIVE, ABANDONED = "batch", "live", "abandoned"
"""The kinds of run."""
SILENT_SECONDS = 600
"""A staged run that has written nothing for this long was killed."""
Additions = Mapping[sa.Table, pa.Table]
_runs = tables.runs.c


def additions(answers: pa.Table, names: pa.Table, merchants: pa.Table, proposals: pa.Table) -> Additions:
    """Each table's rows come in the order of its index, so that a transaction rewrites few of its pages."""
    digests = stored.descriptor_digests(answers["descriptor"])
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
        tables.merchants: _merchant_rows(merchants),
        tables.proposals: proposals,
    }


def _merchant_rows(merchants: pa.Table) -> pa.Table:
    return merchants.append_column("digest", [stored.name_digests(merchants["merchant_name"])]).sort_by("merchant_id")


def add_merchants(connection: sa.Connection, merchants: pa.Table) -> None:
    """Those that people have made."""
    if len(merchants):
        add_now(
            connection, {tables.merchants: _merchant_rows(merchants), tables.names: known_names.of_merchants(merchants)}
        )


def add_now(connection: sa.Connection, added: Additions) -> None:
    """For a few rows."""
    run_id = _begin(connection, LIVE, added)
    for table, rows in added.items():
        bulk.insert(connection, table, _of_run(rows, run_id))
    finish(connection, run_id)


@contextmanager
def staged(catalog: Catalog, added: Additions) -> Iterator[int]:
    """Write rows that nobody sees, and give their run's id. They are removed again unless it is `finish`ed."""
    _discard(catalog, _runs.written_at < time.time() - SILENT_SECONDS)
    with catalog.writing() as connection:
        run_id = _begin(connection, BATCH, added)
    try:
        for table, rows in added.items():
            rows = _of_run(rows, run_id)
            for batch in bulk.as_tuples(rows):  # other writers get their turn while a batch is made
                with catalog.writing() as connection:
                    _touch(connection, run_id)
                    bulk.insert_tuples(connection, table, rows.column_names, batch)
        yield run_id
    finally:
        with suppress(GpumatchError):  # a later run will
            _discard(catalog, _runs.id == run_id)


def finish(connection: sa.Connection, run_id: int) -> None:
    _touch(connection, run_id, revision=stored.revision(connection) + 1)


def _begin(connection: sa.Connection, kind: str, added: Additions) -> int:
    sizes = {table.name: len(added.get(table, ())) for table in (tables.descriptors, tables.merchants)}
    statement = tables.runs.insert().values(kind=kind, written_at=time.time(), **sizes)
    run_id: int = connection.execute(statement.returning(_runs.id)).scalar_one()
    return run_id


def _touch(connection: sa.Connection, run_id: int, **values: int) -> None:
    statement = tables.runs.update().where(_runs.id == run_id, _runs.kind != ABANDONED)
    if not connection.execute(statement.values(written_at=time.time(), **values)).rowcount:
        raise OutputError("this run was paused for so long that the catalog dropped it; run it again")


def _of_run(rows: pa.Table, run_id: int) -> pa.Table:
    return rows.append_column("run_id", [np.full(len(rows), run_id)])


def _discard(catalog: Catalog, which: sa.ColumnElement[bool]) -> None:
    statement = tables.runs.update().where(which, _runs.revision.is_(None)).values(kind=ABANDONED)
    with catalog.writing() as connection:
        run_ids = connection.scalars(statement.returning(_runs.id)).all()
    for run_id in run_ids:
        for table in tables.OF_A_RUN:
            while _delete_some(catalog, table, run_id):
                time.sleep(0.02)  # SQLite has no queue of writers
        with catalog.writing() as connection:
            connection.execute(tables.runs.delete().where(_runs.id == run_id))


def _delete_some(catalog: Catalog, table: sa.Table, run_id: int) -> bool:
    """Whether there may be more."""
    place: sa.ColumnClause[int] = sa.literal_column("rowid" if catalog.engine.name == "sqlite" else "ctid")
    some = sa.select(place).select_from(table).where(table.c.run_id == run_id).limit(bulk.ROWS_AT_ONCE)
    with catalog.writing() as connection:
        return connection.execute(table.delete().where(place.in_(some.correlate(None)))).rowcount == bulk.ROWS_AT_ONCE
