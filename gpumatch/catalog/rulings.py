"""Reading and writing the log of rulings. It is laid over what runs found at every reading, so an undo is exact."""

import time
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from gpumatch.catalog import bulk, known_names, staging, stored, tables
from gpumatch.catalog.database import cached_until
from gpumatch.catalog.service_tables import profiles, signatures, transactions
from gpumatch.compute.string_index import hash_strings
from gpumatch.compute.text import STRING
from gpumatch.merchants.rules.log import Entry, Rulings

_entry = tables.rulings.c
_STORED = Entry._fields[:-1]
IN_FORCE = _entry.undone_at.is_(None)


def is_merchant_id(id_: str) -> bool:
    """Tell whether an id is a merchant's. A facilitator's starts with f, and a location's with l."""
    return id_.startswith("m")


def last_ruling(connection: sa.Connection) -> int:
    """Return the number of the latest ruling, or 0."""
    return connection.scalar(sa.select(sa.func.max(_entry.number))) or 0


def read_entries(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Entry]:
    """Return entries in the order in which they were made, whether or not they are in force."""
    query = sa.select(*_entry[_STORED]).where(*conditions).order_by(_entry.id)
    return [Entry._make((*row, f"catalog, ruling {row[-1]}")) for row in connection.execute(query)]


def read_rulings(connection: sa.Connection, pending: pa.Table = stored.NO_MERCHANTS) -> Rulings:
    """Return the rulings in force, for the caller to add to. `pending` is as for `stored.merchant_names`."""
    entries = read_entries(connection, IN_FORCE, _entry.action != "undo")
    if not entries:
        return Rulings()
    if any(entry.action == "entity" for entry in entries):
        entries = _later_orders(connection) + entries
    ids = pa.array({id_ for entry in entries for id_ in (entry.merchant_id, entry.other_id)}, STRING)
    others = sa.select(profiles.c.id, profiles.c.name).where(bulk.among(connection, profiles.c.id, ids))
    names = {id_: name for id_, name in connection.execute(others) if not is_merchant_id(id_)}
    merchants = zip(ids.to_pylist(), stored.merchant_names(connection, ids, pending).to_pylist(), strict=True)
    return Rulings(entries, names | {id_: name for id_, name in merchants if name is not None})


def _later_orders(connection: sa.Connection) -> list[Entry]:
    """Return an entry for each descriptor that a ruling on its signature has moved, so that batch runs agree."""
    is_moved = _entry.merchant_id != sa.func.coalesce(signatures.c.matched_id, "")
    query = sa.select(transactions.c.descriptor, _entry.merchant_id, _entry.number).distinct()
    query = query.where(_entry.action == "entity", IN_FORCE, _entry.text == signatures.c.signature, is_moved)
    rows = connection.execute(query.where(transactions.c.signature == _entry.text).order_by(_entry.number))
    return [Entry("order", text, id_, number=number, where=f"catalog, ruling {number}") for text, id_, number in rows]


# The time tells an entry from one that was rolled back, and a batch run can complete a merchant's name.
_STATE = sa.select(_entry.id, _entry.made_at, stored.LAST_BATCH.scalar_subquery()).order_by(_entry.id.desc()).limit(1)


@cached_until(lambda connection: connection.execute(_STATE).first())
def all_rulings(connection: sa.Connection) -> Rulings:
    """Return the rulings in force. The result is shared, so add nothing to it."""
    return read_rulings(connection)


def record(
    connection: sa.Connection, rulings: Sequence[tuple[str, Sequence[Entry]]], who: str, run_id: int | None = None
) -> int:
    """Store rulings, each a line for the history and some entries, and return the number of the last."""
    first, signed = last_ruling(connection) + 1, {"who": who, "made_at": time.time(), "run_id": run_id}
    rows = [
        dict(zip(_STORED, entry, strict=False)) | signed | {"number": number, "summary": "" if at else summary}
        for number, (summary, entries) in enumerate(rulings, first)
        for at, entry in enumerate(entries)
    ]
    if rows:
        actions, texts = np.array([row["action"] for row in rows]), pa.array([row["text"] for row in rows], STRING)
        by_text, by_name_id = stored.descriptor_digests(texts), hash_strings(texts)
        digests = np.select([actions == "exact", actions == "name"], [by_text, by_name_id])
        bulk.insert(connection, tables.rulings, pa.Table.from_pylist(rows).append_column("digest", [digests]))
    made = {e.merchant_id: e.text for _, entries in rulings for e in entries if e.action == "create"}
    if made := {id_: name for id_, name in made.items() if is_merchant_id(id_)}:  # so that descriptors find them
        merchants = pa.table([list(made), list(made.values()), [None] * len(made)], schema=stored.MERCHANTS)
        staging.add_now(connection, {tables.names: known_names.of_merchants(merchants)})
    return first + len(rulings) - 1


def withdraw(connection: sa.Connection, who: str, condition: sa.ColumnElement[bool]) -> None:
    """Take entries out of force. The caller must also `record` something, so that other processes notice."""
    creates = sa.select(_entry.merchant_id).where(_entry.action == "create", IN_FORCE)
    created = set(connection.scalars(creates.where(condition)))
    connection.execute(tables.rulings.update().where(condition, IN_FORCE).values(undone_by=who, undone_at=time.time()))
    if gone := created and created - set(connection.scalars(creates)):
        name = tables.names.c
        connection.execute(tables.names.delete().where(name.merchant_id.in_(gone), name.descriptors == 0))


def history(connection: sa.Connection, limit: int | None = None) -> pa.Table:
    """Return who ruled what and when, the latest first. Each ruling is shown by its first entry."""
    firsts = sa.select(sa.func.min(_entry.id)).group_by(_entry.number)
    shown = _entry["action", "text", "merchant_id", "other_id", "who", "made_at", "undone_by", "undone_at", "summary"]
    query = sa.select(_entry.number.label("decision"), *shown).where(_entry.id.in_(firsts))
    return bulk.read(connection, query.order_by(_entry.made_at.desc(), _entry.number.desc()).limit(limit))
