"""What matching and lookup found for a signature, and the answer that it gives."""

from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from gpumatch.catalog.service_tables import profiles, signatures
from gpumatch.service.profiles import FACILITATOR

SETTLED, PENDING, SCRAPER, REVIEWED = "SETTLED", "PENDING", "SCRAPER", "REVIEWED"
Answer = dict[str, Any]


class Known(NamedTuple):
    """A row of the signatures table, and the names of its other two profiles."""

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


def read_known(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Known]:
    return [Known(*row) for row in connection.execute(sa.select(*COLUMNS).where(*conditions))]


def insert_missing(connection: sa.Connection, table: sa.Table, rows: list[dict[str, Any]]) -> None:
    """Insert rows, and leave out any whose key is taken."""
    if rows:
        insert = sqlite.insert if connection.dialect.name == "sqlite" else postgresql.insert
        connection.execute(insert(table).on_conflict_do_nothing(), rows)


def add_known(connection: sa.Connection, rows: list[Known]) -> None:
    """Store signatures and their facilitators' profiles. Whoever stored a signature first keeps it."""
    names = {row.facilitator_id: row.facilitator_name for row in rows if row.facilitator_id}
    added = [{"id": id_, "name": name, "kind": FACILITATOR, "source": "catalog"} for id_, name in names.items()]
    insert_missing(connection, profiles, added)
    insert_missing(connection, signatures, [_stored(row) for row in rows])


def _stored(row: Known) -> dict[str, Any]:
    values = row._asdict()
    del values["facilitator_name"], values["location_name"]
    return values


def update_known(connection: sa.Connection, row: Known) -> None:
    connection.execute(signatures.update().where(signatures.c.signature == row.signature).values(_stored(row)))
