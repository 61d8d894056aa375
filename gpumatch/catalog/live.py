"""A few descriptors at a time, with a batch run's code but only the few rows of the catalog that they need."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from gpumatch.catalog import known_names, staging, stored
from gpumatch.catalog.database import Catalog
from gpumatch.catalog.matching import Matched, decide_among_known, match, with_known_names
from gpumatch.catalog.rulings import all_rulings
from gpumatch.catalog.weights import Weights, last_fit, load_weights
from gpumatch.compute.columns import as_names, to_arrow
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
        """Return a row of `stored.ANSWERS` for each, in order, and nulls for a blank one.

        With `remember`, new descriptors are stored, so their ids last and the next ones can join them.
        """
        answers = self.before_rulings(descriptors, mcc, remember)
        with self.catalog.reading() as connection:
            return all_rulings(connection).overlay(answers)

    def before_rulings(self, descriptors: Sequence[str | None], mcc: Any, remember: bool) -> pa.Table:
        """Return what `resolve` does, as the runs and the matching found it."""
        asked = to_arrow(descriptors)
        counts = count_descriptors([as_counts(asked, codes=None if mcc is None else to_arrow(mcc))])
        answers = self._find_and_store(counts) if remember else self._find(counts)
        return stored.look_up(answers, "descriptor", as_names(asked))

    def _find(self, counts: pa.Table) -> pa.Table:
        with self.catalog.reading() as connection:
            answers, new = stored.recall(connection, counts)
            if not len(new):
                return answers
            corpus = self._prepare(connection, new)
            decided, _ = decide_among_known(Runner(), connection, corpus, self.settings, known_names.nearby)
            found = stored.with_names(connection, stored.as_answers(decided))
        return concatenate([answers, found]) if len(answers) else found

    def _find_and_store(self, counts: pa.Table) -> pa.Table:
        while True:
            with self.catalog.reading() as connection:
                answers, new = stored.recall(connection, counts)
                if not len(new):
                    return answers
                matched = match(Runner(), connection, self._prepare(connection, new), self.settings, known_names.nearby)
            if self._remember(matched):
                return concatenate([answers, matched.answers])

    def corpus(self, descriptors: Sequence[str]) -> Prepared:
        """Return the descriptors as if they were new, with the known names that they would be matched against."""
        with self.catalog.reading() as connection:
            corpus = self._prepare(connection, count_descriptors([as_counts(to_arrow(descriptors))]))
            return with_known_names(Runner(), connection, corpus, self.settings, known_names.nearby)[0]

    def _weights(self, connection: sa.Connection) -> Weights:
        run_id, weights = self._fitted
        if run_id != (latest := last_fit(connection)):
            self._fitted = latest, (weights := load_weights(connection))
        return weights

    def _prepare(self, connection: sa.Connection, counts: pa.Table) -> Prepared:
        weights = self._weights(connection)
        return prepare_as_before(
            Runner(), Parts([Descriptors.from_counts(counts)]), self.settings, weights.traits, weights.use
        )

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
