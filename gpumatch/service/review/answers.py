"""The answers to the queue's questions, and undo. Each action's `apply` makes one ruling, and returns its number."""

import json
from typing import Literal

import pyarrow as pa
from pydantic import Field

from gpumatch.catalog.corrections import open_corrections
from gpumatch.catalog.decisions import LARGEST_NUMBER, RulingConflictError
from gpumatch.compute.text import STRING
from gpumatch.errors import InputError
from gpumatch.merchants.rules.log import Entry
from gpumatch.merchants.rules.matching import name_ids
from gpumatch.service.profiles import ENTITY, FACILITATOR, LOCATION
from gpumatch.service.review.doubts import correction_key
from gpumatch.service.review.fields import Change, Key, Line, Strict, confirming
from gpumatch.service.review.reach import reach_of_name, reach_of_signature


class RuleOnSignature(Strict):
    """Give a signature its profiles: an `entity_id`, a new entity with a `name`, or neither."""

    action: Literal["decide"]
    signature: Key
    entity_id: Key | None = None
    name: Line | None = None
    facilitator_id: Key | None = None
    location_id: Key | None = None
    scope: Literal["entity", "chain", "location"] | None = Field(default=None, description="Corrects the predicted one")
    whole_name: bool = Field(default=False, description="Also rule on every descriptor with the same cleaned name")

    def apply(self, change: Change) -> int:
        if self.entity_id and self.name:
            raise InputError("give entity_id or name, not both")
        row, descriptors, ruled = reach_of_signature(change.connection, self.signature, change.settings)
        change.desk.check([("name", row.name_id), *(Entry("exact", text).subject for text in ruled)])
        if not descriptors:
            raise RulingConflictError(f"there is a ruling on {row.descriptor} already")
        entity_id, name, entries = _entity(change, self.entity_id, self.name)
        moves = [Entry("exact", text, entity_id) for text in descriptors]
        entries += [
            Entry(ENTITY, row.signature, entity_id),
            Entry("scope", row.signature, "", self.scope or row.scope or ""),
        ]
        for kind, id_ in ((FACILITATOR, self.facilitator_id), (LOCATION, self.location_id)):
            profile = change.profile(id_, kind) if id_ else None
            entries.append(Entry(kind, row.signature, profile["id"] if profile else ""))
            entries += confirming(profile) if profile else []
        what = descriptors[0] + (f" and {len(descriptors) - 1:,} more like it" if len(descriptors) > 1 else "")
        if self.whole_name and row.words:
            entries.append(Entry("name", row.name_id, entity_id))
            what = f"everything named {row.name}"
        return change.desk.rule(
            f"Gave {what} to {name}" if name else f"Left {what} without a merchant", *moves, *entries
        )


class RuleOnName(Strict):
    """Say whether a cleaned name belongs to the entity that it joined. If not, it becomes one or goes `into` one."""

    action: Literal["decide_name"]
    words: Key
    name: Line
    entity_id: Key
    belongs: bool
    into: Key | None = None

    def apply(self, change: Change) -> int:
        joined, name_id = change.profile(self.entity_id, ENTITY), name_ids(pa.array([self.words], STRING))[0].as_py()
        change.desk.check(Entry("exact", text).subject for text in reach_of_name(change.connection, name_id))
        target, name, entries = _entity(change, self.entity_id if self.belongs else self.into, self.name)
        if target == joined["id"]:
            return change.desk.rule(f"Confirmed {self.name} as {name}", Entry("name", name_id, target), *entries)
        entries += [Entry("name", name_id, target)]
        summary = f"Moved everything named {self.name} from {joined['name']} to {name}"
        return change.desk.rule(summary, Entry("split", name, joined["id"], target), *entries)


class RuleOnCorrection(Strict):
    """Say whether some stored descriptors take the answer that a run would give them now."""

    action: Literal["decide_correction"]
    correction: Key
    accept: bool

    def apply(self, change: Change) -> int:
        rows = open_corrections(change.connection)
        rows = rows.filter(pa.array([correction_key(row) == self.correction for row in rows.to_pylist()], pa.bool_()))
        if not len(rows):
            raise RulingConflictError("this correction awaits no ruling now")
        return change.desk.correct(rows, self.accept)


class RuleOnRecords(Strict):
    """Say whether two records, each a source and an id, are one place."""

    action: Literal["decide_pair"]
    left: tuple[Key, Key]
    right: tuple[Key, Key]
    same: bool

    def apply(self, change: Change) -> int:
        pair = sorted((self.left, self.right))
        summary = f"Ruled that {' and '.join(map(' '.join, pair))} are {'one place' if self.same else 'two places'}"
        number = change.desk.rule(summary, Entry("places", json.dumps(pair), "", "same" if self.same else "different"))
        change.directory.rule_pair(self.left, self.right, self.same, change.desk.who, connection=change.connection)
        return number


class Undo(Strict):
    """Withdraw a ruling, wherever it was made."""

    action: Literal["undo"]
    number: int = Field(ge=1, le=LARGEST_NUMBER)

    def apply(self, change: Change) -> int:
        def withdraw_places(entry: Entry) -> None:
            one, other = map(tuple, json.loads(entry.text))
            change.directory.rule_pair(one, other, None, change.desk.who, connection=change.connection)

        return change.desk.undo(self.number, withdraw_places)


def _entity(change: Change, id_: str | None, name: str | None) -> tuple[str, str, list[Entry]]:
    """Return the id and name of a known entity, a new one or none, and the entries that make it last."""
    if id_:
        profile = change.profile(id_, ENTITY)
        return profile["id"], profile["name"], confirming(profile)
    if name:
        created = change.desk.new_merchant(name)
        return created.merchant_id, name, [created]
    return "", "", []
