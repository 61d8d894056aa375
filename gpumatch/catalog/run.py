"""A batch run with a catalog. Only this process talks to the database, so workers need no access to it.

If another run or a ruling changes its answers before it is stored, the output is written again, or the run fails if
that went to standard output.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from gpumatch.catalog import bulk, changes, proposals, stored, tables
from gpumatch.catalog.database import Catalog
from gpumatch.catalog.from_rules import RunRules
from gpumatch.catalog.matching import Matched
from gpumatch.catalog.refitting import in_parts, match_batch
from gpumatch.catalog.rulings import all_rulings, last_ruling
from gpumatch.catalog.staging import Staging
from gpumatch.catalog.weights import Weights, load_weights
from gpumatch.catalog.whole_names import completed
from gpumatch.compute.arrow import with_columns
from gpumatch.compute.device import Device
from gpumatch.compute.partitions import Parts, Runner, concatenate
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import Text, as_strings
from gpumatch.merchants.reading.reader import Reader
from gpumatch.merchants.reading.record import LearnedWording
from gpumatch.merchants.rows.counting import COUNTS, SPEND_UNITS, Descriptors, distinct_descriptors
from gpumatch.merchants.rules import edits as rules_edits
from gpumatch.merchants.rules.rule import Rule
from gpumatch.merchants.settings import Settings
from gpumatch.merchants.words.lexicon import Lexicon

_runs = tables.runs.c


@dataclass(frozen=True)
class _Draft:
    """What a run has worked out from one state of the catalog."""

    revision: int
    ruling: int
    answers: Parts[pa.Table]
    """These are the answers before any ruling."""
    matched: Matched
    weights: Weights | None
    rules: RunRules


@dataclass
class CatalogRun(AbstractContextManager["CatalogRun"]):
    """`resolve` is a `Resolver`, and stages what is new. Once its answers have been written out, `switch` stores that.

    Use it in a `with`, which removes what was never stored.
    """

    catalog: Catalog
    settings: Settings = field(default_factory=Settings)
    rules: Sequence[Rule] = ()
    dry_run: bool = False
    who: str = "rules file"
    read_money: Callable[[Runner], pa.Table | None] = lambda _: None
    """It returns a `descriptor`, `currency`, `rows` and `spend`, and is called only if some descriptors are new."""
    unmatched: list[Rule] = field(default_factory=list, init=False)
    changes: pa.Table = field(default_factory=changes.CHANGES.empty_table, init=False)
    known_descriptors: int = field(default=0, init=False)
    new_descriptors: int = field(default=0, init=False)
    refitted: bool = field(default=False, init=False)
    _since: int | None = field(default=None, init=False)
    """This is the last ruling before the run began. A later one wins over its rules."""
    _staged: tuple[Runner, _Draft, Staging] | None = field(default=None, init=False)
    _corrected: Parts[pa.Table] | None = field(default=None, init=False)

    def resolve(self, runner: Runner, counts: Parts[pa.Table]) -> Parts[pa.Table]:
        """Return each descriptor's answer with the rulings laid over it, and stage what is new."""
        if self._corrected is not None:
            return self._corrected
        descriptors = runner.keep(
            "distinct", lambda: runner.map(Descriptors.to_counts, distinct_descriptors(runner, counts))
        )
        while True:
            with self.catalog.reading() as connection:
                draft = self._draft(runner, connection, descriptors)
            self._since = draft.ruling if self._since is None else self._since
            with runner.stage("catalog"):
                if self._stage(runner, draft):
                    return runner.map(draft.rules.rulings.overlay, draft.answers)

    def switch(self) -> bool:
        """Store the run. If others have changed some answers meanwhile, return False: `resolve` and `switch` again."""
        if self._staged is None:
            return True
        runner, draft, staged = self._staged
        try:
            with self.catalog.writing() as connection:
                if not staged.switch(connection):
                    return False
                is_alone = stored.revision(connection) == draft.revision + 1
                is_alone &= last_ruling(connection) == self._since
                if draft.weights:
                    connection.execute(tables.weights.delete())
                    connection.execute(tables.weights.insert(), {"run_id": staged.run_id, **draft.weights.as_row()})
                draft.rules.record(connection, self._since or 0, self.who, staged.run_id)
        finally:
            self._unstage()
        return is_alone or self._still_holds(runner, draft, staged.run_id)

    def __exit__(self, *_: object) -> None:
        self._unstage()

    def summary(self) -> str:
        """Return one line that counts what the run found and changed."""
        figures = [f"{self.known_descriptors:,} known and {self.new_descriptors:,} new descriptors"]
        figures += changes.count_in_words(self.changes)
        return f"Catalog: {', '.join(figures)}" + (" (dry run: nothing was stored)" if self.dry_run else "")

    def _draft(self, runner: Runner, connection: sa.Connection, descriptors: Parts[pa.Table]) -> _Draft:
        """Work out the run's answers and additions from one state of the catalog."""
        with runner.stage("catalog"):
            recalled = [stored.recall(connection, counts) for counts in runner.stream(descriptors)]
            known, new = (concatenate(parts) for parts in zip(*recalled, strict=True))
            del recalled
        matched, weights = match_batch(runner, connection, new, self.settings)
        if len(matched.offers):
            whole = completed(matched.offers, all_rulings(connection), Lexicon.of(self.settings.files))
            moves = whole.append_column("source", whole["merchant_id"])
            known, answers = (rules_edits.rename(answers, moves) for answers in (known, matched.answers))
            matched = replace(matched, answers=answers, merchants=concatenate([matched.merchants, whole]))
        parts = in_parts(runner, concatenate([known, matched.answers]))
        if known["town"].null_count:
            wording = (weights or load_weights(connection)).traits.prefixes
            parts = runner.map(with_places, parts, self.settings, wording, runner.device)
        rules = RunRules(runner, connection, parts, matched.merchants, self.rules)
        if len(matched.proposals):
            proposed = proposals.unsettled(matched.proposals, rules.rulings, proposals.ever_proposed(connection))
            matched = replace(matched, proposals=proposed)
        self.unmatched, self.refitted = rules.unmatched, weights is not None
        self.known_descriptors, self.new_descriptors = len(known), len(new)
        added = matched.kept, matched.merchants, matched.proposals, matched.corrections
        ruled = [first for first, *_ in rules.entries.values()]
        self.changes = changes.list_changes(connection, *added, ruled, rules.rulings)
        return _Draft(stored.revision(connection), last_ruling(connection), parts, matched, weights, rules)

    def _stage(self, runner: Runner, draft: _Draft) -> bool:
        """Stage what is new, and return False if another batch run has finished since the draft was begun."""
        self._unstage()
        if self.dry_run or not (len(draft.matched.kept) or draft.rules.entries or draft.weights):
            return True
        staged = Staging(self.catalog, draft.revision)
        self._staged = runner, draft, staged
        kept = draft.matched.kept
        money = _money_of(kept, self.read_money(runner)) if len(kept) else {}
        return staged.write(draft.matched.additions(transactions=kept["rows"], **money))

    def _unstage(self) -> None:
        if self._staged:
            self._staged[2].close()
        self._staged = None

    def _still_holds(self, runner: Runner, draft: _Draft, run_id: int) -> bool:
        """Return whether the draft's answers stand after what others have stored meanwhile, which wins."""
        with self.catalog.reading() as connection:
            between = sa.select(_runs.id).where(_runs.revision > draft.revision, _runs.kind == tables.LIVE)
            theirs = stored.answers_where(connection, tables.descriptors.c.run_id.in_(between))
            rulings = all_rulings(connection)
            self.changes = changes.of_run(connection, run_id)
        self._corrected = runner.map(rulings.overlay, runner.map(_as_first_stored, draft.answers, theirs))
        given = runner.map(draft.rules.rulings.overlay, draft.answers)
        return all(runner.fetch(runner.map(_have_same_merchants, given, self._corrected)))


def with_places(answers: pa.Table, settings: Settings, wording: LearnedWording, device: Device) -> pa.Table:
    """Read the town, region and domain of each descriptor that was stored before catalogs held those."""
    if not answers["town"].null_count:
        return answers
    is_old = as_strings(answers["town"]).is_null()
    parts = Reader.of(settings.files, wording).read(Text.of(answers["descriptor"].filter(is_old), device))
    read = {part: getattr(parts, part).to_arrow() for part in ("town", "region", "domain")}
    filled = {part: pc.replace_with_mask(as_strings(answers[part]), is_old, read[part]) for part in read}
    return with_columns(answers, **filled)


def _money_of(answers: pa.Table, sums: pa.Table | None) -> dict[str, pa.Array]:
    """Return each descriptor's commonest currency and its money in that, which order the review queue."""
    if sums is None:
        return {}
    sums = with_columns(sums, spend=pc.abs(sums["spend"]))
    sums = sums.group_by(["descriptor", "currency"]).aggregate([("rows", "sum"), ("spend", "sum")])
    commonest_first = sums.sort_by([("rows_sum", "descending"), ("currency", "ascending")])
    found = stored.look_up(commonest_first, "descriptor", answers["descriptor"])
    money = pc.divide(found["spend_sum"].cast(pa.float64(), safe=False), SPEND_UNITS)
    return {"money": money, "currency": found["currency"]}


def _as_first_stored(answers: pa.Table, theirs: pa.Table) -> pa.Table:
    """Return the answers, with `theirs` in place of each that someone else has stored first."""
    found = StringIndex(theirs["descriptor"]).find(bulk.storable(answers["descriptor"]))
    rows = np.where(found < 0, np.arange(len(answers)), len(answers) + found)
    return stored.as_answers(
        concatenate([answers, theirs]).take(rows), **{name: answers[name] for name in COUNTS.names}
    )


def _have_same_merchants(answers: pa.Table, others: pa.Table) -> bool:
    return all(answers[column] == others[column] for column in ("merchant_id", "merchant_name"))
