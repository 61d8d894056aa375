"""Each change that a person makes: what it touched, so that none overwrites another unseen, and how to undo it."""

import time
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel, Field

from gpumatch.catalog import service_tables, tables
from gpumatch.catalog.decisions import Desk, RulingConflictError
from gpumatch.catalog.rulings import last_decision, read_rulings
from gpumatch.catalog.service_tables import journal, profiles, signatures
from gpumatch.errors import InputError
from gpumatch.jobs.places_directory import Directory
from gpumatch.places.rulings import Reference
from gpumatch.service.following import follow_rulings, with_rulings
from gpumatch.service.signatures import read_known, update_known

Row = dict[str, Any]
LARGEST = 1 << 62


class Seen(BaseModel):
    """The last change and the last ruling at the time when a person looked."""

    change: int = Field(ge=0, le=LARGEST)
    ruling: int = Field(ge=0, le=LARGEST)


def seen_now(connection: sa.Connection) -> Seen:
    change = connection.scalar(sa.select(sa.func.max(journal.c.number)))
    return Seen(change=change or 0, ruling=last_decision(connection))


@dataclass
class Change:
    """One transaction of `Catalog.writing`. Entities change through `desk`, and the service's rows through `put`."""

    connection: sa.Connection
    directory: Directory
    who: str
    seen: Seen
    can_undo: bool = True
    created: str | None = None
    _pair: tuple[Reference, Reference] | None = None
    _subjects: list[str] = field(default_factory=list)
    _before: list[tuple[str, Row, Row | None]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.desk = Desk(self.connection, self.who, self.seen.ruling)
        self._last_ruling = last_decision(self.connection)

    def claim(self, *subjects: str) -> None:
        """Refuse if any of these has changed since the person looked."""
        self._subjects += subjects
        if other := _latest_about(self.connection, set(subjects), journal.c.number > self.seen.change):
            raise RulingConflictError(f"{other.who} changed this while you were looking: {other.summary}")

    def put(self, table: sa.Table, key: Row, values: Row | None) -> None:
        """Add or update a row, or with None delete it."""
        row = self.connection.execute(table.select().filter_by(**key)).mappings().first()
        self._before.append((table.name, key, None if row is None else {name: row[name] for name in values or row}))
        _write(self.connection, table, key, values)

    def rule_pair(self, one: Reference, other: Reference, accepted: bool | None) -> None:
        """On two records of places. None withdraws the ruling."""
        self.directory.rule_pair(one, other, accepted, self.who, connection=self.connection)
        self._pair = one, other

    def finish(self, summary: str) -> int:
        follow_rulings(self.connection)
        entry = journal.insert().values(
            who=self.who,
            summary=summary,
            made_at=time.time(),
            subjects=self._subjects,
            rulings=list(range(self._last_ruling + 1, last_decision(self.connection) + 1)),
            reversal={"rows": self._before, "pair": self._pair} if self.can_undo else None,
        )
        number: int = self.connection.execute(entry.returning(journal.c.number)).scalar_one()
        return number

    def undo(self, number: int) -> str:
        """Give the summary of what was undone."""
        connection, entries = self.connection, journal.c
        entry = connection.execute(journal.select().where(entries.number == number)).first()
        if entry is None or entry.reversal is None:
            raise InputError(f"there is no change {number} to undo")
        if entry.undone_by:
            raise RulingConflictError(f"{entry.undone_by} has already undone this")
        standing = (entries.number > number, entries.undone_by.is_(None), entries.reversal.is_not(None))
        if later := _latest_about(connection, set(entry.subjects), *standing):
            raise RulingConflictError(f"first undo this later change by {later.who}: {later.summary}")

        ruling = tables.rulings.c
        in_force = read_rulings(connection, ruling.decision.in_(entry.rulings), ruling.action != "create")
        for decision in sorted({made.decision for made in in_force.values()}, reverse=True):
            Desk(connection, self.who, max(entry.rulings)).undo(decision)
        follow_rulings(connection)
        for table, key, values in reversed(entry.reversal["rows"]):
            if table == profiles.name and values is None:
                _check_unused(connection, key["id"])
            _write(connection, service_tables.metadata.tables[table], key, values)
            if table == signatures.name:  # its old entity may have been renamed or merged since
                restored = read_known(connection, signatures.c.signature == key["signature"])
                update_known(connection, with_rulings(connection, restored))
        if pair := entry.reversal["pair"]:
            self.rule_pair(tuple(pair[0]), tuple(pair[1]), None)
        connection.execute(journal.update().where(entries.number == number).values(undone_by=self.who))
        self._subjects, self.can_undo = entry.subjects, False
        return str(entry.summary)


def _latest_about(connection: sa.Connection, subjects: set[str], *conditions: sa.ColumnElement[bool]) -> Any:
    query = sa.select(*journal.c["who", "summary", "subjects"]).where(*conditions).order_by(journal.c.number.desc())
    return next((entry for entry in connection.execute(query).all() if subjects.intersection(entry.subjects)), None)


def _write(connection: sa.Connection, table: sa.Table, key: Row, values: Row | None) -> None:
    if values is None:
        connection.execute(table.delete().filter_by(**key))
        return
    version = {"version": table.c.version + 1} if "version" in table.c else {}
    if not connection.execute(table.update().filter_by(**key).values(key | values | version)).rowcount:
        connection.execute(table.insert().values(key | values))


def _check_unused(connection: sa.Connection, profile_id: str) -> None:
    uses = sa.or_(signatures.c.location_id == profile_id, signatures.c.facilitator_id == profile_id)
    if connection.scalar(sa.select(sa.exists().where(uses) | sa.exists().where(profiles.c.merged_into == profile_id))):
        raise RulingConflictError("this profile is in use now, so merge it into another instead")
