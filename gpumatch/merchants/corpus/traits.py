"""What a corpus says about itself: where it is from, where its fields are cut, and its prefixes and chains."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import STRING
from gpumatch.compute.words import Words
from gpumatch.merchants.brands.table import BrandSource
from gpumatch.merchants.corpus.chains import FEWEST_OUTLETS, learn_chains
from gpumatch.merchants.corpus.prefixes import FEWEST_NAMES, has_star, learn_prefixes
from gpumatch.merchants.reading.parse import Prefix
from gpumatch.merchants.settings import Settings
from gpumatch_kernels.primitives import Array

USUAL_WIDTHS = (22, 23, 25)
LENGTHS = 64
ENOUGH_NAMES = 500
ENOUGH_BRANDS = 20
SHORTEST_WIDTH = 13


@dataclass(frozen=True)
class CorpusTraits:
    countries: tuple[str, ...] = ()
    widths: tuple[int, ...] = USUAL_WIDTHS
    prefixes: tuple[Prefix, ...] = ()
    chains: tuple[str, ...] = ()

    @cached_property
    def chain_index(self) -> StringIndex:
        return StringIndex(pa.array(self.chains, STRING))


def learn_traits(runner: Runner, parsed: Parts[pa.Table], settings: Settings) -> CorpusTraits:
    """It does not look for what so few descriptors could not show."""
    size = runner.count_rows(parsed)
    may_have_prefixes = size >= FEWEST_NAMES or any(runner.fetch(runner.map(has_star, parsed)))
    return CorpusTraits(
        _learn_countries(runner, parsed, settings) if size >= ENOUGH_BRANDS else (),
        _learn_widths(runner, parsed) if size >= ENOUGH_NAMES else USUAL_WIDTHS,
        learn_prefixes(runner, parsed, settings) if may_have_prefixes else (),
        learn_chains(runner, parsed, settings) if size >= FEWEST_OUTLETS else (),
    )


def _count_lengths(parsed: pa.Table) -> Array:
    is_plain = to_numpy(parsed["ends_field"]) & ~to_numpy(pc.or_(parsed["has_facilitator"], parsed["has_number"]))
    return np.bincount(np.minimum(field_lengths(parsed)[is_plain], LENGTHS), minlength=LENGTHS + 1)[:LENGTHS]


def field_lengths(parsed: pa.Table) -> Array:
    return to_numpy(pc.utf8_length(pc.utf8_trim_whitespace(parsed["descriptor"])))


def _learn_widths(runner: Runner, parsed: Parts[pa.Table]) -> tuple[int, ...]:
    """Names pile up at the width of a field, and just below it where the cut fell after a space."""
    counts = np.sum(runner.fetch(runner.map(_count_lengths, parsed)), axis=0)
    if counts.sum() < ENOUGH_NAMES:
        return USUAL_WIDTHS
    around = np.minimum(np.roll(counts, 1), np.roll(counts, 2)), np.roll(counts, -1)
    is_peak = (counts > 1.5 * np.maximum(*around)) & (counts > counts.sum() / 100)
    return tuple(int(width) for width in np.flatnonzero(is_peak) if width >= SHORTEST_WIDTH)


def _brands_seen(parsed: pa.Table, settings: Settings) -> Array:
    brands = settings.brands()
    found = brands.index.find(Words.of(parsed["words"]).joined.to_arrow())
    found = found[found >= 0]
    return np.unique(brands.column("brand")[found[brands.column("source")[found] == BrandSource.CURATED]])


def _learn_countries(runner: Runner, parsed: Parts[pa.Table], settings: Settings) -> tuple[str, ...]:
    """Those that account for a fair share of the brands that keep to one country."""
    seen = np.unique(np.concatenate(runner.fetch(runner.map(_brands_seen, parsed, settings))))
    of_brands = settings.brands().table["countries"].take(seen).to_pylist()
    votes = Counter(countries for countries in of_brands if len(countries) == 2)
    if votes.total() < ENOUGH_BRANDS:
        return ()
    return tuple(sorted(country for country, count in votes.items() if count >= 0.15 * votes.total()))
