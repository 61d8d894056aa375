"""Matching new descriptors against known names, for a batch and for a single one alike."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from gpumatch.catalog import known_names, proposals, staging, stored
from gpumatch.compute.partitions import Parts, Runner, concatenate
from gpumatch.merchants.answers.merchants import UNKNOWN
from gpumatch.merchants.grouping.names import SPELLINGS, one_per_key
from gpumatch.merchants.pipeline import Prepared, decide
from gpumatch.merchants.settings import Settings

NameReader = Callable[[sa.Connection, pa.Table], pa.Table]


@dataclass(frozen=True)
class Matched:
    answers: pa.Table
    names: pa.Table
    """To store."""
    merchants: pa.Table
    """Those that are new, as `stored.MERCHANTS`."""
    offers: pa.Table
    """Likewise, what known merchants would be called if their names were chosen now."""
    proposals: pa.Table

    @staticmethod
    def nothing() -> "Matched":
        answers = stored.NO_ANSWERS
        names = known_names.as_rows(SPELLINGS.empty_table(), answers.append_column("key", answers["words"]))
        return Matched(answers, names, stored.NO_MERCHANTS, stored.NO_MERCHANTS, proposals.PROPOSALS.empty_table())

    @cached_property
    def kept(self) -> pa.Table:
        """A descriptor that is on no list of the user's is tried again next time."""
        return self.answers.filter(pc.not_equal(self.answers["stage"], UNKNOWN))

    def additions(self) -> staging.Additions:
        return staging.additions(self.kept, self.names, self.merchants, self.proposals)


def with_known_names(
    runner: Runner, connection: sa.Connection, corpus: Prepared, settings: Settings, read: NameReader
) -> tuple[Prepared, pa.Table]:
    """The corpus with the known names that `read` finds, and how sure the catalog is of each one's merchant."""
    brands = settings.brands(corpus.traits.countries)
    known = [known_names.as_spellings(connection, read(connection, new), brands) for new in runner.stream(corpus.names)]
    names = runner.map(_together, corpus.names, Parts(known))
    return replace(corpus, names=names), concatenate([table.select(["key", "confidence"]) for table in known])


def match(runner: Runner, connection: sa.Connection, corpus: Prepared, settings: Settings, read: NameReader) -> Matched:
    with runner.stage("catalog"):
        together, sureness = with_known_names(runner, connection, corpus, settings, read)
    decided = runner.gather(decide(runner, together, settings))
    with runner.stage("catalog"):
        # A name that joined its merchant with a doubt is no surer for having been stored.
        limit = stored.look_up(sureness, "key", decided["key"])["confidence"]
        confidence = pc.min_element_wise(decided["confidence"], limit)
        doubt = decided["rival_probability"].fill_null(0)
        answers = stored.as_answers(decided, confidence=confidence, rival_probability=doubt)
        named = answers.select(["merchant_id", "merchant_name"]).drop_null()
        named = named.append_column("former_name", stored.merchant_names(connection, named["merchant_id"]))
        is_new = named["former_name"].is_null()
        merchants = stored.distinct(named.filter(is_new), "merchant_id")
        answers = stored.with_names(connection, answers, merchants)
        names = known_names.as_rows(runner.gather(corpus.names), answers.append_column("key", decided["key"]))
        return Matched(answers, names, merchants, named.drop_null(), proposals.bridges(connection, answers))


def _together(new: pa.Table, known: pa.Table) -> pa.Table:
    return one_per_key(concatenate([new, known.drop_columns("confidence")])) if len(known) else new
