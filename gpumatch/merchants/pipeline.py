"""From distinct descriptors to their merchants. Each step is a function of one partition, a merged count or a join."""

from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from gpumatch.compute.compiling import compiling_ahead
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.merchants.answers.deciding import find_answers
from gpumatch.merchants.answers.merchants import Answers
from gpumatch.merchants.answers.table import answer_table
from gpumatch.merchants.corpus.traits import CorpusTraits, learn_traits
from gpumatch.merchants.corpus.wording import learn_wording
from gpumatch.merchants.enrichment.details import detailed_tables
from gpumatch.merchants.grouping.blocks import collapse
from gpumatch.merchants.grouping.names import Names
from gpumatch.merchants.grouping.word_use import WordUse, learn_word_use
from gpumatch.merchants.keys import Keyed, add_keys
from gpumatch.merchants.reading.reader import Reader
from gpumatch.merchants.reading.record import LearnedWording, Reading
from gpumatch.merchants.rows.counting import Descriptors, distinct_descriptors
from gpumatch.merchants.settings import Settings

KERNELS = Path(__file__).with_name("data") / "kernels.jsonl"
"""What the stages launch, as `scripts/list_kernels.py` lists it."""


@dataclass(frozen=True)
class Prepared:
    """A corpus that is ready for grouping, with what was learned from it."""

    keyed: Parts[Keyed]
    """A row per descriptor."""
    names: Parts[Names]
    """A row per key, partitioned by block."""
    traits: CorpusTraits
    use: WordUse


def resolve(runner: Runner, counts: Parts[pa.Table], settings: Settings) -> Parts[pa.Table]:
    """Return a row for each distinct descriptor, with its counts, its parts, its merchant and its details."""
    return detailed_tables(runner, _answers_to(runner, counts, settings), settings)


def find_merchants(runner: Runner, counts: Parts[pa.Table], settings: Settings) -> Parts[pa.Table]:
    """Return what `resolve` does but for the details, for a caller whose rules may yet change the merchants."""
    return runner.map(answer_table, _answers_to(runner, counts, settings))


def _answers_to(runner: Runner, counts: Parts[pa.Table], settings: Settings) -> Parts[Answers]:
    descriptors = runner.keep("distinct", lambda: distinct_descriptors(runner, counts))
    with compiling_ahead(KERNELS):
        return decide(runner, prepare(runner, descriptors, settings), settings)


def prepare(runner: Runner, descriptors: Parts[Descriptors], settings: Settings) -> Prepared:
    """Learn from a corpus, read its descriptors and give them their keys."""
    with runner.stage("learn"):
        wording = learn_wording(runner, descriptors, settings.files)
    parts = runner.keep("clean", lambda: runner.map(_read, descriptors, settings, wording))
    with runner.stage("learn"):
        traits = learn_traits(runner, descriptors, parts, wording, settings)
    keyed = runner.keep("brands", lambda: runner.map(add_keys, descriptors, parts, settings, traits))
    names = runner.keep("names", lambda: collapse(runner, keyed, settings, traits))
    with runner.stage("learn"):
        return Prepared(keyed, names, traits, learn_word_use(runner, names))


def prepare_as_before(
    runner: Runner, descriptors: Parts[Descriptors], settings: Settings, traits: CorpusTraits, use: WordUse
) -> Prepared:
    """Prepare a few more descriptors with what an earlier corpus taught."""
    with runner.stage("clean"):
        parts = runner.map(_read, descriptors, settings, traits.prefixes)
        keyed = runner.map(add_keys, descriptors, parts, settings, traits)
        return Prepared(keyed, collapse(runner, keyed, settings, traits), traits, use)


def decide(runner: Runner, corpus: Prepared, settings: Settings) -> Parts[Answers]:
    """Return the descriptors of a corpus with their merchants."""
    return runner.keep(
        "match", lambda: find_answers(runner, corpus.keyed, corpus.names, settings, corpus.traits, corpus.use)
    )


def _read(descriptors: Descriptors, settings: Settings, wording: LearnedWording) -> Reading:
    return Reader.of(settings.files, wording).read(descriptors.descriptor)
