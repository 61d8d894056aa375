"""Invented names that a corpus shows to be chains, so that a name which ends in one is its branch."""

from dataclasses import dataclass

import numpy as np

from gpumatch.compute.arrays import lengths_of, offsets_of
from gpumatch.compute.partitions import Parts, Runner, total_by
from gpumatch.compute.records import Columns
from gpumatch.compute.string_index import hash_strings
from gpumatch.compute.text import Text
from gpumatch.compute.words import Words
from gpumatch.merchants.reading.record import Reading
from gpumatch.merchants.settings import Settings
from gpumatch.merchants.words.lexicon import Lexicon
from gpumatch_kernels.primitives import Array

MOST_CHAINS = 50_000
FEWEST_OUTLETS = 4
SHORTEST_CHAIN = 6


@dataclass(frozen=True, eq=False)
class ChainCounts(Columns):
    """In how many descriptors each word is used in each way."""

    word: Text
    alone: Array
    """It is the whole name, but for places, numbers and filler."""
    starting: Array
    """It starts a longer name."""
    later: Array


def learn_chains(runner: Runner, parts: Parts[Reading], settings: Settings) -> tuple[str, ...]:
    """Return the names of the corpus's chains, in alphabetical order."""
    totals = runner.map(_count_uses, parts, settings)
    if len(totals) > 1:
        totals = runner.map(_largest_chains, runner.total(totals, "word", len(totals)))
    return tuple(sorted(_largest_chains(runner.gather(totals)).word.to_arrow().to_pylist()))


def _count_uses(parts: Reading, settings: Settings) -> ChainCounts:
    """Count the uses of each invented word that is no brand."""
    device, words = parts.device, Words.of(parts.words)
    meanings = Lexicon.of(settings.files).meanings(words)
    invented = np.flatnonzero(meanings.is_coined & (words.text.sizes() >= SHORTEST_CHAIN))
    names = words.owners[invented]
    is_first = invented == words.offsets[names]
    telling_words = lengths_of(offsets_of(~meanings.is_incidental)[words.offsets])
    is_alone = is_first & (telling_words[names] == 1)
    counts = ChainCounts(words.text.take(invented), is_alone, is_first & ~is_alone, ~is_first, device=device)
    counts = total_by(counts, "word")
    return counts.take(np.flatnonzero(settings.brands().on(device).index.find(counts.word) < 0))


def _largest_chains(counts: ChainCounts) -> ChainCounts:
    """Keep the words that mostly stand alone or with a place, and sometimes come later in a name."""
    alone, later = counts.alone, counts.later
    is_chain = (alone >= FEWEST_OUTLETS) & (alone >= counts.starting) & (alone >= 2 * later) & (later > 0)
    chains = counts.take(np.flatnonzero(is_chain))
    if len(chains) <= MOST_CHAINS:
        return chains
    by_hash = chains.take(np.argsort(hash_strings(chains.word)))  # so that ties do not depend on the partitions
    return by_hash.take(np.argsort(-by_hash.alone, kind="stable")[:MOST_CHAINS])
