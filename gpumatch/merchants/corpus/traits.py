"""What a corpus says about itself: where it is from, where its fields are cut, and its prefixes and chains."""

from dataclasses import dataclass

from gpumatch.compute.partitions import Parts, Runner
from gpumatch.merchants.corpus.chains import FEWEST_OUTLETS, learn_chains
from gpumatch.merchants.corpus.countries import ENOUGH_BRANDS, learn_countries
from gpumatch.merchants.corpus.widths import ENOUGH_NAMES, USUAL_WIDTHS, learn_widths
from gpumatch.merchants.reading.record import LearnedWording, Reading
from gpumatch.merchants.rows.counting import Descriptors
from gpumatch.merchants.settings import Settings


@dataclass(frozen=True)
class CorpusTraits:
    """What was learned from a corpus. It is small, and a catalog stores it as JSON."""

    countries: tuple[str, ...] = ()
    widths: tuple[int, ...] = USUAL_WIDTHS
    prefixes: LearnedWording = ()
    chains: tuple[str, ...] = ()


def learn_traits(
    runner: Runner, descriptors: Parts[Descriptors], parts: Parts[Reading], wording: LearnedWording, settings: Settings
) -> CorpusTraits:
    """Return a corpus's traits. Those that so few descriptors could not show are not looked for."""
    size = runner.count_rows(parts)
    return CorpusTraits(
        learn_countries(runner, parts, settings) if size >= ENOUGH_BRANDS else (),
        learn_widths(runner, descriptors, parts) if size >= ENOUGH_NAMES else USUAL_WIDTHS,
        wording,
        learn_chains(runner, parts, settings) if size >= FEWEST_OUTLETS else (),
    )
