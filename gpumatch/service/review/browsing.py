"""What the page reads besides the queue: one profile with its members, and the history."""

from typing import Any

import sqlalchemy as sa

from gpumatch.catalog.merchants import descriptors_of
from gpumatch.catalog.rulings import history
from gpumatch.merchants.settings import Settings
from gpumatch.service.overlay import charges_of
from gpumatch.service.profiles import ENTITY, Profile, connected, read_profiles

MOST_LISTED = 200


def with_members(connection: sa.Connection, profile: Profile, containing: str, settings: Settings) -> Profile:
    """Return a profile with its connections, and the first of its members that contain some text."""
    charges = charges_of(connection, profile["id"])
    if profile["kind"] == ENTITY:
        stored = descriptors_of(connection, profile["id"])["descriptor"].to_pylist()
        members = {text: text for text in (*stored, *(some.descriptor for some in charges))}
    else:
        members = {some.known.signature: f"{some.descriptor} {some.known.postcode or ''}".strip() for some in charges}
    listed = sorted((text, key) for key, text in members.items() if containing.lower() in text.lower())
    children = connected(connection, profile["id"], "children")
    return profile | {
        "parents": read_profiles(connection, profile["parents"], settings),
        "children": read_profiles(connection, children[:MOST_LISTED], settings),
        "members": [{"key": key, "text": text} for text, key in listed[:MOST_LISTED]],
        "member_count": len(listed),
    }


def read_history(connection: sa.Connection, limit: int) -> list[dict[str, Any]]:
    """Return the latest rulings, wherever they were made. `undo` is the change that undoes one."""
    return [
        {name: ruling[name] for name in ("who", "made_at", "summary", "undone_by")}
        | {"undo": None if ruling["action"] == "undo" else {"action": "undo", "number": ruling["decision"]}}
        for ruling in history(connection, limit).to_pylist()
    ]
