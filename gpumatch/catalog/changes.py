"""What a run changed, as a table."""

from collections.abc import Iterable
from itertools import groupby

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from gpumatch.catalog import stored, tables
from gpumatch.catalog.corrections import proposed_by
from gpumatch.catalog.merchants import by_merchant
from gpumatch.catalog.proposals import ever_proposed
from gpumatch.catalog.rulings import IN_FORCE, all_rulings, read_entries
from gpumatch.compute.arrow import equal
from gpumatch.compute.partitions import concatenate
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import STRING, as_strings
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
    ids = proposals["merchant_id"], proposals["into_id"], corrections["merchant_id"]
    mentioned = pa.concat_arrays([as_strings(column) for column in ids])
    found = stored.merchant_names(connection, mentioned, merchants)
    names = dict(zip(mentioned.to_pylist(), found.to_pylist(), strict=True)) | dict(rulings.names)
    is_completed, rows = pc.field("former_name").is_valid(), []

    def add(change: str, id_: str | None, detail: str) -> None:
        rows.append({"change": change, "merchant_id": id_, "merchant_name": names.get(id_), "detail": detail})

    for row in proposals.to_pylist():
        add(PROPOSED_MERGE, row["merchant_id"], f"into {names[row['into_id']]} ({row['into_id']}): {row['reason']}")
    for row in corrections.sort_by("descriptor").to_pylist():
        into = row["into_name"] if row["into_id"] else row["into_type"]
        add(PROPOSED_CORRECTION, row["merchant_id"], f"{row['descriptor']} is {into}")
    for entry in ruled:
        add(RULING, entry.merchant_id or None, " ".join(filter(None, (entry.action, entry.text, entry.other_id))))
    for row in merchants.filter(is_completed).sort_by("merchant_name").to_pylist():
        rows.append(row | {"change": WHOLE_NAME, "detail": f"was {row['former_name']}"})

    grown = by_merchant(rulings.overlay(answers))
    is_new = StringIndex(merchants.filter(~is_completed)["merchant_id"]).find(grown["merchant_id"]) >= 0
    grown = pa.table([pc.if_else(is_new, NEW_MERCHANT, NEW_DESCRIPTORS), *grown.columns], schema=CHANGES)
    return concatenate([pa.Table.from_pylist(rows, CHANGES), grown])


def count_in_words(changes: pa.Table) -> list[str]:
    """Return a phrase such as "3 new merchants" for each notable kind of change that there is."""
    kinds = NEW_MERCHANT, WHOLE_NAME, PROPOSED_MERGE, PROPOSED_CORRECTION, RULING
    counts = {kind: equal(changes["change"], kind).sum() for kind in kinds}
    return [f"{count:,} {kind}{'s' * int(count > 1)}" for kind, count in counts.items() if count]


def last_changes(connection: sa.Connection) -> pa.Table:
    """Return the changes of the last batch run that stored anything."""
    run_id = connection.scalar(
        sa.select(tables.runs.c.id).where(tables.runs.c.revision == stored.last_batch(connection))
    )
    return CHANGES.empty_table() if run_id is None else of_run(connection, run_id)


def of_run(connection: sa.Connection, run_id: int) -> pa.Table:
    """Return the changes that a finished run stored."""
    entries = read_entries(connection, tables.rulings.c.run_id == run_id, IN_FORCE)
    return list_changes(
        connection,
        stored.answers_where(connection, tables.descriptors.c.run_id == run_id),
        stored.merchants_where(connection, tables.merchants.c.run_id == run_id),
        ever_proposed(connection, tables.proposals.c.run_id == run_id),
        proposed_by(connection, run_id),
        [next(ruling) for _, ruling in groupby(entries, lambda entry: entry.number)],
        all_rulings(connection),
    )
