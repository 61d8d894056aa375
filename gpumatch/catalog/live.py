"""A few descriptors at a time, with a batch run's code but only the few rows of the catalog that they need."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from gpumatch.catalog import known_names, staging, stored
from gpumatch.catalog.database import Catalog
from gpumatch.catalog.matching import Matched, match, with_known_names
from gpumatch.catalog.rulings import all_rulings
from gpumatch.catalog.weights import Weights, last_fit, load_weights
from gpumatch.compute.columns import as_names, to_arrow
from gpumatch.compute.partitions import Parts, Runner, concatenate
from gpumatch.merchants.pipeline import Prepared, prepare_as_before
from gpumatch.merchants.reading.record import LearnedWording
from gpumatch.merchants.rows.counting import Descriptors, as_counts, count_descriptors
from gpumatch.merchants.settings import Settings


class LiveMatcher:
    """Keep one per process. Threads can share it, and it sees what other processes store."""

    def __init__(self, catalog: Catalog, settings: Settings | None = None) -> None:
        self.catalog, self.settings = catalog, settings or Settings()
        self._fitted: tuple[int | None, Weights] = (None, Weights())

    def resolve(self, descriptors: Sequence[str | None], mcc: Any = None, remember: bool = False) -> pa.Table:
        """A row of `stored.ANSWERS` for each, in order, and nulls for a blank one.

        With `remember`, new descriptors are stored, so their ids last and the next ones can join them.
        """
        answers = self.before_rulings(descriptors, mcc, remember)
        with self.catalog.reading() as connection:
            return all_rulings(connection).overlay(answers)

    def before_rulings(self, descriptors: Sequence[str | None], mcc: Any, remember: bool) -> pa.Table:
        asked = to_arrow(descriptors)
        counts = count_descriptors([as_counts(asked, codes=None if mcc is None else to_arrow(mcc))])
        while True:
            with self.catalog.reading() as connection:
                answers, new = stored.recall(connection, counts)
                if len(new):
                    corpus = self._prepare(connection, new)
                    matched = match(Runner(), connection, corpus, self.settings, known_names.nearby)
                    answers = concatenate([answers, matched.answers])
            if not (remember and len(new)) or self._remember(matched):
                return stored.look_up(answers, "descriptor", as_names(asked))

    def corpus(self, descriptors: Sequence[str]) -> Prepared:
        """The descriptors as if they were new, with the known names that they would be matched against."""
        with self.catalog.reading() as connection:
            corpus = self._prepare(connection, count_descriptors([as_counts(to_arrow(descriptors))]))
            return with_known_names(Runner(), connection, corpus, self.settings, known_names.nearby)[0]

    def wording(self, connection: sa.Connection) -> LearnedWording:
        """Return what the catalog's descriptors have shown of their banks' wording."""
        return self._weights(connection).traits.prefixes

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
        """False if someone else has stored one of the descriptors first."""
        if not len(matched.kept):
            return True
        added = matched.additions()
        with self.catalog.writing() as connection:
            if len(stored.recall(connection, matched.kept)[0]):
                return False
            staging.add_now(connection, added)
            return True
