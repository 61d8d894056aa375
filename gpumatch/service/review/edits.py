"""What a person can do to profiles. Each action's `apply` makes one ruling, and returns its number."""

import uuid
from typing import Literal

import pyarrow as pa
from pydantic import Field

from gpumatch.catalog import stored
from gpumatch.errors import InputError
from gpumatch.merchants.rules.log import Entry
from gpumatch.merchants.rules.rule import Rule
from gpumatch.service.overlay import charges_of
from gpumatch.service.profiles import DETAILS, ENTITY, Profile, plain_postcode, profile_id
from gpumatch.service.review.fields import Change, Key, Line, Strict, confirming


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

    def given(self, kind: str) -> Profile:
        plain = self.model_dump() | {"postcode": plain_postcode(self.postcode)}
        if self.category and kind == ENTITY:
            plain["category"] = Rule("category", kind, self.category, "category").value
        return {name: plain[name] for name in DETAILS if name in self.model_fields_set}


class Create(Strict):
    """Make a profile."""

    action: Literal["create"]
    kind: Literal["entity", "facilitator", "location"]
    name: Line
    details: Details = Details()

    def apply(self, change: Change) -> int:
        created = _create(change, self.kind, self.name)
        details = _set(created.merchant_id, self.details.given(self.kind))
        return change.desk.rule(f"Created {self.name}", created, *details)


class Edit(Strict):
    """Change a profile's name or details."""

    action: Literal["edit"]
    id: Key
    name: Line | None = None
    details: Details = Details()

    def apply(self, change: Change) -> int:
        profile = change.profile(self.id)
        changed = {name: value for name, value in self.details.given(profile["kind"]).items() if value != profile[name]}
        entries = _set(profile["id"], changed)
        told = [f"{name} cleared" if value is None else f"{name} to {value}" for name, value in changed.items()]
        if self.name and self.name != profile["name"]:
            entries.insert(0, Entry("rename", Rule("rename", self.id, self.name, "name").value, profile["id"]))
            told.insert(0, f"name to {self.name}")
        if not entries:
            raise InputError("nothing was changed")
        return change.desk.rule(f"Edited {profile['name']}: {', '.join(told)}", *entries, *confirming(profile))


class Merge(Strict):
    """Merge a profile `into` another, which gains its connections and the details that it lacks."""

    action: Literal["merge"]
    id: Key
    into: Key

    def apply(self, change: Change) -> int:
        gone, kept = change.profile(self.id), change.profile(self.into)
        if gone["id"] == kept["id"] or gone["kind"] != kept["kind"]:
            raise InputError("a merge needs two profiles of one kind")
        gained = {name: gone[name] for name in DETAILS if kept[name] is None and gone[name] is not None}
        merge = Entry("merge", "", gone["id"], kept["id"])
        return change.desk.rule(f"Merged {gone['name']} into {kept['name']}", merge, *_set(kept["id"], gained))


class KeepApart(Strict):
    """Say that two merchants are not one."""

    action: Literal["keep_apart"]
    id: Key
    other_id: Key

    def apply(self, change: Change) -> int:
        return change.desk.keep_apart(self.id, self.other_id)


class Split(Strict):
    """Move an entity's descriptors, or another profile's signatures, to a new `name` or `into` a known profile."""

    action: Literal["split"]
    id: Key
    members: list[Key] = Field(min_length=1, max_length=1000)
    name: Line | None = None
    into: Key | None = None

    def apply(self, change: Change) -> int:
        if bool(self.name) == bool(self.into):
            raise InputError("give either a name or the profile to move them into")
        profile = change.profile(self.id)
        kind, charges = profile["kind"], charges_of(change.connection, profile["id"])
        if kind == ENTITY:
            texts = {
                "descriptor": [some.descriptor for some in charges],
                "name": [some.known.name for some in charges],
                "words": [some.known.words for some in charges],
            }
            # The service may have decided them by their signature, so each needs an entry of its own.
            live = stored.as_answers(pa.table(texts), rule="service")
            return change.desk.split(self.id, self.members, self.name, self.into, live)
        if not {*self.members} <= {some.known.signature for some in charges}:
            raise InputError(f"some of these are not signatures of {profile['name']}")
        if self.into:
            target, entries = change.profile(self.into, kind), []
        else:
            created = _create(change, kind, self.name or "")
            target = {"id": created.merchant_id, "name": self.name}
            entries = [created, *(Entry("connect", "", target["id"], parent) for parent in profile["parents"])]
        entries += [Entry(kind, signature, target["id"]) for signature in self.members]
        moved = f"{len(self.members):,} signature{'s' * (len(self.members) > 1)}"
        return change.desk.rule(f"Moved {moved} from {profile['name']} to {target['name']}", *entries)


class Connect(Strict):
    """Connect a location to its entity or a profile to the entity that owns it, or part them."""

    action: Literal["connect", "disconnect"]
    id: Key
    parent_id: Key

    def apply(self, change: Change) -> int:
        child, parent, is_new = change.profile(self.id), change.profile(self.parent_id), self.action == "connect"
        link = Entry(self.action, "", child["id"], parent["id"])
        change.desk.check(link.subjects)
        if (parent["id"] in child["parents"]) == is_new:
            raise InputError(f"{child['name']} is {'already' if is_new else 'not'} connected to {parent['name']}")
        if parent["kind"] != ENTITY or parent["id"] == child["id"]:
            raise InputError("a profile can only belong to another entity")
        summary = f"{self.action.title()}ed {child['name']} {'to' if is_new else 'from'} {parent['name']}"
        return change.desk.rule(summary, link)


def _create(change: Change, kind: str, name: str) -> Entry:
    if kind == ENTITY:
        return change.desk.new_merchant(name)
    return Entry("create", name, profile_id(kind, uuid.uuid4().hex))


def _set(id_: str, details: Profile) -> list[Entry]:
    return [Entry(name, "" if value is None else str(value), id_) for name, value in details.items()]
