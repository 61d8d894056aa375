"""From distinct descriptors to their merchants. Each step is a function of one partition, a merged count or a join."""

from dataclasses import dataclass

import pyarrow as pa

from gpumatch.engine.device import Device
from gpumatch.engine.partitions import Parts, Runner
from gpumatch.merchants.answers import merchants_of_descriptors, merchants_of_names
from gpumatch.merchants.candidates import propose
from gpumatch.merchants.corpus import Customs, learn_customs
from gpumatch.merchants.counting import distinct_descriptors
from gpumatch.merchants.grouping import Judge, group
from gpumatch.merchants.names import by_block, merge_spellings, one_per_key
from gpumatch.merchants.settings import Settings
from gpumatch.merchants.sightings import parse, parse_again, sight, spellings_in
from gpumatch.merchants.word_use import WordUse, learn_word_use


@dataclass(frozen=True)
class Prepared:
    """A corpus after stages 1 and 2."""

    sightings: Parts[pa.Table]
    """A row per descriptor."""
    names: Parts[pa.Table]
    """A row per key, partitioned by block."""
    customs: Customs
    use: WordUse


def resolve(runner: Runner, counts: Parts[pa.Table], settings: Settings) -> Parts[pa.Table]:
    """One row per distinct descriptor, with its counts, its parts and its merchant."""
    descriptors = runner.keep("distinct", lambda: distinct_descriptors(runner, counts))
    return decide(runner, prepare(runner, descriptors, settings), settings)


def prepare(runner: Runner, descriptors: Parts[pa.Table], settings: Settings) -> Prepared:
    parsed = runner.keep("clean", lambda: runner.map(parse, descriptors, settings, Customs(), runner.device))
    with runner.stage("learn"):
        customs = learn_customs(runner, parsed, settings)
    sightings = runner.keep("brands", lambda: runner.map(_sight, parsed, settings, customs, runner.device))
    names = runner.keep("names", lambda: collapse(runner, sightings, settings, customs))
    with runner.stage("learn"):
        return Prepared(sightings, names, customs, learn_word_use(runner, names))


def prepare_as_before(
    runner: Runner, descriptors: Parts[pa.Table], settings: Settings, customs: Customs, use: WordUse
) -> Prepared:
    """For a few more descriptors, with what an earlier corpus taught."""
    with runner.stage("clean"):
        parsed = runner.map(parse, descriptors, settings, customs, runner.device)
        sightings = runner.map(sight, parsed, settings, customs)
        return Prepared(sightings, collapse(runner, sightings, settings, customs), customs, use)


def collapse(runner: Runner, sightings: Parts[pa.Table], settings: Settings, customs: Customs) -> Parts[pa.Table]:
    spellings = runner.map(spellings_in, sightings, settings, customs)
    if len(spellings) > 1:  # or all of a chain's descriptors would travel to one partition
        spellings = runner.map(merge_spellings, spellings)
    return runner.map(one_per_key, runner.shuffle(spellings, by_block, len(spellings)))


def decide(runner: Runner, corpus: Prepared, settings: Settings) -> Parts[pa.Table]:
    """Stage 3: the sightings, each with its merchant."""

    def match() -> Parts[pa.Table]:
        by_key = runner.map(_group_names, corpus.names, settings, corpus.customs, corpus.use, runner.device)
        by_key = runner.look_up(runner.map(_distinct_keys, corpus.sightings), by_key, "key")
        return runner.map(merchants_of_descriptors, corpus.sightings, by_key)

    return runner.keep("match", match)


def _sight(parsed: pa.Table, settings: Settings, customs: Customs, device: Device) -> pa.Table:
    return sight(parse_again(parsed, settings, customs, device), settings, customs)


def _distinct_keys(sightings: pa.Table) -> pa.Table:
    return pa.table({"key": sightings["key"].unique().drop_null()})


def _group_names(table: pa.Table, settings: Settings, customs: Customs, use: WordUse, device: Device) -> pa.Table:
    judge = Judge.of(table, settings, customs, use)
    names = judge.evidence.names
    return merchants_of_names(names, group(judge.score(*propose(names, device)), judge), judge.evidence.brands)
