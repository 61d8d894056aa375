"""Matching new descriptors against known names, for a batch and for a single one alike."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from gpumatch.catalog import known_names, proposals, staging, stored
from gpumatch.engine.partitions import Parts, Runner, concatenate
from gpumatch.merchants.answers import UNKNOWN
from gpumatch.merchants.names import SPELLINGS, one_per_key
from gpumatch.merchants.pipeline import Prepared, decide
from gpumatch.merchants.settings import Settings

NameReader = Callable[[sa.Connection, pa.Table], pa.Table]


@dataclass(frozen=True)
class Matched:
    answers: pa.Table
    names: pa.Table
    """To store."""
    merchants: pa.Table
    """Those that are new."""
    proposals: pa.Table

    @staticmethod
    def nothing() -> "Matched":
        answers = stored.ANSWERS.empty_table()
        names = known_names.as_rows(SPELLINGS.empty_table(), answers.append_column("key", answers["words"]))
        return Matched(
            answers, names, answers.select(["merchant_id", "merchant_name"]), proposals.PROPOSALS.empty_table()
        )

    @property
    def kept(self) -> pa.Table:
        """A descriptor that is on no list of the user's is tried again next time."""
        return self.answers.filter(pc.not_equal(self.answers["stage"], UNKNOWN))

    def additions(self) -> staging.Additions:
        return staging.additions(self.kept, self.names, self.merchants, self.proposals)


def with_known_names(
    runner: Runner, connection: sa.Connection, corpus: Prepared, settings: Settings, read: NameReader
) -> tuple[Prepared, pa.Table]:
    """The corpus with the known names that `read` finds, and how sure the catalog is of each one's merchant."""
    brands = settings.brands(corpus.customs.countries)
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
        merchants = stored.distinct(answers.select(["merchant_id", "merchant_name"]).drop_null(), "merchant_id")

        # A brand's new alias comes to the id that its other aliases have, and takes the name stored with it.
        first_names = stored.merchant_names(connection, merchants["merchant_id"])
        named = merchants.set_column(1, "merchant_name", pc.coalesce(first_names, merchants["merchant_name"]))
        shown = stored.look_up(named, "merchant_id", answers["merchant_id"])["merchant_name"]
        answers = stored.as_answers(answers, merchant_name=pc.coalesce(shown, answers["merchant_name"]))
        names = known_names.as_rows(runner.gather(corpus.names), answers.append_column("key", decided["key"]))
        return Matched(answers, names, merchants.filter(first_names.is_null()), proposals.bridges(connection, answers))


def _together(new: pa.Table, known: pa.Table) -> pa.Table:
    return one_per_key(concatenate([new, known.drop_columns("confidence")])) if len(known) else new
