"""Matching a batch of new descriptors, with weights that are fitted again when the catalog has outgrown them."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from gpumatch.catalog import corrections, proposals, stored, tables
from gpumatch.catalog.matching import Matched, match
from gpumatch.catalog.weights import GROWTH, Weights, fingerprint_of, load_weights
from gpumatch.compute.partitions import Parts, Runner, by_text, concatenate, split
from gpumatch.merchants.answers.table import answer_table
from gpumatch.merchants.grouping.blocks import collapse
from gpumatch.merchants.keys import Keyed
from gpumatch.merchants.pipeline import Prepared, decide, prepare, prepare_as_before
from gpumatch.merchants.rows.counting import COUNTS, DESCRIPTORS_PER_PARTITION, Descriptors
from gpumatch.merchants.settings import Settings


def match_batch(
    runner: Runner, connection: sa.Connection, new: pa.Table, settings: Settings
) -> tuple[Matched, Weights | None]:
    """Return the new descriptors' answers, and new weights if it was time to refit."""
    weights, fingerprint, runs = load_weights(connection), fingerprint_of(settings), tables.runs.c
    held = int(connection.scalar(sa.select(sa.func.sum(runs.descriptors)).where(runs.revision > 0)) or 0)
    total = held + len(new)
    if not total or (total < GROWTH * weights.descriptors and fingerprint == weights.fingerprint):
        if not len(new):
            return Matched.nothing(), None
        corpus = prepare_as_before(runner, _as_descriptors(runner, new), settings, weights.traits, weights.use)
        return match(runner, connection, corpus, settings), None

    old = stored.answers_where(connection) if held else stored.NO_ANSWERS
    everything = prepare(runner, _as_descriptors(runner, concatenate([new, old.select(COUNTS.names)])), settings)
    weights = Weights(everything.traits, everything.use, total, fingerprint)
    if not held:
        return match(runner, connection, everything, settings), weights
    old = old.select(corrections.COMPARED)
    keyed = runner.map(_counted, everything.keyed)
    corpus = Prepared(keyed, collapse(runner, keyed, settings, weights.traits), weights.traits, weights.use)
    matched = match(runner, connection, corpus, settings)
    from_scratch = runner.map(answer_table, decide(runner, everything, settings))
    fresh = runner.gather(runner.map(pa.Table.select, from_scratch, corrections.COMPARED))
    return _with_hindsight(matched, old, fresh), weights


def in_parts(runner: Runner, rows: pa.Table) -> Parts[pa.Table]:
    """Return a table's rows in partitions by their descriptor."""
    return Parts(split(rows, by_text("descriptor"), runner.width_for(len(rows), DESCRIPTORS_PER_PARTITION)))


def _as_descriptors(runner: Runner, counts: pa.Table) -> Parts[Descriptors]:
    return runner.map(Descriptors.from_counts, in_parts(runner, counts), runner.device)


def _counted(keyed: Keyed) -> Keyed:
    """Return the new descriptors. Those that were read from the catalog have no rows."""
    return keyed.take(np.flatnonzero(keyed.descriptors.rows))


def _with_hindsight(matched: Matched, old: pa.Table, fresh: pa.Table) -> Matched:
    """Add the corrections, merges and names that a run from scratch over every descriptor, `fresh`, speaks for."""
    corrected = corrections.find_corrections(old, fresh)
    old = old.filter(
        pc.field("merchant_id").is_valid() & ~pc.field("descriptor").isin(corrected["descriptor"].combine_chunks())
    )
    fresh_names = stored.look_up(fresh, "descriptor", old["descriptor"])["merchant_name"]
    offers = pa.table([old["merchant_id"], fresh_names, old["merchant_name"]], schema=stored.MERCHANTS)
    regrouped = proposals.regrouped(concatenate([old, matched.answers.select(corrections.COMPARED)]), fresh)
    return replace(
        matched,
        offers=concatenate([matched.offers, offers]),
        proposals=concatenate([matched.proposals, regrouped]),
        corrections=corrected,
    )
