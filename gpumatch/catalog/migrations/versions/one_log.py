"""Version 2: every ruling is in one log, and the service's tables hold only what matching and lookup found.

Version 1 wrote the review page's rulings into those tables, and kept a journal of the values that they replaced. The
journal is played backwards here, which restores the tables and gives each change's entries for the log.
"""

import json
from typing import Any

import pyarrow as pa
import sqlalchemy as sa
from alembic import op

from gpumatch.compute.text import STRING
from gpumatch.merchants.rules.matching import as_name_ids, name_ids

revision = "2"
down_revision = "1"

SURE = 0.95
ZEROED = "A ruling on it was undone."
DETAILS = ("logo", "website", "category", "address", "city", "region", "postcode", "lat", "lon")
SUMMARIES = {
    "exact": "Gave {text} to {one}",
    "merge": "Merged {one} into {other}",
    "apart": "Kept {one} apart from {other}",
    "split": "Split {text} off {one}",
    "rename": "Renamed {one} to {text}",
    "create": "Created {text}",
    "undo": "Undid ruling {text}",
    "waiting": "Rule: {text}, waiting for its merchant",
}
Row = dict[str, Any]


def upgrade() -> None:
    op.drop_index("ix_rulings_decision")
    op.alter_column("rulings", "decision", new_column_name="number")
    op.create_index("ix_rulings_number", "rulings", ["number"])
    op.add_column("rulings", sa.Column("summary", sa.Text, nullable=False, server_default=""))
    op.create_index("ix_runs_kind", "runs", ["kind", "revision"])
    for name, kind in (("transactions", sa.BigInteger), ("money", sa.Float), ("currency", sa.Text)):
        op.add_column("descriptors", sa.Column(name, kind))
    op.add_column("service_signatures", sa.Column("name_id", sa.Text, nullable=False, server_default=""))
    for name in ("location_of", "batch_stage"):
        op.add_column("service_signatures", sa.Column(name, sa.Text))

    connection, metadata = op.get_bind(), sa.MetaData()
    metadata.reflect(connection)
    _describe_rulings(connection, metadata)
    _move_journal_to_log(connection, metadata)
    _restore_signatures(connection, metadata)

    # Descriptors are read differently now, so the service takes in the batch runs again under their new signatures.
    op.execute("UPDATE service_progress SET revision = 0")
    op.drop_table("review_journal")
    for name in ("descriptor", "words"):
        op.drop_index(f"ix_service_signatures_{name}")
    op.create_index("ix_service_signatures_name_id", "service_signatures", ["name_id"])
    dropped = {"signatures": ("is_ruled", "version"), "profiles": ("merged_into", "version"), "progress": ("decision",)}
    for table, columns in dropped.items():
        for column in columns:
            op.drop_column(f"service_{table}", column)


def _describe_rulings(connection: sa.Connection, metadata: sa.MetaData) -> None:
    """Give each ruling its line in the history, and move the merchants that people made into the log."""
    rulings, merchants = metadata.tables["rulings"], metadata.tables["merchants"]
    mentioned = sa.union(sa.select(rulings.c.merchant_id), sa.select(rulings.c.other_id))
    query = sa.select(merchants.c.merchant_id, merchants.c.merchant_name).where(merchants.c.merchant_id.in_(mentioned))
    names = {row[0]: row[1] for row in connection.execute(query.order_by(merchants.c.run_id))}
    rows, described = connection.execute(rulings.select().order_by(rulings.c.id)).all(), set()
    ids = as_name_ids(pa.array([row.text if row.action == "name" else "" for row in rows], STRING)).to_pylist()
    changes = []
    for row, name_id in zip(rows, ids, strict=True):
        template = SUMMARIES.get(row.action, f"Gave everything with the {row.action} {{text}} to {{one}}")
        summary = template.format(text=row.text, one=names.get(row.merchant_id), other=names.get(row.other_id))
        text = name_id if row.action == "name" else row.text
        changes.append({"key": row.id, "text": text, "summary": "" if row.number in described else summary})
        described.add(row.number)
        if row.action == "rename" and row.undone_at is None:
            names[row.merchant_id] = row.text
    if changes:
        connection.execute(rulings.update().where(rulings.c.id == sa.bindparam("key")), changes)

    for row in (row for row in rows if row.action == "split"):
        created = row._asdict() | {"action": "create", "merchant_id": row.other_id, "other_id": ""}
        connection.execute(rulings.insert(), {name: value for name, value in created.items() if name != "id"})
    # A made merchant stays in the table only if a run has given it a descriptor, or a ruling in force needs it.
    made = {
        row.other_id if row.action == "split" else row.merchant_id for row in rows if row.action in ("split", "create")
    }
    is_create = rulings.c.action == "create"
    living = set(connection.scalars(sa.select(rulings.c.merchant_id).where(is_create, rulings.c.undone_at.is_(None))))
    needed = {id_ for row in rows if row.undone_at is None for id_ in (row.merchant_id, row.other_id)} - living
    for name, column in (("descriptors", "merchant_id"), ("service_signatures", "matched_id")) if made else ():
        found = metadata.tables[name].c[column]
        needed |= set(connection.scalars(sa.select(found).where(found.in_(mentioned)).distinct()))
    for table, ids_to_drop in ((merchants, made - needed), (metadata.tables["names"], made - needed - living)):
        if ids_to_drop:
            connection.execute(table.delete().where(table.c.merchant_id.in_(ids_to_drop)))


def _move_journal_to_log(connection: sa.Connection, metadata: sa.MetaData) -> None:
    journal, rulings = metadata.tables["review_journal"], metadata.tables["rulings"]
    changes = connection.execute(journal.select().order_by(journal.c.number)).all()
    entries: dict[int, list[tuple[str, ...]]] = {}
    for change in reversed(changes):
        if change.reversal and not change.undone_by:
            entries[change.number] = _take_back(connection, metadata, change)

    last = connection.scalar(sa.select(sa.func.max(rulings.c.number))) or 0
    for change in changes:
        # The catalog's rulings of one change become one ruling, but for any that were undone on their own.
        is_same_state = rulings.c.undone_at.is_not(None) if change.undone_by else rulings.c.undone_at.is_(None)
        is_own = sa.and_(rulings.c.number.in_(change.rulings), is_same_state)
        number = connection.scalar(sa.select(sa.func.max(rulings.c.number)).where(is_own))
        added = entries.get(change.number, [])
        if number is None:
            number = last = last + 1
            added = added or [("undo", "0", "", "") if change.summary.startswith("Undid") else ("confirm", "", "", "")]
        connection.execute(rulings.update().where(is_own).values(number=number, summary=change.summary))
        signed = {"number": number, "who": change.who, "made_at": change.made_at, "summary": change.summary}
        signed |= {"undone_by": change.undone_by, "undone_at": change.undone_by and change.made_at}
        for entry in added:
            said = dict(zip(("action", "text", "merchant_id", "other_id"), entry, strict=True))
            connection.execute(rulings.insert(), said | signed | {"digest": 0, "rule": ""})


def _take_back(connection: sa.Connection, metadata: sa.MetaData, change: Any) -> list[tuple[str, ...]]:
    """Restore the rows that one change wrote, and return the entries that say the same as it did."""
    entries: list[tuple[str, ...]] = []
    for name, key, before in reversed(change.reversal["rows"]):
        table = metadata.tables[name]
        after = connection.execute(table.select().filter_by(**key)).mappings().first()
        if name == "service_connections":
            entries.insert(0, ("connect" if after else "disconnect", "", key["profile_id"], key["parent_id"]))
        elif after:
            written = {column: after[column] for column in before or after if before or after[column] is not None}
            entries[:0] = (_of_profile if name == "service_profiles" else _of_signature)(dict(after), written, before)
        if before is None:
            connection.execute(table.delete().filter_by(**key))
        elif not connection.execute(table.update().filter_by(**key).values(before)).rowcount:
            connection.execute(table.insert().values(key | before))
    if pair := change.reversal["pair"]:
        outcome = "same" if change.summary.endswith("one place") else "different"
        entries.append(("places", json.dumps(sorted(pair)), "", outcome))
    return entries


def _of_profile(row: Row, written: Row, before: Row | None) -> list[tuple[str, ...]]:
    id_ = row["id"]
    entries: list[tuple[str, ...]] = [
        (name, "" if written[name] is None else str(written[name]), id_, "") for name in DETAILS if name in written
    ]
    if "name" in written and row["kind"] != "entity":
        entries.insert(0, ("rename" if before else "create", row["name"], id_, ""))
    if written.get("merged_into"):
        entries.append(("merge", "", id_, row["merged_into"]))
    if before and before.get("is_temporary"):
        entries.append(("confirm", "", id_, ""))
    return entries


def _of_signature(row: Row, written: Row, _: Row | None) -> list[tuple[str, ...]]:
    if "status" in written and row["status"] != "REVIEWED":
        return []  # its ruling was undone on the command line
    kinds = [kind for kind in ("entity", "facilitator", "location") if f"{kind}_id" in written]
    entries: list[tuple[str, ...]] = [(kind, row["signature"], row[f"{kind}_id"] or "", "") for kind in kinds]
    return entries + ([("scope", row["signature"], "", row["scope"] or "")] if "scope" in written else [])


def _restore_signatures(connection: sa.Connection, metadata: sa.MetaData) -> None:
    """Work out again what matching found, from the catalog's descriptors, wherever a ruling overwrote it."""
    signatures, descriptors, runs, merchants = (
        metadata.tables[name] for name in ("service_signatures", "descriptors", "runs", "merchants")
    )
    row, found = signatures.c, descriptors.c
    words = connection.scalars(sa.select(row.words).distinct()).all()
    ids = name_ids(pa.array(words, STRING)).to_pylist()
    if named := [{"key": text, "name_id": id_} for text, id_ in zip(words, ids, strict=True)]:
        connection.execute(signatures.update().where(row.words == sa.bindparam("key")), named)

    is_overwritten = sa.or_(row.status == "REVIEWED", row.evidence.startswith(ZEROED))
    is_wanted = sa.or_(is_overwritten, row.evidence.startswith("A batch run was unsure"))
    query = sa.select(*found["descriptor", "words", "merchant_id", "stage", "confidence"], runs.c.kind)
    query = query.where(
        runs.c.id == found.run_id, runs.c.revision > 0, found.words.in_(sa.select(row.words).where(is_wanted))
    )
    by_descriptor, by_name = {}, {}
    for answer in connection.execute(query.order_by(runs.c.revision.desc())):
        by_descriptor[answer.descriptor] = by_name[answer.words, answer.merchant_id] = answer
    for old in connection.execute(signatures.select().where(is_wanted)).all():
        own = by_descriptor.get(old.descriptor)
        values: Row = {"batch_stage": own.stage if own and own.kind == "batch" else None}
        if old.status == "REVIEWED" or old.evidence.startswith(ZEROED):
            like = own or by_name.get((old.words, old.matched_id))
            values |= {"status": "PENDING", "confidence": like.confidence if like else 0.0, "evidence": ""}
            values |= {"entity_id": old.matched_id}
            if values["batch_stage"] and values["confidence"] < SURE:
                values["evidence"] = "A batch run was unsure."
            elif values["batch_stage"] and not old.location_id:
                values["status"] = "SETTLED"
            elif own and not values["batch_stage"] and own.stage == "cleanup" and own.merchant_id:
                values |= {"status": "SCRAPER", "confidence": 0.0, "entity_id": None, "awaits_lookup": True}
                values["evidence"] = "No known name is like it."
        connection.execute(signatures.update().where(row.signature == old.signature).values(values))

    # Merges and renames wrote over the entity too.
    connection.execute(signatures.update().where(row.entity_id != row.matched_id).values(entity_id=row.matched_id))
    is_its_name = (merchants.c.merchant_id == row.entity_id, runs.c.id == merchants.c.run_id, runs.c.revision > 0)
    name = sa.select(merchants.c.merchant_name).where(*is_its_name).order_by(runs.c.revision.desc()).limit(1)
    connection.execute(signatures.update().values(entity_name=name.scalar_subquery()))
    connection.execute(signatures.update().where(row.location_id.is_not(None)).values(location_of=row.entity_id))
    # Any stage but "fuzzy" lets a ruling on the merchant end the doubt, and these have none.
    connection.execute(
        signatures.update().where(row.status == "SETTLED", row.batch_stage.is_(None)).values(batch_stage="catalog")
    )
