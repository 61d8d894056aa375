"""One-word names that a corpus shows to be chains, so that their branches are theirs wherever the word stands."""

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import offsets_of, take_or, to_numpy
from gpumatch.compute.arrow import take_or_null
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import as_strings
from gpumatch.compute.words import Words
from gpumatch.merchants.corpus.tallies import Tally
from gpumatch.merchants.settings import Settings
from gpumatch.merchants.words.lexicon import Lexicon, Meanings
from gpumatch.merchants.words.spans import find_words
from gpumatch_kernels.primitives import Array

MOST_CHAINS = 50_000
SHORTEST_COINED = 6
FEWEST_OUTLETS = 4


def learn_chains(runner: Runner, parsed: Parts[pa.Table], settings: Settings) -> tuple[str, ...]:
    tally = Tally("word", _is_chain, ("as_brand", "alone"), MOST_CHAINS)
    return tuple(tally.of(runner, runner.map(_count_uses, parsed, settings))["word"].to_pylist())


def _count_uses(parsed: pa.Table, settings: Settings) -> pa.Table:
    """For each word that is a brand with branches, or invented: in how many descriptors it is used in each way."""
    names = as_strings(parsed["words"]).dictionary_encode()
    words, brands = Words.of(names.dictionary), settings.brands()
    meanings = Meanings(words, Lexicon.of(settings.files))
    alias = find_words(brands.index, words)
    is_curated = take_or(brands.column("is_curated"), alias, False)
    brand = np.where(is_curated, take_or(brands.column("brand"), alias, -1), -1)
    is_brand = is_curated & take_or(brands.column("has_branches"), alias, False)

    is_first, is_later = words.places == 0, words.places > 0
    pairs = np.flatnonzero(is_first & is_brand & (words.counts[words.owners] > 1))
    longer = brands.index.find_spans(words.text.data, words.text.offsets[pairs], words.text.offsets[pairs + 2])
    is_first[pairs] = (longer < 0) | (brands.column("brand")[longer] == brand[pairs])  # GIANT TIGER is no GIANT
    trade = meanings.trade
    is_foreign = is_later & (trade >= 0) & ~brands.suits(brand[words.offsets[words.owners]], trade)
    has_foreign, has_more = (
        words.any(marked)[words.owners] for marked in (is_foreign, is_later & ~meanings.is_incidental)
    )
    uses = {
        "as_brand": is_brand,
        "alone": is_first & ~has_more,
        "branches": is_first & has_more & ~has_foreign,
        "namesakes": is_first & has_foreign,
        "later": is_later,
    }
    kept = np.flatnonzero(is_brand | (meanings.is_coined & (words.text.sizes() >= SHORTEST_COINED) & (alias < 0)))
    descriptors = np.bincount(names.indices.to_numpy())[words.owners[kept]]
    counts = {use: marked[kept] * descriptors for use, marked in uses.items()}
    return pa.table({"word": words.text.to_arrow().take(kept), **counts})


def _is_chain(counts: pa.Table) -> Array:
    """A brand is one if few who start with its name are namesakes. Another word is if it mostly stands alone."""
    as_brand, alone, branches, namesakes, later = (to_numpy(column) for column in counts.columns[1:])
    is_brand_chain = (branches > FEWEST_OUTLETS) & (branches >= 5 * namesakes)
    stands_alone = (alone >= FEWEST_OUTLETS) & (alone >= branches + namesakes) & (alone >= 2 * later) & (later > 0)
    return np.where(as_brand > 0, is_brand_chain, stands_alone)


def chains_within(names: pa.Array, chains: StringIndex, lexicon: Lexicon) -> pa.Array:
    """The invented name of a chain that ends each name, as in AIRPORT T2 ZORBLAX, or null."""
    words = Words.of(names)
    suspects = np.flatnonzero(words.any((find_words(chains, words) >= 0) & (words.places > 0)))
    words = Words.of(names.take(suspects))
    meanings = Meanings(words, lexicon)
    telling, trades = offsets_of(~meanings.is_incidental), words.any(meanings.trade >= 0)
    ends_name = telling[1:] == telling[words.offsets[words.owners + 1]]
    word = np.flatnonzero((find_words(chains, words) >= 0) & meanings.is_coined & ends_name & ~trades[words.owners])
    found = np.full(len(names), -1)
    found[suspects[words.owners[word]]] = word
    return take_or_null(words.text.to_arrow(), found)
