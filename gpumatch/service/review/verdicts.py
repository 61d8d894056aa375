"""What a person can decide about an item of the queue, or about an earlier change."""

from typing import Literal

import pyarrow as pa
import sqlalchemy as sa
from pydantic import Field

from gpumatch.catalog import bulk, stored, tables
from gpumatch.catalog.decisions import RulingConflictError
from gpumatch.catalog.merchants import find_merchants
from gpumatch.catalog.rulings import Ruling, read_rulings, record
from gpumatch.catalog.service_tables import profiles, signatures, transactions
from gpumatch.compute.text import STRING
from gpumatch.errors import InputError
from gpumatch.merchants.rules.matching import name_ids
from gpumatch.service.profiles import ENTITY, FACILITATOR, LOCATION
from gpumatch.service.review.edits import profile_of
from gpumatch.service.review.fields import Key, Line, Strict
from gpumatch.service.review.journal import LARGEST, Change, Row
from gpumatch.service.signatures import REVIEWED

_ruling = tables.rulings.c


class Decide(Strict):
    """Give a signature its profiles: an `entity_id`, an entity of its own with a `name`, or neither."""

    action: Literal["decide"]
    signature: Key
    entity_id: Key | None = None
    name: Line | None = None
    facilitator_id: Key | None = None
    location_id: Key | None = None
    scope: Literal["entity", "chain", "location"] | None = Field(default=None, description="Corrects the predicted one")
    whole_name: bool = Field(default=False, description="Also decide every other descriptor with the same cleaned name")

    def apply(self, change: Change) -> str:
        connection, key = change.connection, {"signature": self.signature}
        change.claim(f"signature {self.signature}")
        if (row := connection.execute(signatures.select().filter_by(**key)).first()) is None:
            raise InputError(f"there is no signature {self.signature!r}")
        if row.status == REVIEWED:
            raise RulingConflictError(f"{row.descriptor} has already been decided, as {row.entity_name or 'nobody'}")
        if self.entity_id and self.name:
            raise InputError("give entity_id or name, not both")

        entity_id = _own_entity(change, self.name, row.entity_id, row.matched_id) if self.name else self.entity_id
        values: Row = {"status": REVIEWED, "confidence": 1.0, "is_ruled": bool(entity_id), "awaits_lookup": False}
        values |= {"evidence": f"{change.who} decided it.", "scope": self.scope or row.scope}
        for kind, id_ in ((ENTITY, entity_id), (FACILITATOR, self.facilitator_id), (LOCATION, self.location_id)):
            profile = profile_of(connection, id_, kind) if id_ else {}
            values[f"{kind}_id"] = profile.get("id")
            if kind == ENTITY:
                values["entity_name"] = profile.get("name")
            if profile.get("is_temporary"):
                change.put(profiles, {"id": profile["id"]}, {"is_temporary": False})
        change.put(signatures, key, values)
        if entity_id is None:
            return f"Left {row.descriptor} without an entity"

        change.desk.assign(row.descriptor, entity_id)
        if variants := _unruled_descriptors(connection, self.signature):
            record(connection, [[Ruling("exact", text, values["entity_id"]) for text in variants]], change.who)
        if self.whole_name:
            change.desk.assign(_name_id(row.words), entity_id, "name")
        return f"Gave {row.descriptor}{' and all with its name' if self.whole_name else ''} to {values['entity_name']}"


class DecideName(Strict):
    """Whether a cleaned name belongs to the entity that a batch run joined it to. If not, it becomes one."""

    action: Literal["decide_name"]
    words: Key
    name: Line
    entity_id: Key
    belongs: bool

    def apply(self, change: Change) -> str:
        change.claim(f"name {self.words}")
        joined = profile_of(change.connection, self.entity_id, ENTITY)["name"]
        target = self.entity_id if self.belongs else _own_entity(change, self.name, self.entity_id)
        change.desk.assign(_name_id(self.words), target, "name")
        if self.belongs:
            return f"Confirmed {self.name} as {joined}"
        change.desk.keep_apart(target, self.entity_id)
        return f"Split {self.name} off {joined}"


class DecidePair(Strict):
    """Whether two records, each a source and an id, are one place."""

    action: Literal["decide_pair"]
    left: tuple[Key, Key]
    right: tuple[Key, Key]
    same: bool

    def apply(self, change: Change) -> str:
        pair = " and ".join(sorted(map(" ".join, (self.left, self.right))))
        change.claim(f"records {pair}")
        change.rule_pair(self.left, self.right, self.same)
        return f"Ruled that {pair} are {'one place' if self.same else 'two places'}"


class Undo(Strict):
    action: Literal["undo"]
    number: int = Field(ge=1, le=LARGEST)

    def apply(self, change: Change) -> str:
        return f"Undid: {change.undo(self.number)}"


class UndoRuling(Strict):
    """One that came from a rules file or the command line."""

    action: Literal["undo_ruling"]
    number: int = Field(ge=1, le=LARGEST)

    def apply(self, change: Change) -> str:
        change.desk.undo(self.number)
        change.can_undo = False
        return f"Undid ruling {self.number}"


def _name_id(words: str) -> str:
    return str(name_ids(pa.array([words], STRING))[0].as_py())


def _own_entity(change: Change, name: str, rejected: str | None, matched: str | None = None) -> str:
    """A new one, unless the batch run's match or one that a person created has this name."""
    created = read_rulings(change.connection, _ruling.action == "create", _ruling.text == name)
    ids = [id_ for id_ in (rejected, matched, *(ruling.merchant_id for ruling in created.values())) if id_]
    found = find_merchants(change.connection, ids)
    fitting = (found[id_] for id_ in ids if id_ in found and found[id_] != found.get(rejected or ""))
    return next((id_ for id_, known in fitting if known.lower() == name.lower()), None) or change.desk.create(name)


def _unruled_descriptors(connection: sa.Connection, signature: str) -> list[str]:
    """A signature's transactions can differ in their order references, and a batch run goes by the whole text."""
    texts = connection.scalars(sa.select(transactions.c.descriptor).filter_by(signature=signature).distinct()).all()
    digests = stored.descriptor_digests(pa.array(texts, STRING))
    is_about_one = bulk.among(connection, _ruling.digest, digests)
    ruled = set(connection.scalars(sa.select(_ruling.digest).where(is_about_one, _ruling.undone_at.is_(None))))
    return [text for text, digest in zip(texts, digests.tolist(), strict=True) if digest not in ruled]
