"""From distinct descriptors to their merchants. Each step is a function of one partition, a merged count or a join."""

from dataclasses import dataclass

import pyarrow as pa

from gpumatch.compute.device import Device
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.merchants.answers.merchants import merchants_of_descriptors, merchants_of_names
from gpumatch.merchants.corpus.traits import CorpusTraits, learn_traits
from gpumatch.merchants.corpus.wording import learn_wording
from gpumatch.merchants.enrichment.details import add_details
from gpumatch.merchants.grouping.candidates import propose
from gpumatch.merchants.grouping.groups import Judge, group
from gpumatch.merchants.grouping.names import by_block, merge_spellings, one_per_key
from gpumatch.merchants.grouping.word_use import WordUse, learn_word_use
from gpumatch.merchants.keys import Keyed, add_keys, keyed_table, spellings_in
from gpumatch.merchants.reading.reader import Reader
from gpumatch.merchants.reading.record import LearnedWording, Reading
from gpumatch.merchants.rows.counting import Descriptors, distinct_descriptors
from gpumatch.merchants.settings import Settings


@dataclass(frozen=True)
class Prepared:
    """A corpus after stages 1 and 2."""

    keyed: Parts[Keyed]
    """A row per descriptor."""
    names: Parts[pa.Table]
    """A row per key, partitioned by block."""
    traits: CorpusTraits
    use: WordUse


def resolve(runner: Runner, counts: Parts[pa.Table], settings: Settings) -> Parts[pa.Table]:
    """Return a row for each distinct descriptor, with its counts, its parts, its merchant and its details."""
    return add_details(runner, find_merchants(runner, counts, settings), settings)


def find_merchants(runner: Runner, counts: Parts[pa.Table], settings: Settings) -> Parts[pa.Table]:
    """Return what `resolve` does but for the details, for a caller whose rules may yet change the merchants."""
    descriptors = runner.keep("distinct", lambda: distinct_descriptors(runner, counts))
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


def collapse(runner: Runner, keyed: Parts[Keyed], settings: Settings, traits: CorpusTraits) -> Parts[pa.Table]:
    spellings = runner.map(spellings_in, runner.map(keyed_table, keyed), settings, traits)
    if len(spellings) > 1:  # or all of a chain's descriptors would travel to one partition
        spellings = runner.map(merge_spellings, spellings)
    return runner.map(one_per_key, runner.shuffle(spellings, by_block, len(spellings)))


def decide(runner: Runner, corpus: Prepared, settings: Settings) -> Parts[pa.Table]:
    """Stage 3: the keyed, each with its merchant."""

    def match() -> Parts[pa.Table]:
        by_key = runner.map(_group_names, corpus.names, settings, corpus.traits, corpus.use, runner.device)
        keyed = runner.map(keyed_table, corpus.keyed)
        by_key = runner.look_up(runner.map(_distinct_keys, keyed), by_key, "key")
        return runner.map(merchants_of_descriptors, keyed, by_key)

    return runner.keep("match", match)


def _read(descriptors: Descriptors, settings: Settings, wording: LearnedWording) -> Reading:
    return Reader.of(settings.files, wording).read(descriptors.descriptor)


def _distinct_keys(keyed: pa.Table) -> pa.Table:
    return pa.table({"key": keyed["key"].unique().drop_null()})


def _group_names(table: pa.Table, settings: Settings, traits: CorpusTraits, use: WordUse, device: Device) -> pa.Table:
    judge = Judge.of(table, settings, traits, use)
    names = judge.evidence.names
    return merchants_of_names(names, group(judge.score(*propose(names, device)), judge), judge.evidence.brands)
