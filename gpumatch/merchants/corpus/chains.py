"""One-word names that a corpus shows to be chains, so that their branches are theirs wherever the word stands."""

from dataclasses import dataclass

import numpy as np

from gpumatch.compute.partitions import Parts, Runner, total_by
from gpumatch.compute.records import Columns
from gpumatch.compute.string_index import hash_strings
from gpumatch.compute.text import Text
from gpumatch.compute.words import Words
from gpumatch.merchants.reading.record import Reading
from gpumatch.merchants.settings import Settings
from gpumatch.merchants.words.lexicon import Lexicon
from gpumatch_kernels.merchants.chains import COMES_LATER, STANDS_ALONE, STARTS_BRANCH, STARTS_NAMESAKE, sort_uses
from gpumatch_kernels.primitives import Array

MOST_CHAINS = 50_000
FEWEST_OUTLETS = 4


@dataclass(frozen=True, eq=False)
class ChainCounts(Columns):
    """In how many descriptors each word is used in each way."""

    word: Text
    as_brand: Array
    alone: Array
    branches: Array
    namesakes: Array
    later: Array


def learn_chains(runner: Runner, parts: Parts[Reading], settings: Settings) -> tuple[str, ...]:
    """Return the names of the corpus's chains, in alphabetical order."""
    totals = runner.map(_count_uses, parts, settings)
    if len(totals) > 1:
        totals = runner.map(_largest_chains, runner.total(totals, "word", len(totals)))
    return tuple(sorted(_largest_chains(runner.gather(totals)).word.to_arrow().to_pylist()))


def _count_uses(parts: Reading, settings: Settings) -> ChainCounts:
    device, words = parts.device, Words.of(parts.words)
    uses, is_brand = device.xp.empty(len(words.text), np.int8), device.xp.empty(len(words.text), bool)
    meanings, known = Lexicon.of(settings.files).meanings(words), settings.brands().on(device)
    device.launch(sort_uses, len(words), words.buffers, meanings, known.buffers, uses, is_brand)
    counted = np.flatnonzero(uses)
    counts = (uses[counted] == use for use in (STANDS_ALONE, STARTS_BRANCH, STARTS_NAMESAKE, COMES_LATER))
    return total_by(ChainCounts(words.text.take(counted), is_brand[counted], *counts, device=device), "word")


def _largest_chains(counts: ChainCounts) -> ChainCounts:
    """Keep a brand if few who start with its name are namesakes, and another word if it mostly stands alone."""
    alone, branches, namesakes, later = counts.alone, counts.branches, counts.namesakes, counts.later
    is_brand_chain = (branches > FEWEST_OUTLETS) & (branches >= 5 * namesakes)
    stands_alone = (alone >= FEWEST_OUTLETS) & (alone >= branches + namesakes) & (alone >= 2 * later) & (later > 0)
    chains = counts.take(np.flatnonzero(np.where(counts.as_brand > 0, is_brand_chain, stands_alone)))
    if len(chains) <= MOST_CHAINS:
        return chains
    by_hash = chains.take(np.argsort(hash_strings(chains.word)))  # so that ties do not depend on the partitions
    return by_hash.take(np.argsort(-(by_hash.as_brand + by_hash.alone), kind="stable")[:MOST_CHAINS])
