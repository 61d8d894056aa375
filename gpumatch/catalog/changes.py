"""What a run changed, as a table."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from gpumatch.catalog import stored, tables
from gpumatch.catalog.corrections import proposed_by
from gpumatch.catalog.merchants import by_merchant
from gpumatch.catalog.proposals import ever_proposed
from gpumatch.catalog.rulings import IN_FORCE, all_rulings, read_entries
from gpumatch.compute.partitions import concatenate
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import STRING
from gpumatch.merchants.rules.log import Entry, Rulings

CHANGES = pa.schema(
    {"change": STRING, "merchant_id": STRING, "merchant_name": STRING, "descriptors": pa.int64(), "detail": STRING}
)
NEW_MERCHANT, NEW_DESCRIPTORS, WHOLE_NAME = "new merchant", "new descriptors", "whole name"
PROPOSED_MERGE, PROPOSED_CORRECTION, RULING = "proposed merge", "proposed correction", "ruling"


def list_changes(
    connection: sa.Connection,
    answers: pa.Table,
    merchants: pa.Table,
    proposals: pa.Table,
    corrections: pa.Table,
    ruled: Iterable[Entry],
    rulings: Rulings,
) -> pa.Table:
    """Return the changes from a run's new answers, merchants, proposals and corrections, and its rulings."""
    grown = by_merchant(rulings.overlay(answers))
    is_completed = pc.field("former_name").is_valid()
    new = StringIndex(merchants.filter(~is_completed)["merchant_id"])
    kinds = pc.if_else(new.find(grown["merchant_id"]) >= 0, NEW_MERCHANT, NEW_DESCRIPTORS)

    def names(column: str) -> list[str]:
        ids = proposals[column]
        unruled = stored.merchant_names(connection, ids, merchants).to_pylist()
        return [rulings.names.get(id_, name) for id_, name in zip(ids.to_pylist(), unruled, strict=True)]

    rows: list[tuple[str | None, ...]] = [
        (PROPOSED_MERGE, row["merchant_id"], name, None, f"into {into} ({row['into_id']}): {row['reason']}")
        for row, name, into in zip(proposals.to_pylist(), names("merchant_id"), names("into_id"), strict=True)
    ]
    corrections = corrections.sort_by("descriptor")
    held = stored.merchant_names(connection, corrections["merchant_id"], merchants).to_pylist()
    rows += [
        (
            PROPOSED_CORRECTION,
            row["merchant_id"],
            name,
            None,
            f"{row['descriptor']} is {row['into_name'] if row['into_id'] else row['into_type']}",
        )
        for row, name in zip(corrections.to_pylist(), held, strict=True)
    ]
    rows += [(RULING, r.merchant_id or None, rulings.names.get(r.merchant_id), None, describe(r)) for r in ruled]
    rows += [
        (WHOLE_NAME, row["merchant_id"], row["merchant_name"], None, f"was {row['former_name']}")
        for row in merchants.filter(is_completed).sort_by("merchant_name").to_pylist()
    ]
    listed = pa.Table.from_pylist([dict(zip(CHANGES.names, row, strict=True)) for row in rows], CHANGES)
    return concatenate([listed, pa.table([kinds, *grown.columns], CHANGES.names).cast(CHANGES)])


def describe(entry: Entry) -> str:
    return " ".join(filter(None, (entry.action, entry.text, entry.other_id)))


def _ruled_by(connection: sa.Connection, run_id: int) -> list[Entry]:
    entries = read_entries(connection, tables.rulings.c.run_id == run_id, IN_FORCE)
    return list({entry.number: entry for entry in reversed(entries)}.values())[::-1]


def last_changes(connection: sa.Connection) -> pa.Table:
    """Return the changes of the last batch run that stored anything."""
    run = tables.runs.c
    query = sa.select(run.id).where(run.kind == tables.BATCH, run.revision.is_not(None)).order_by(run.revision.desc())
    run_id = connection.scalar(query.limit(1))
    return CHANGES.empty_table() if run_id is None else of_run(connection, run_id)


def of_run(connection: sa.Connection, run_id: int) -> pa.Table:
    return list_changes(
        connection,
        stored.answers_where(connection, tables.descriptors.c.run_id == run_id),
        stored.merchants_where(connection, tables.merchants.c.run_id == run_id),
        ever_proposed(connection, tables.proposals.c.run_id == run_id),
        proposed_by(connection, run_id),
        _ruled_by(connection, run_id),
        all_rulings(connection),
    )
