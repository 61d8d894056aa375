"""The countries that a corpus is from, as its brands show them."""

from collections import Counter

import numpy as np

from gpumatch.compute.partitions import Parts, Runner
from gpumatch.compute.words import Words
from gpumatch.merchants.reading.record import Reading
from gpumatch.merchants.settings import Settings
from gpumatch_kernels.primitives import Array

ENOUGH_BRANDS = 20
FAIR_SHARE = 0.15


def learn_countries(runner: Runner, parts: Parts[Reading], settings: Settings) -> tuple[str, ...]:
    """Return the countries that have a fair share of the corpus's brands which keep to one country."""
    seen = np.unique(np.concatenate(runner.fetch(runner.map(_brands_seen, parts, settings))))
    of_brands = settings.brands().table["countries"].take(seen[seen >= len(settings.own.rows)]).to_pylist()
    votes = Counter(countries for countries in of_brands if len(countries) == len("us"))
    if votes.total() < ENOUGH_BRANDS:
        return ()
    return tuple(sorted(country for country, count in votes.items() if count >= FAIR_SHARE * votes.total()))


def _brands_seen(parts: Reading, settings: Settings) -> Array:
    """Return, on the host, the curated brands that are the whole name of some descriptor."""
    known = settings.brands().on(parts.device)
    aliases = known.index.find(Words.of(parts.words).joined)
    is_seen = parts.device.xp.zeros(len(known.brands), bool)
    is_seen[known.aliases.brand[aliases[aliases >= 0]]] = True
    return parts.device.to_host(np.flatnonzero(is_seen & known.brands.is_curated))
