"""Taking in batch runs: each descriptor that they stored gets a signature, so that asking for it takes one query."""

from collections.abc import Collection

import pyarrow.compute as pc
import sqlalchemy as sa

from gpumatch.catalog import Catalog, bulk, stored, tables
from gpumatch.catalog.live import LiveMatcher
from gpumatch.catalog.run import with_places
from gpumatch.catalog.service_tables import exceptions, progress, signatures
from gpumatch.catalog.weights import load_weights
from gpumatch.compute.device import CPU
from gpumatch.merchants.answers.overviews import SURE
from gpumatch.merchants.rows.counting import as_counts
from gpumatch.merchants.settings import Settings
from gpumatch.service.details import stored_details
from gpumatch.service.matching import Matcher
from gpumatch.service.signatures import Known, add_known, insert_missing
from gpumatch.service.transaction import LONGEST, Payee
from gpumatch.service.view import current_signer

ROWS_AT_ONCE = 5_000
"""Other writers get their turn after so many rows."""
_OWNERS = bulk.Query(
    lambda among: sa.select(*signatures.c["signature", "matched_id"]).where(among(signatures.c.signature))
)


def adopt_runs(catalog: Catalog, matcher: Matcher, settings: Settings) -> None:
    """Take in the runs that finished since the last call. It is safe to interrupt, and to run in several processes."""
    _fill_in_details(catalog, settings)
    with catalog.reading() as connection:
        is_new = tables.runs.c.revision > connection.execute(sa.select(progress.c.revision)).scalar_one()
        query = tables.runs.select().where(is_new, tables.runs.c.kind == tables.BATCH)
        if not (runs := {run.revision: run.id for run in connection.execute(query)}):
            return
        signer = current_signer(connection, settings)
        answers = stored.answers_where(connection, tables.descriptors.c.run_id.in_(runs.values()))
        if answers["town"].null_count:
            answers = with_places(answers, settings, load_weights(connection).traits.prefixes, CPU)
    answers = answers.filter(pc.less_equal(pc.utf8_length(answers["descriptor"]), LONGEST["descriptor"]))
    # A sure answer gets a signature first. Within each half, the order is near that of most indexes.
    answers = answers.append_column("is_unsure", pc.less(answers["confidence"], SURE))
    answers = answers.sort_by([("is_unsure", "ascending"), ("descriptor", "ascending")])
    details = stored_details(answers, settings)
    _take_completed_names(catalog, runs.values())
    for start in range(0, len(answers), ROWS_AT_ONCE):
        part = answers.slice(start, ROWS_AT_ONCE)
        signed = signer.sign(list(map(Payee, part["descriptor"].to_pylist())))
        rows = matcher.as_rows(part, signed, details[start : start + ROWS_AT_ONCE])
        with catalog.writing() as connection:
            add_known(connection, rows)
            _add_exceptions(connection, rows)
            if not start and connection.dialect.name == "postgresql":  # or replicas go on scanning a table once small
                connection.exec_driver_sql(f"ANALYZE {signatures.name}")
    with catalog.writing() as connection:
        connection.execute(progress.update().where(progress.c.revision < max(runs)).values(revision=max(runs)))


def _take_completed_names(catalog: Catalog, run_ids: Collection[int]) -> None:
    """Give signatures the whole names of merchants that were first seen cut short."""
    merchant = tables.merchants.c
    completed = merchant.run_id.in_(run_ids), merchant.former_name.is_not(None)
    with catalog.reading() as connection:
        latest = stored.distinct(stored.merchants_where(connection, *completed), "merchant_id")
    with catalog.writing() as connection:
        for id_, name in zip(latest["merchant_id"].to_pylist(), latest["merchant_name"].to_pylist(), strict=True):
            connection.execute(signatures.update().filter_by(entity_id=id_).values(entity_name=name))


def _add_exceptions(connection: sa.Connection, rows: list[Known]) -> None:
    """Note the descriptors whose signature another merchant had first."""
    owners = dict(_OWNERS.rows(connection, [row.signature for row in rows]))
    others = [(row.descriptor,) for row in rows if owners[row.signature] != row.matched_id]
    insert_missing(connection, exceptions, ["descriptor"], others)


def _fill_in_details(catalog: Catalog, settings: Settings) -> None:
    """Find the details of the signatures that an earlier version stored without them. It is safe to interrupt."""
    with catalog.reading() as connection:
        if not connection.scalar(sa.select(progress.c.lacks_details)):
            return
        rows = bulk.read(connection, sa.select(*signatures.c["signature", "descriptor"]).order_by("descriptor"))
    live, update = LiveMatcher(catalog, settings), signatures.update().filter_by(signature=sa.bindparam("key"))
    for start in range(0, len(rows), ROWS_AT_ONCE):
        part = rows.slice(start, ROWS_AT_ONCE)
        details = stored_details(live.before_rulings(as_counts(part["descriptor"]), remember=False), settings)
        keyed = zip(part["signature"].to_pylist(), details, strict=True)
        with catalog.writing() as connection:
            connection.execute(update, [{"key": key, **own._asdict()} for key, own in keyed])
    with catalog.writing() as connection:
        connection.execute(progress.update().values(lacks_details=False))
