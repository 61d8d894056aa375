"""Giving a signature to each descriptor that a batch run was confident of."""

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from gpumatch.catalog import Catalog, stored, tables
from gpumatch.catalog.service_tables import progress
from gpumatch.catalog.weights import load_weights
from gpumatch.engine.text import STRING
from gpumatch.merchants.overviews import SURE
from gpumatch.merchants.parse import Parser
from gpumatch.merchants.settings import Settings
from gpumatch.service.following import with_rulings
from gpumatch.service.matching import IS_BATCH, Matcher, known_from
from gpumatch.service.signatures import Known, add_known
from gpumatch.service.signing import Signer
from gpumatch.service.transaction import LONGEST

ROWS_AT_ONCE = 5_000
"""Other writers get their turn in between."""


def current_signer(connection: sa.Connection, settings: Settings) -> Signer:
    """With the facilitators that batch runs have learned."""
    return Signer(Parser.of(settings.files, load_weights(connection).customs.prefixes))


def adopt_runs(catalog: Catalog, matcher: Matcher, settings: Settings) -> None:
    """Those that finished since the last call. It is safe to interrupt, and to run in several processes."""
    revision = tables.runs.c.revision
    with catalog.reading() as connection:
        is_new = revision > connection.execute(sa.select(progress.c.revision)).scalar_one()
        runs = {run.revision: run.id for run in connection.execute(tables.runs.select().where(is_new, IS_BATCH))}
        if not runs:
            return
        signer, descriptor = current_signer(connection, settings), tables.descriptors.c
        answers = stored.answers_where(connection, descriptor.run_id.in_(runs.values()), descriptor.confidence >= SURE)
    answers = answers.filter(pc.less_equal(pc.utf8_length(answers["descriptor"]), LONGEST["descriptor"]))
    answers = answers.sort_by("descriptor")  # near the order of most indexes
    for start in range(0, len(answers), ROWS_AT_ONCE):
        part = answers.slice(start, ROWS_AT_ONCE)
        described = matcher.described(part, pa.nulls(len(part), STRING))
        rows = _unanimous([known_from(answer, signer.sign(answer["descriptor"])) for answer in described])
        with catalog.writing() as connection:
            add_known(connection, with_rulings(connection, rows))
    with catalog.writing() as connection:
        connection.execute(progress.update().where(progress.c.revision < max(runs)).values(revision=max(runs)))


def _unanimous(rows: list[Known]) -> list[Known]:
    """One for each signature whose descriptors all have one merchant."""
    firsts: dict[str, Known] = {}
    disputed = {row.signature for row in rows if firsts.setdefault(row.signature, row).matched_id != row.matched_id}
    return [row for signature, row in firsts.items() if signature not in disputed]
