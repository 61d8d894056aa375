"""The known brands as kernels read them, and the ways in which a descriptor can name one."""

from typing import NamedTuple

from gpumatch_kernels.primitives import Array
from gpumatch_kernels.table import IndexBuffers

# How a descriptor names a brand, the surest first. Catalogs store these numbers; `Match` says what each means.
CERTAIN, BRANCH, WITHIN, SPELLING, POSSIBLE, CHAIN, NO_MATCH = range(7)
# Where in a name an alias may stand, which is its reach.
ALONE, LEADING, ANYWHERE = range(3)


class AliasTraits(NamedTuple):
    """Each array has a value for each alias."""

    reach: Array
    word_count: Array
    is_curated: Array
    """It is from a user's list or the curated table, and not from the Name Suggestion Index."""
    is_foreign: Array
    """Its brand does not trade where the corpus is from."""
    is_coined: Array
    """It has a word that is in no list: STARBUCKS."""
    is_personal: Array
    """It could be a person's or a town's name: TIM HORTON."""
    is_descriptive: Array
    """It only says what a business does: TRACTOR SUPPLY."""
    has_branches: Array
    """Its brand's outlets are named after where they are."""
    is_chain: Array
    """Whatever follows it is a branch's name, unless that names another trade."""
    is_outlet: Array
    """Its brand has counters inside other businesses."""


class BrandTrades(NamedTuple):
    """Which trades go with which brands. Each array has a last value for brand or trade -1."""

    row_start: Array
    """Where each brand's row starts in `is_suited`. The brands of one category share a row."""
    is_suited: Array
    """A row has a value for trade -1, and then one for each trade."""
    is_independent: Array
    """Whether brands of other categories keep out of each trade."""
    is_venue: Array
    """The same, for the trades whose premises an outlet may be named after."""


class Variants(NamedTuple):
    """Damaged spellings of aliases. Each array has an alias or -1 for each entry, and a last -1 for entry -1."""

    spellings: IndexBuffers
    misspelt: Array
    cut_short: Array


class BrandBuffers(NamedTuple):
    """All that finding a brand needs. An alias is a position among the keys of `aliases`."""

    aliases: IndexBuffers
    brand: Array
    traits: AliasTraits
    trades: BrandTrades
    variants: Variants


def suits(trades: BrandTrades, brand: int, trade: int) -> bool:
    """Tell whether a trade is one of a brand's category. Either may be -1, which suits nothing."""
    is_suited: bool = trades.is_suited[trades.row_start[brand] + 1 + trade]
    return is_suited


def size_of(known: BrandBuffers, alias: int) -> int:
    """Return the size of an alias's key in bytes."""
    size: int = known.aliases.offsets[alias + 1] - known.aliases.offsets[alias]
    return size
