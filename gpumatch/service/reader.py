"""The few queries that an answer needs, sent straight to the driver: SQLAlchemy would take longer than they do."""

import json
from collections.abc import Collection
from typing import Any, NamedTuple

import pyarrow as pa
import sqlalchemy as sa

from gpumatch.catalog import Catalog, tables
from gpumatch.catalog.service_tables import connections, profiles, progress, signatures
from gpumatch.catalog.stored import descriptor_digests
from gpumatch.compute.text import STRING
from gpumatch.errors import OutputError
from gpumatch.service.signatures import COLUMNS, Known

SIBLINGS = 4


def _queries(is_sqlite: bool) -> dict[str, sa.Select[Any]]:
    """Return the queries by name. Each has one parameter."""
    wanted, digest = (sa.bindparam("wanted", type_=type_) for type_ in (sa.Text, sa.BigInteger))
    among = "IN (SELECT value FROM json_each(:wanted))" if is_sqlite else "= ANY(:wanted)"
    is_wanted = sa.text(f"{signatures.c.signature} {among}").bindparams(sa.bindparam("wanted"))
    last_ruling = sa.select(sa.func.coalesce(sa.func.max(tables.rulings.c.number), sa.text("0")))
    reached = progress.select().suffix_with("LIMIT 1").subquery()  # or PostgreSQL plans for thousands of rows
    marks = last_ruling.scalar_subquery(), reached.c.revision
    return {
        "known": sa.select(*marks, *COLUMNS).outerjoin_from(reached, signatures, is_wanted),
        "siblings": sa.select(*COLUMNS).where(signatures.c.stem == wanted).suffix_with(f"LIMIT {SIBLINGS}"),
        "descriptors": sa.select(tables.descriptors.c.descriptor).where(tables.descriptors.c.digest == digest),
        "locations": sa.select(*profiles.c["id", "name", "postcode", "city"])
        .join_from(connections, profiles, profiles.c.id == connections.c.profile_id)
        .where(connections.c.parent_id == wanted, profiles.c.kind == sa.text("'location'")),
    }


class Marks(NamedTuple):
    """While these stay the same, so do the rulings and the batch runs that the signatures reflect."""

    ruling: int
    revision: int


class Location(NamedTuple):
    id: str
    name: str
    postcode: str | None
    city: str | None


class CatalogReader:
    """Threads can share one. It caches nothing, so it sees at once what another process has written."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._is_sqlite = catalog.engine.name == "sqlite"
        self._sql = {name: str(query.compile(catalog.engine)) for name, query in _queries(self._is_sqlite).items()}
        self._idle: list[Any] = []

    def known(self, wanted: Collection[str]) -> tuple[Marks, dict[str, Known]]:
        """Return the marks and the stored ones of some signatures, from one state of the catalog."""
        rows = self._run("known", json.dumps(list(wanted)) if self._is_sqlite else list(wanted))
        return Marks._make(rows[0][:2]), {row[2]: Known._make(row[2:]) for row in rows if row[2] is not None}

    def siblings(self, stem: str) -> list[Known]:
        return list(map(Known._make, self._run("siblings", stem)))

    def has_descriptor(self, descriptor: str) -> bool:
        """Tell whether a run has stored an answer for this very descriptor."""
        (digest,) = descriptor_digests(pa.array([descriptor], STRING)).tolist()
        return (descriptor,) in self._run("descriptors", digest)

    def locations(self, entity_id: str) -> list[Location]:
        return list(map(Location._make, self._run("locations", entity_id)))

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _run(self, query: str, wanted: object, may_retry: bool = True) -> list[Any]:
        try:
            connection = self._take()
            parameters = (wanted,) if self._is_sqlite else {"wanted": wanted}
            rows: list[Any] = connection.execute(self._sql[query], parameters).fetchall()
        except (self._catalog.engine.dialect.loaded_dbapi.OperationalError, sa.exc.OperationalError):
            self._idle = []  # after a restart of the database, they are all dead
            if may_retry:
                return self._run(query, wanted, may_retry=False)
            raise OutputError(f"cannot reach the catalog {self._catalog.name}") from None
        self._idle.append(connection)
        return rows

    def _take(self) -> Any:
        try:
            return self._idle.pop()
        except IndexError:
            pooled = self._catalog.engine.raw_connection()
            connection: Any = pooled.driver_connection
            pooled.detach()
            if not self._is_sqlite:
                connection.autocommit = True
            return connection
