"""Answering a few descriptors with a batch run's code, from only the rows of the catalog that they need."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from gpumatch.catalog import staging, stored
from gpumatch.catalog.database import Catalog
from gpumatch.catalog.matching import Matched, decide_among_known, match, with_known_names
from gpumatch.catalog.rulings import all_rulings
from gpumatch.catalog.run import with_places
from gpumatch.catalog.weights import Weights, last_fit, load_weights
from gpumatch.compute.columns import to_arrow
from gpumatch.compute.device import CPU
from gpumatch.compute.partitions import Parts, Runner, concatenate
from gpumatch.merchants.pipeline import Prepared, prepare_as_before
from gpumatch.merchants.rows.counting import Descriptors, as_counts, count_descriptors
from gpumatch.merchants.settings import Settings


class LiveMatcher:
    """Keep one per process. Threads can share it, and it sees what other processes store."""

    def __init__(self, catalog: Catalog, settings: Settings | None = None) -> None:
        self.catalog, self.settings = catalog, settings or Settings()
        self._fitted: tuple[int | None, Weights] = (None, Weights())

    def resolve(self, descriptors: Sequence[str | None], mcc: Any = None, remember: bool = False) -> pa.Table:
        """Return a row of `stored.ANSWERS` for each descriptor, in order, and nulls for a blank one.

        With `remember`, new descriptors are stored, so their ids last and the next ones can join them.
        """
        counts = as_counts(to_arrow(descriptors), codes=None if mcc is None else to_arrow(mcc))
        answers = self._in_order(counts, remember)
        with self.catalog.reading() as connection:
            return all_rulings(connection).overlay(answers)

    def before_rulings(self, counts: pa.Table, remember: bool) -> pa.Table:
        """Return the answers to some rows of `as_counts` before any ruling. None may be blank or too long."""
        return self._answers(counts, remember) if len(counts) == 1 else self._in_order(counts, remember)

    def corpus(self, descriptors: Sequence[str]) -> Prepared:
        """Return the descriptors as if they were new, with the known names that they would be matched against."""
        with self.catalog.reading() as connection:
            corpus = self._prepare(connection, count_descriptors([as_counts(to_arrow(descriptors))]))
            return with_known_names(Runner(), connection, corpus, self.settings)[0]

    def _in_order(self, counts: pa.Table, remember: bool) -> pa.Table:
        answers = self._answers(count_descriptors([counts]), remember)
        return stored.look_up(answers, "descriptor", counts["descriptor"])

    def _answers(self, counts: pa.Table, remember: bool) -> pa.Table:
        """Return the answers to some distinct descriptors, in any order."""
        with self.catalog.reading() as connection:
            known, new = stored.recall(connection, counts)
            if len(known) and known["town"].null_count:
                known = with_places(known, self.settings, self._weights(connection).traits.prefixes, CPU)
            if not len(new):
                return known
            arguments = Runner(), connection, self._prepare(connection, new), self.settings
            if remember:
                found = (matched := match(*arguments)).answers
            else:
                found = stored.with_names(connection, stored.as_answers(decide_among_known(*arguments)[0]))
        if remember and not self._remember(matched):
            return self._answers(counts, remember)
        return concatenate([known, found]) if len(known) else found

    def _weights(self, connection: sa.Connection) -> Weights:
        run_id, weights = self._fitted
        if run_id != (latest := last_fit(connection)):
            self._fitted = latest, (weights := load_weights(connection))
        return weights

    def _prepare(self, connection: sa.Connection, counts: pa.Table) -> Prepared:
        weights, descriptors = self._weights(connection), Descriptors.from_counts(counts)
        return prepare_as_before(Runner(), Parts([descriptors]), self.settings, weights.traits, weights.use)

    def _remember(self, matched: Matched) -> bool:
        """Store new answers, or return False if someone else has stored one of their descriptors first."""
        if not len(matched.kept):
            return True
        added = matched.additions()
        with self.catalog.writing() as connection:
            if len(stored.recall(connection, matched.kept)[0]):
                return False
            staging.add_now(connection, added)
            return True
