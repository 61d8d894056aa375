"""What the page reads besides the queue: profiles, and the history."""

import sqlalchemy as sa

from gpumatch.catalog import decisions, tables
from gpumatch.catalog.merchants import descriptors_of, search_merchants
from gpumatch.catalog.service_tables import connections, journal, profiles, signatures
from gpumatch.catalog.stored import merchant_names
from gpumatch.service.profiles import ENTITY, read_profile
from gpumatch.service.review.edits import profile_of
from gpumatch.service.review.journal import Row, seen_now

MOST_LISTED = 200


def search_profiles(connection: sa.Connection, text: str, kind: str | None, limit: int) -> list[Row]:
    """By a part of the name, or by id. The shortest names come first."""
    ids = [id_ for id_, _ in search_merchants(connection, text, limit)] if kind in (None, ENTITY) else []
    row = profiles.c
    others = sa.select(row.id).where(row.kind == kind if kind else sa.true(), row.kind != ENTITY)
    others = others.where(row.name.icontains(text, autoescape=True) | (row.id == text), row.merged_into.is_(None))
    ids += connection.scalars(others.order_by(sa.func.length(row.name), row.id).limit(limit))
    return sorted(_profiles(connection, ids), key=lambda profile: len(profile["name"]))[:limit]


def whole_profile(connection: sa.Connection, id_: str, containing: str) -> Row:
    """With its connections, and the first of its members that contain some text."""
    profile = profile_of(connection, id_)
    if profile["kind"] == ENTITY:
        members = [(text, text) for text in descriptors_of(connection, profile["id"])["descriptor"].to_pylist()]
    else:
        text = signatures.c.descriptor + sa.func.coalesce(" " + signatures.c.postcode, "")
        query = sa.select(signatures.c.signature, text).filter_by(**{f"{profile['kind']}_id": profile["id"]})
        members = [(key, text) for key, text in connection.execute(query.order_by(text))]
    members = [(key, text) for key, text in members if containing.lower() in text.lower()]
    children = sa.select(connections.c.profile_id).filter_by(parent_id=profile["id"]).order_by("profile_id")
    return profile | {
        "seen": seen_now(connection),
        "parents": _profiles(connection, profile["parents"]),
        "children": _profiles(connection, list(connection.scalars(children.limit(MOST_LISTED)))),
        "members": [{"key": key, "text": text} for key, text in members[:MOST_LISTED]],
        "member_count": len(members),
    }


def _profiles(connection: sa.Connection, ids: list[str]) -> list[Row]:
    return [profile for id_ in ids if (profile := read_profile(connection, id_))]


def read_history(connection: sa.Connection, limit: int) -> list[Row]:
    """The page's changes and the catalog's other rulings, the latest first. `undo` is the action that undoes one."""
    shown = journal.c["number", "who", "made_at", "summary", "undone_by", "rulings"]
    query = sa.select(*shown, journal.c.reversal.is_not(None).label("can_undo")).order_by(journal.c.number.desc())
    entries = connection.execute(query.limit(limit)).all()
    lines: list[Row] = [
        {name: entry._mapping[name] for name in ("who", "made_at", "summary", "undone_by")}
        | {"undo": {"action": "undo", "number": entry.number} if entry.can_undo else None}
        for entry in entries
    ]
    ours = {number for entry in entries for number in entry.rulings}
    rulings, ruling = decisions.history(connection, limit + len(ours)), tables.rulings.c
    times = sa.select(ruling.decision, ruling.made_at).where(ruling.decision.in_(rulings["decision"].to_pylist()))
    made_at = {row.decision: row.made_at for row in connection.execute(times)}  # `history` rounds them to seconds
    names = (merchant_names(connection, rulings[column]).to_pylist() for column in ("merchant_id", "other_id"))
    for made, *merchants in zip(rulings.to_pylist(), *names, strict=True):
        if (number := made["decision"]) not in ours and made["action"] != "undo":
            summary = f"Ruling {number}, {made['action']}: {' → '.join(filter(None, [made['text'], *merchants]))}"
            undo = None if made["action"] == "create" else {"action": "undo_ruling", "number": number}
            lines.append(
                {"who": made["who"], "made_at": made_at[number], "summary": summary}
                | {"undone_by": made["undone_by"], "undo": undo}
            )
    return sorted(lines, key=lambda line: -line["made_at"])[:limit]
