"""Matching new descriptors against known names, for a batch and for a single one alike."""

from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from gpumatch.catalog import known_names, proposals, staging, stored, tables
from gpumatch.catalog.corrections import CORRECTIONS
from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.arrow import equal, with_columns
from gpumatch.compute.device import CPU
from gpumatch.compute.partitions import Parts, Runner, by_text, split
from gpumatch.compute.string_index import hash_strings
from gpumatch.merchants.answers.merchants import UNKNOWN
from gpumatch.merchants.answers.table import answer_table
from gpumatch.merchants.grouping.blocks import into_blocks, out_of_blocks
from gpumatch.merchants.grouping.names import Names
from gpumatch.merchants.pipeline import Prepared, decide
from gpumatch.merchants.rows.counting import DESCRIPTORS_PER_PARTITION
from gpumatch.merchants.rules.matching import name_ids
from gpumatch.merchants.settings import Settings
from gpumatch_kernels.primitives import Array


@dataclass(frozen=True)
class Matched:
    """The answers of some new descriptors, and the rows that they add to the catalog."""

    answers: pa.Table
    names: pa.Table
    """These are rows of the catalog's table of names."""
    merchants: pa.Table
    """These are the new merchants, as `stored.MERCHANTS`."""
    offers: pa.Table
    """These say, in the same form, what known merchants would be called if their names were chosen now."""
    proposals: pa.Table
    corrections: pa.Table = field(default_factory=cache(CORRECTIONS.empty_table))

    @staticmethod
    def nothing() -> "Matched":
        """Return the result of matching no descriptors."""
        answers, names = stored.NO_ANSWERS, known_names.of_merchants(stored.NO_MERCHANTS)
        return Matched(answers, names, stored.NO_MERCHANTS, stored.NO_MERCHANTS, proposals.PROPOSALS.empty_table())

    @cached_property
    def kept(self) -> pa.Table:
        """Return the answers to store. A descriptor that is on no list of the user's is tried again next time."""
        is_unlisted = equal(self.answers["stage"], UNKNOWN)
        return self.answers.filter(~is_unlisted) if is_unlisted.any() else self.answers

    def additions(self, **stakes: Any) -> staging.Additions:
        """Return the rows to add to each table. `stakes` are more columns, with a value for each `kept` answer.

        The rows come in the order of each index, so that a transaction rewrites few pages.
        """
        digests = stored.descriptor_digests(self.kept["descriptor"])
        descriptors = with_columns(self.kept.select(stored.KEPT), digest=digests, **stakes)
        merchants = with_columns(self.merchants, digest=stored.name_digests(self.merchants["merchant_name"]))
        return {
            tables.descriptors: descriptors.take(digests.argsort()),
            tables.members: _members(self.kept, digests),
            tables.names: self.names.sort_by([("block", "ascending"), ("start", "ascending")]),
            tables.merchants: merchants.sort_by("merchant_id"),
            tables.proposals: self.proposals,
            tables.corrections: self.corrections,
        }


def _members(answers: pa.Table, digests: Array) -> pa.Table:
    """Return the rows that list each descriptor under its merchant, and under its cleaned name if that is another."""
    ids, own_ids = answers["merchant_id"], name_ids(answers["words"])
    is_listed = np.concatenate([to_numpy(ids.is_valid()), ~equal(own_ids, ids)])
    owners = np.concatenate([hash_strings(ids), hash_strings(own_ids)])[is_listed]
    order = owners.argsort()
    return pa.table({"owner": owners[order], "digest": np.tile(digests, 2)[is_listed][order]})


def with_known_names(
    runner: Runner, connection: sa.Connection, corpus: Prepared, settings: Settings
) -> tuple[Prepared, Names, pa.Table]:
    """Return the corpus with the known names that are near it, its own names, and each known key's first row."""
    new = out_of_blocks(runner.gather(corpus.names).to(CPU))
    if not len(rows := known_names.nearby(connection, new.key)):
        return corpus, new, rows
    firsts, brands = stored.earliest(rows, "key"), settings.brands(corpus.traits.countries).on(CPU)
    together = Names.concatenate([new, known_names.as_names(connection, rows, firsts, brands)])
    width = runner.width_for(len(together), DESCRIPTORS_PER_PARTITION)
    parts = runner.map(Names.to, Parts(split(together, by_text("key"), width)), runner.device)
    return replace(corpus, names=into_blocks(runner, parts, len(together))), new, firsts


def decide_among_known(
    runner: Runner, connection: sa.Connection, corpus: Prepared, settings: Settings
) -> tuple[pa.Table, Names]:
    """Return the answers of a corpus's descriptors among the names that the catalog knows, and its own names."""
    with runner.stage("catalog"):
        together, new, firsts = with_known_names(runner, connection, corpus, settings)
    decided = runner.gather(runner.map(answer_table, decide(runner, together, settings)))
    return _as_first_stored(decided, firsts) if len(firsts) else decided, new


def match(runner: Runner, connection: sa.Connection, corpus: Prepared, settings: Settings) -> Matched:
    """Return the answers of `decide_among_known`, with the rows that they add to the catalog."""
    decided, new = decide_among_known(runner, connection, corpus, settings)
    with runner.stage("catalog"):
        answers = stored.as_answers(decided)
        named = answers.select(["merchant_id", "merchant_name"]).drop_null()
        named = named.append_column("former_name", stored.merchant_names(connection, named["merchant_id"]))
        merchants = stored.distinct(named.filter(named["former_name"].is_null()), "merchant_id")
        answers = stored.with_names(connection, answers, merchants)
        names = known_names.as_rows(new, decided)
        return Matched(answers, names, merchants, named.drop_null(), proposals.bridges(connection, answers))


def _as_first_stored(decided: pa.Table, firsts: pa.Table) -> pa.Table:
    """Give each known key its stored merchant, which a ruling moves only while it stands, and its stored doubt."""
    first = stored.look_up(firsts.select(["key", "merchant_id", "confidence"]), "key", decided["key"])
    return with_columns(
        decided,
        merchant_id=pc.coalesce(first["merchant_id"], decided["merchant_id"]),
        confidence=pc.min_element_wise(decided["confidence"], pc.round(first["confidence"], 3)),
    )
