"""Taking in batch runs: a signature for each descriptor that they were sure of, and the exceptions to those."""

from collections import ChainMap
from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from gpumatch.catalog import Catalog, bulk, stored, tables
from gpumatch.catalog.service_tables import exceptions, progress, signatures
from gpumatch.compute.text import STRING
from gpumatch.merchants.answers.overviews import SURE
from gpumatch.merchants.settings import Settings
from gpumatch.service.details import fill_in_details
from gpumatch.service.matching import IS_BATCH, Matcher, known_from
from gpumatch.service.signatures import Known, add_known, insert_missing
from gpumatch.service.transaction import LONGEST
from gpumatch.service.view import current_signer

ROWS_AT_ONCE = 5_000
"""Other writers get their turn in between."""


def adopt_runs(catalog: Catalog, matcher: Matcher, settings: Settings) -> None:
    """Take in the runs that finished since the last call. It is safe to interrupt, and to run in several processes."""
    fill_in_details(catalog, settings)
    revision = tables.runs.c.revision
    with catalog.reading() as connection:
        is_new = revision > connection.execute(sa.select(progress.c.revision)).scalar_one()
        runs = {run.revision: run.id for run in connection.execute(tables.runs.select().where(is_new, IS_BATCH))}
        if not runs:
            return
        signer = current_signer(connection, settings)
        answers = stored.answers_where(connection, tables.descriptors.c.run_id.in_(runs.values()))
        answers = answers.filter(pc.less_equal(pc.utf8_length(answers["descriptor"]), LONGEST["descriptor"]))
        answers = answers.append_column("is_unsure", pc.less(answers["confidence"], SURE))
        answers = answers.sort_by([("is_unsure", "ascending"), ("descriptor", "ascending")])  # near most indexes' order
        signed = signer.sign_all(answers["descriptor"].to_pylist())
        answers = matcher.detailed(connection, answers, signed)
    _take_completed_names(catalog, runs.values())
    unstored: dict[str, str | None] = {}
    for start in range(0, len(answers), ROWS_AT_ONCE):
        part = answers.slice(start, ROWS_AT_ONCE)
        described = matcher.described(part, pa.nulls(len(part), STRING))
        rows = list(map(known_from, described, signed[start : start + ROWS_AT_ONCE]))
        with catalog.writing() as connection:
            add_known(connection, [row for row in rows if row.confidence >= SURE])
            _add_exceptions(connection, rows, unstored)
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


def _add_exceptions(connection: sa.Connection, rows: list[Known], unstored: dict[str, str | None]) -> None:
    """Note the descriptors whose signature another merchant had first. `unstored` keeps those of unsure ones."""
    is_wanted = bulk.among(connection, signatures.c.signature, pa.array([row.signature for row in rows], STRING))
    query = sa.select(signatures.c.signature, signatures.c.matched_id).where(is_wanted)
    owners = ChainMap(unstored, {row.signature: row.matched_id for row in connection.execute(query)})
    others = [row for row in rows if owners.setdefault(row.signature, row.matched_id) != row.matched_id]
    insert_missing(connection, exceptions, [{"descriptor": row.descriptor} for row in others])
