"""Keeping the signatures in step with the catalog's rulings, wherever those were made."""

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from gpumatch.catalog import bulk, stored, tables
from gpumatch.catalog.rulings import PATTERNS, last_decision, rulings_about
from gpumatch.catalog.service_tables import progress, signatures
from gpumatch.compute.text import STRING
from gpumatch.merchants.rules.matching import Assignments
from gpumatch.service.signatures import PENDING, REVIEWED, Known, read_known, update_known

_ruling, _signature = tables.rulings.c, signatures.c


def follow_rulings(connection: sa.Connection) -> None:
    """Within `Catalog.writing`, bring the signatures that new rulings touch up to date."""
    followed, latest = connection.execute(sa.select(progress.c.decision)).scalar_one(), last_decision(connection)
    if followed != latest:
        rows = read_known(connection, _touched(connection, followed))
        ruled = with_rulings(connection, rows)
        update_known(connection, [after for before, after in zip(rows, ruled, strict=True) if after != before])
        connection.execute(progress.update().values(decision=latest))


def _touched(connection: sa.Connection, followed: int) -> sa.ColumnElement[bool]:
    """By the rulings since a decision, and by those that they undid or replaced."""
    columns = sa.select(*_ruling["action", "text", "digest", "merchant_id", "other_id"])
    changed = list(connection.execute(columns.where(_ruling.decision > followed)))
    undone = np.array([int(ruling.text) for ruling in changed if ruling.action == "undo"], np.int64)
    mentioned = pa.array({id_ for ruling in changed for id_ in (ruling.merchant_id, ruling.other_id)}, STRING)
    is_replaced = sa.and_(_ruling.action == "merge", bulk.among(connection, _ruling.merchant_id, mentioned))
    is_withdrawn = sa.or_(bulk.among(connection, _ruling.decision, undone), is_replaced)
    changed += connection.execute(columns.where(_ruling.undone_at.is_not(None), is_withdrawn))
    if any(ruling.action in PATTERNS for ruling in changed):
        return sa.true()

    def digests(action: str) -> np.ndarray:
        return np.array([ruling.digest for ruling in changed if ruling.action == action], np.int64)

    ids = {id_ for r in changed if r.action in ("merge", "rename") for id_ in (r.merchant_id, r.other_id) if id_}
    ids |= set(map(rulings_about(connection, ids=ids).current, ids))
    descriptors = stored.with_digests(connection, digests("exact"))["descriptor"].to_pylist()
    descriptors += [ruling.text for ruling in changed if ruling.action == "exact"]
    return sa.or_(
        bulk.among(connection, _signature.entity_id, pa.array(ids, STRING)),
        bulk.among(connection, _signature.descriptor, pa.array(descriptors, STRING)),
        bulk.among(connection, _signature.words, stored.owned_by(connection, digests("name"))["words"].unique()),
    )


def with_rulings(connection: sa.Connection, rows: list[Known]) -> list[Known]:
    """As the rulings in force leave them."""
    if not rows or not last_decision(connection):
        return rows
    descriptors, words, ids = (
        pa.array([getattr(row, field) for row in rows], STRING) for field in ("descriptor", "words", "matched_id")
    )
    names = stored.merchant_names(connection, ids)
    answers = stored.as_answers(
        pa.table({"descriptor": descriptors, "words": words, "merchant_id": ids, "merchant_name": names}),
        stage=stored.CATALOG,
    )
    overlay = rulings_about(connection, answers).overlay()
    merchants = overlay(answers).select(["merchant_id", "merchant_name"]).to_pydict().values()
    is_assigned = (Assignments(overlay.rules).find(answers)[0] >= 0).tolist()
    return [_ruled(*parts) for parts in zip(rows, *merchants, is_assigned, strict=True)]


def _ruled(row: Known, merchant_id: str | None, name: str | None, is_assigned: bool) -> Known:
    if is_assigned and row.status != REVIEWED and merchant_id != row.entity_id:
        row = row._replace(location_id=None, location_name=None)  # it was proposed for another entity
    if is_assigned and not row.is_ruled:
        row = row._replace(status=REVIEWED, confidence=1.0, is_ruled=True, awaits_lookup=False)
    elif row.is_ruled and not is_assigned:
        row = row._replace(status=PENDING, confidence=0.0, is_ruled=False, evidence="A ruling on it was undone.")
    elif not row.entity_id:
        return row
    return row._replace(entity_id=merchant_id, entity_name=merchant_id and (name or row.entity_name))
