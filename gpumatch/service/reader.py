"""Single queries on connections that stay open. Beginning a transaction would take longer than they do."""

from collections.abc import Collection
from typing import Any, NamedTuple

import sqlalchemy as sa

from gpumatch.catalog import Catalog, bulk, tables
from gpumatch.catalog.service_tables import progress, signatures
from gpumatch.errors import OutputError
from gpumatch.service.signatures import COLUMNS, Known

_LAST_RULING = sa.select(sa.func.coalesce(sa.func.max(tables.rulings.c.number), sa.text("0"))).scalar_subquery()
_PROGRESS = progress.select().suffix_with("LIMIT 1").subquery()  # or PostgreSQL plans for thousands of rows
_VERSION_AND_KNOWN = bulk.Query(
    lambda among: sa.select(_LAST_RULING.label("ruling"), _PROGRESS.c.revision, *COLUMNS).outerjoin_from(
        _PROGRESS, signatures, among(signatures.c.signature)
    )
)


class Version(NamedTuple):
    """The number of the last ruling, and the last batch run that the signatures reflect."""

    ruling: int
    revision: int


class CatalogReader:
    """Threads can share one. It caches nothing, so it sees at once what another process has written."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._idle: list[sa.Connection] = []

    def known(self, wanted: Collection[str]) -> tuple[Version, dict[str, Known]]:
        """Return the catalog's version, and those of some signatures that it holds in that version."""
        rows = self.rows(_VERSION_AND_KNOWN, list(wanted))
        return Version._make(rows[0][:2]), {row[2]: Known._make(row[2:]) for row in rows if row[2] is not None}

    def rows(self, query: bulk.Query, wanted: Any = (), **parameters: Any) -> list[tuple[Any, ...]]:
        """Return a query's rows. It is tried twice, since a restart of the database ends every connection."""
        for _ in range(2):
            try:
                rows = query.rows(connection := self._take(), wanted, **parameters)
            except (self._catalog.engine.dialect.loaded_dbapi.OperationalError, sa.exc.OperationalError):
                self._idle = []
            else:
                self._idle.append(connection)
                return rows
        raise OutputError(f"cannot reach the catalog {self._catalog.name}")

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _take(self) -> sa.Connection:
        try:
            return self._idle.pop()
        except IndexError:
            connection = self._catalog.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
            connection.detach()  # so that it leaves room in the pool
            return connection
