"""A batch run with a catalog. Only this process talks to the database, so workers need no access to it."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from gpumatch.catalog import changes, known_names, proposals, staging, stored, tables
from gpumatch.catalog.database import Catalog
from gpumatch.catalog.from_rules import Plan
from gpumatch.catalog.matching import Matched, match
from gpumatch.catalog.rulings import all_rulings, last_decision
from gpumatch.catalog.weights import GROWTH, Weights, fingerprint_of, load_weights
from gpumatch.engine.lookup import StringIndex
from gpumatch.engine.partitions import Parts, Runner, by_text, concatenate, split
from gpumatch.merchants.counting import COUNTS, DESCRIPTORS_PER_PARTITION, distinct_descriptors
from gpumatch.merchants.pipeline import Prepared, collapse, decide, prepare, prepare_as_before
from gpumatch.merchants.rules_model import Rule
from gpumatch.merchants.settings import Settings

_runs = tables.runs.c


@dataclass
class CatalogRun:
    """`resolve` is a `Resolver`. Afterwards, the other fields say what it did."""

    catalog: Catalog
    settings: Settings = field(default_factory=Settings)
    rules: Sequence[Rule] = ()
    dry_run: bool = False
    who: str = "rules file"
    unmatched: list[Rule] = field(default_factory=list, init=False)
    changes: pa.Table = field(default_factory=changes.CHANGES.empty_table, init=False)
    known_descriptors: int = field(default=0, init=False)
    new_descriptors: int = field(default=0, init=False)
    refitted: bool = field(default=False, init=False)

    def resolve(self, runner: Runner, counts: Parts[pa.Table]) -> Parts[pa.Table]:
        descriptors = runner.keep("distinct", lambda: distinct_descriptors(runner, counts))
        with self.catalog.reading() as connection:
            decision = last_decision(connection)
        while (answers := self._attempt(runner, descriptors, decision)) is None:
            logging.getLogger("gpumatch").info("Another run has changed the catalog; matching against that")
        return answers

    def summary(self) -> str:
        kinds = Counter({row["values"]: row["counts"] for row in self.changes["change"].value_counts().to_pylist()})
        figures = [f"{self.known_descriptors:,} known and {self.new_descriptors:,} new descriptors"]
        figures += [
            f"{kinds[kind]:,} {kind}s" for kind in (changes.NEW_MERCHANT, changes.PROPOSED_MERGE, changes.RULING)
        ]
        return f"Catalog: {', '.join(figures)}" + (" (dry run: nothing was stored)" if self.dry_run else "")

    def _attempt(self, runner: Runner, descriptors: Parts[pa.Table], decision: int) -> Parts[pa.Table] | None:
        """None if another batch run finishes first, since the two could have given one merchant two ids."""
        with self.catalog.reading() as connection:
            with runner.stage("catalog"):
                revision = stored.revision(connection)
                recalled = [stored.recall(connection, counts) for counts in runner.stream(descriptors)]
                known, new = (concatenate(parts) for parts in zip(*recalled, strict=True))
                del recalled
            matched, weights = self._match(runner, connection, new)
            answers = concatenate([known, matched.answers])
            plan = Plan(runner, connection, _in_parts(runner, answers), self.rules)
            proposed = proposals.unsettled(matched.proposals, plan.rulings, proposals.ever_proposed(connection))
            matched = replace(matched, proposals=proposed)
        self.unmatched, self.refitted = plan.unmatched, weights is not None
        self.known_descriptors, self.new_descriptors = len(known), len(new)

        decided, rulings = [head for head, *_ in plan.decisions], plan.rulings
        with runner.stage("catalog"):
            if not self.dry_run and (len(matched.kept) or decided or weights):
                if (run_id := self._store(matched, weights, plan, revision, decision)) is None:
                    return None
                with self.catalog.reading() as connection:
                    answers = _as_first_stored(connection, answers, revision)
                    decided, rulings = changes.decided_by(connection, run_id), all_rulings(connection)
            with self.catalog.reading() as connection:
                self.changes = changes.list_changes(
                    connection, matched.kept, matched.merchants, proposed, decided, rulings
                )
            return runner.map(rulings.overlay(), _in_parts(runner, answers))

    def _match(self, runner: Runner, connection: sa.Connection, new: pa.Table) -> tuple[Matched, Weights | None]:
        """The new descriptors' answers, and new weights if it was time to refit."""
        settings, weights = self.settings, load_weights(connection)
        fingerprint = fingerprint_of(settings)
        held = int(connection.scalar(sa.select(sa.func.sum(_runs.descriptors)).where(_runs.revision > 0)) or 0)
        total = held + len(new)
        if not total or (total < GROWTH * weights.descriptors and fingerprint == weights.fingerprint):
            if not len(new):
                return Matched.nothing(), None
            corpus = prepare_as_before(runner, _in_parts(runner, new), settings, weights.customs, weights.use)
            return match(runner, connection, corpus, settings, known_names.in_blocks), None

        old = stored.answers_where(connection)
        everything = prepare(runner, _in_parts(runner, concatenate([new, old.select(COUNTS.names)])), settings)
        weights = Weights(everything.customs, everything.use, total, fingerprint)
        if not len(old):
            return match(runner, connection, everything, settings, known_names.in_blocks), weights
        sightings = runner.map(_counted, everything.sightings)
        corpus = Prepared(
            sightings, collapse(runner, sightings, settings, weights.customs), weights.customs, weights.use
        )
        matched = match(runner, connection, corpus, settings, known_names.in_blocks)
        fresh = runner.gather(runner.map(pa.Table.select, decide(runner, everything, settings), _COMPARED))
        regrouped = proposals.regrouped(concatenate([t.select(_COMPARED) for t in (old, matched.answers)]), fresh)
        return replace(matched, proposals=concatenate([matched.proposals, regrouped])), weights

    def _store(self, matched: Matched, weights: Weights | None, plan: Plan, revision: int, decision: int) -> int | None:
        with staging.staged(self.catalog, matched.additions()) as run_id, self.catalog.writing() as connection:
            if connection.scalar(sa.select(_runs.id).where(_runs.revision > revision, _runs.kind == staging.BATCH)):
                return None
            if weights:
                connection.execute(tables.weights.delete())
                connection.execute(tables.weights.insert().values(run_id=run_id, **weights.as_row()))
            staging.finish(connection, run_id)
            plan.record(connection, decision, self.who, run_id)
            return run_id


_COMPARED = ["descriptor", "merchant_id", "confidence"]


def _in_parts(runner: Runner, rows: pa.Table) -> Parts[pa.Table]:
    return Parts(split(rows, by_text("descriptor"), runner.width_for(len(rows), DESCRIPTORS_PER_PARTITION)))


def _counted(sightings: pa.Table) -> pa.Table:
    """The new ones: those that were read from the catalog have no rows."""
    return sightings.filter(pc.greater(sightings["rows"], 0))


def _as_first_stored(connection: sa.Connection, answers: pa.Table, revision: int) -> pa.Table:
    """Where the service stored a descriptor or merchant while this run was staged, its answer stands."""
    between = sa.select(_runs.id).where(_runs.revision > revision, _runs.kind == staging.LIVE)
    theirs = stored.answers_where(connection, tables.descriptors.c.run_id.in_(between))
    if not len(theirs):
        return answers
    columns = ("descriptor", "merchant_id")
    is_shared = np.any([StringIndex(theirs[c].drop_null()).find(answers[c]) >= 0 for c in columns], axis=0)
    again, missing = stored.recall(connection, answers.filter(is_shared))
    return concatenate([answers.filter(~is_shared), again, missing])
