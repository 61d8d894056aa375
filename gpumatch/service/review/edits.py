"""What a person can do to profiles. Each action's `apply` gives its line in the history."""

import uuid
from typing import Literal

import sqlalchemy as sa
from pydantic import Field

from gpumatch.catalog.service_tables import connections, profiles, signatures
from gpumatch.errors import InputError
from gpumatch.service.profiles import DETAILS, ENTITY, plain_postcode, profile_id, read_profile
from gpumatch.service.review.fields import Key, Line, Strict
from gpumatch.service.review.journal import Change, Row

SOURCE = "review"


class Details(Strict):
    """What is left out stays as it is, and null clears it."""

    logo: Line | None = None
    website: Line | None = None
    category: Line | None = None
    address: Line | None = None
    city: Line | None = None
    region: Line | None = None
    postcode: Line | None = None
    lat: float | None = Field(default=None, ge=-90, le=90)
    lon: float | None = Field(default=None, ge=-180, le=180)

    def given(self) -> Row:
        plain = self.model_dump() | {"postcode": plain_postcode(self.postcode)}
        return {name: plain[name] for name in DETAILS if name in self.model_fields_set}


class Create(Strict):
    action: Literal["create"]
    kind: Literal["entity", "facilitator", "location"]
    name: Line
    details: Details = Details()

    def apply(self, change: Change) -> str:
        _store(change, _create(change, self.kind, self.name), self.details.given())
        change.can_undo = self.kind != ENTITY  # the catalog never takes an id back
        return f"Created the {self.kind} {self.name}"


class Edit(Strict):
    action: Literal["edit"]
    id: Key
    name: Line | None = None
    details: Details = Details()

    def apply(self, change: Change) -> str:
        profile = _claimed(change, self.id)
        wanted = ({"name": self.name} if self.name else {}) | self.details.given()
        if not (changed := {name: value for name, value in wanted.items() if value != profile[name]}):
            raise InputError("nothing was changed")
        if "name" in changed and profile["kind"] == ENTITY:
            change.desk.rename(self.id, changed["name"])
        _store(change, profile, changed | {"is_temporary": False})
        told = (f"{name} cleared" if value is None else f"{name} to {value}" for name, value in changed.items())
        return f"Edited {profile['name']}: {', '.join(told)}"


class Merge(Strict):
    """The survivor gains the other's connections, and the details that it lacks."""

    action: Literal["merge"]
    id: Key
    into: Key

    def apply(self, change: Change) -> str:
        change.claim(_both(self.id, self.into))
        gone, kept = _claimed(change, self.id), profile_of(change.connection, self.into)
        if gone["id"] == kept["id"] or gone["kind"] != kept["kind"]:
            raise InputError("a merge needs two profiles of one kind")
        if gone["kind"] == ENTITY:
            change.desk.merge(self.id, self.into)
        else:
            _store(change, gone, {"merged_into": kept["id"]})
            _move_signatures(change, gone, kept)
        if gained := {name: gone[name] for name in DETAILS if kept[name] is None and gone[name] is not None}:
            _store(change, _claimed(change, kept["id"]), gained)
        touching = connections.select().where(sa.or_(*(column == gone["id"] for column in connections.c)))
        for link in change.connection.execute(touching).mappings().all():
            change.claim(link["profile_id"])
            change.put(connections, dict(link), None)
            moved = {end: kept["id"] if id_ == gone["id"] else id_ for end, id_ in link.items()}
            if not _is_above(change.connection, moved["profile_id"], moved["parent_id"]):
                change.put(connections, moved, {})
        return f"Merged {gone['name']} into {kept['name']}"


class KeepApart(Strict):
    action: Literal["keep_apart"]
    id: Key
    other_id: Key

    def apply(self, change: Change) -> str:
        change.claim(_both(self.id, self.other_id))
        change.desk.keep_apart(self.id, self.other_id)
        one, other = (profile_of(change.connection, id_)["name"] for id_ in (self.id, self.other_id))
        return f"Kept {one} apart from {other}"


class Split(Strict):
    """`members` are an entity's descriptors, or another profile's signatures. They take the `name`."""

    action: Literal["split"]
    id: Key
    members: list[Key] = Field(min_length=1, max_length=1000)
    name: Line

    def apply(self, change: Change) -> str:
        profile = _claimed(change, self.id)
        if profile["kind"] == ENTITY:
            change.desk.split(self.id, self.members, self.name)
        else:
            new = _create(change, profile["kind"], self.name)
            if _move_signatures(change, profile, new, signatures.c.signature.in_(self.members)) < len({*self.members}):
                raise InputError(f"some of these are not signatures of {profile['name']}")
            for parent in profile["parents"]:
                change.put(connections, {"profile_id": new["id"], "parent_id": parent}, {})
        return f"Split {self.name} off {profile['name']}"


class Connect(Strict):
    """The parent is a location's entity, or the entity that owns another profile."""

    action: Literal["connect", "disconnect"]
    id: Key
    parent_id: Key

    def apply(self, change: Change) -> str:
        child, parent = _claimed(change, self.id), profile_of(change.connection, self.parent_id)
        link, is_new = {"profile_id": child["id"], "parent_id": parent["id"]}, self.action == "connect"
        if (parent["id"] in child["parents"]) == is_new:
            raise InputError(f"{child['name']} is {'already' if is_new else 'not'} connected to {parent['name']}")
        if is_new and (parent["kind"] != ENTITY or _is_above(change.connection, child["id"], parent["id"])):
            raise InputError("a profile can only belong to an entity, and not to one that belongs to it")
        change.put(connections, link, {} if is_new else None)
        return f"{self.action.title()}ed {child['name']} {'to' if is_new else 'from'} {parent['name']}"


def profile_of(connection: sa.Connection, id_: str, kind: str | None = None) -> Row:
    profile = read_profile(connection, id_)
    if profile is None or kind not in (None, profile["kind"]):
        raise InputError(f"there is no {kind or 'profile'} {id_!r}")
    return profile


def _claimed(change: Change, id_: str) -> Row:
    change.claim(id_)
    return profile_of(change.connection, id_)


def _both(*ids: str) -> str:
    return " ".join(sorted(ids))


def _create(change: Change, kind: str, name: str) -> Row:
    id_ = change.desk.create(name) if kind == ENTITY else profile_id(kind, uuid.uuid4().hex)
    change.claim(id_)
    change.put(profiles, {"id": id_}, {"kind": kind, "name": name, "source": SOURCE})
    change.created = id_
    return profile_of(change.connection, id_)


def _store(change: Change, profile: Row, values: Row) -> None:
    """An entity has no row until it has details."""
    first = {} if profile["version"] else {"kind": ENTITY, "name": profile["name"], "source": SOURCE}
    if values:
        change.put(profiles, {"id": profile["id"]}, first | values)


def _move_signatures(change: Change, old: Row, new: Row, *conditions: sa.ColumnElement[bool]) -> int:
    column = f"{old['kind']}_id"
    query = sa.select(signatures.c.signature).where(signatures.c[column] == old["id"], *conditions)
    moved = change.connection.scalars(query).all()
    change.claim(*(f"signature {signature}" for signature in moved))
    for signature in moved:
        change.put(signatures, {"signature": signature}, {column: new["id"]})
    return len(moved)


def _is_above(connection: sa.Connection, id_: str, other_id: str) -> bool:
    """Whether it is the other, or the other belongs to it at any remove."""
    above, more = set[str](), {other_id}
    while more := more - above:
        above |= more
        more = set(connection.scalars(sa.select(connections.c.parent_id).where(connections.c.profile_id.in_(more))))
    return id_ in above
