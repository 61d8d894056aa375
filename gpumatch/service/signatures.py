"""What matching and lookup found for a signature, and the answer that it gives."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import sqlalchemy as sa

from gpumatch.catalog.service_tables import profiles, signatures
from gpumatch.service.profiles import FACILITATOR

SETTLED, PENDING, SCRAPER, REVIEWED = "SETTLED", "PENDING", "SCRAPER", "REVIEWED"
Answer = dict[str, Any]


class Known(NamedTuple):
    """A row of the signatures table, with the names of its facilitator and its location."""

    signature: str
    stem: str
    descriptor: str
    name: str
    words: str
    name_id: str
    status: str
    confidence: float
    matched_id: str | None = None
    entity_id: str | None = None
    entity_name: str | None = None
    facilitator_id: str | None = None
    facilitator_name: str | None = None
    rival_id: str | None = None
    scope: str | None = None
    evidence: str = ""
    location_id: str | None = None
    location_name: str | None = None
    city: str | None = None
    region: str | None = None
    postcode: str | None = None
    mcc: str | None = None
    location_of: str | None = None
    batch_stage: str | None = None
    awaits_lookup: bool = False
    category: str | None = None
    website: str | None = None
    line_town: str | None = None
    line_region: str | None = None
    is_category_listed: bool = False

    def answer(self) -> Answer:
        """Return the fields of an answer, but for its details."""
        return {
            "status": self.status,
            "name": self.entity_name or self.name,
            "confidence": self.confidence,
            "entity": self.entity_id and {"id": self.entity_id, "name": self.entity_name},
            "facilitator": self.facilitator_id and {"id": self.facilitator_id, "name": self.facilitator_name},
            "location": self.location_id and {"id": self.location_id, "name": self.location_name},
        }


def _name_of(profile_id: sa.ColumnElement[str]) -> sa.ScalarSelect[str]:
    return sa.select(profiles.c.name).where(profiles.c.id == profile_id).correlate(signatures).scalar_subquery()


COLUMNS = [
    signatures.c[field] if field in signatures.c else _name_of(signatures.c[field.replace("_name", "_id")]).label(field)
    for field in Known._fields
]
_STORED = [field for field in Known._fields if field in signatures.c]
_stored_values = attrgetter(*_STORED)


def read_known(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Known]:
    """Return the signatures that meet some conditions."""
    return [Known(*row) for row in connection.execute(sa.select(*COLUMNS).where(*conditions))]


def insert_missing(connection: sa.Connection, table: sa.Table, columns: Sequence[str], rows: list[Any]) -> None:
    """Insert tuples of values, and leave out any whose key is taken. SQLAlchemy would compile this for each call."""
    if rows:
        marks = ", ".join(["?" if connection.dialect.name == "sqlite" else "%s"] * len(columns))
        insert = f"INSERT INTO {table.name} ({', '.join(columns)}) VALUES ({marks}) ON CONFLICT DO NOTHING"
        connection.exec_driver_sql(insert, rows)


def add_known(connection: sa.Connection, rows: list[Known]) -> None:
    """Store signatures and their facilitators' profiles. Whoever stored a signature first keeps it."""
    added = {(row.facilitator_id, row.facilitator_name, FACILITATOR, "catalog") for row in rows if row.facilitator_id}
    insert_missing(connection, profiles, ("id", "name", "kind", "source"), sorted(added))
    insert_missing(connection, signatures, _STORED, list(map(_stored_values, rows)))


def update_known(connection: sa.Connection, rows: list[Known]) -> None:
    """Replace the rows of some stored signatures."""
    if changed := [dict(zip(_STORED, _stored_values(row), strict=True), key=row.signature) for row in rows]:
        connection.execute(signatures.update().filter_by(signature=sa.bindparam("key")), changed)
