"""The known brands as columns on a device."""

from dataclasses import dataclass
from functools import cached_property

from gpumatch.compute.device import CPU, Device
from gpumatch.compute.records import Columns
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import Text
from gpumatch.merchants.brands.variants import variants_of
from gpumatch_kernels.merchants.brands import AliasTraits, BrandBuffers, BrandTrades
from gpumatch_kernels.primitives import Array


@dataclass(frozen=True, eq=False)
class BrandColumns(Columns):
    """A row for each brand."""

    name: Text
    merchant_id: Text
    is_curated: Array
    has_branches: Array


@dataclass(frozen=True, eq=False)
class Aliases(Columns):
    """A row for each spelling that counts. No two have the same key."""

    key: Text
    words: Text
    product: Text
    brand: Array
    is_ambiguous: Array
    """Its brand is foreign, or it is one ordinary word that the table gives no reach and that is no chain's."""
    traits: AliasTraits


@dataclass(frozen=True, eq=False)
class KnownBrands:
    """What the stages need of the brands, all on one device."""

    brands: BrandColumns
    aliases: Aliases
    trades: BrandTrades
    users_aliases: Array
    """The rows of `aliases` that come from a user's list."""

    def to(self, device: Device) -> "KnownBrands":
        """Return the brands on a device."""
        trades, users_aliases = (
            device.take_from(self.brands.device, part) for part in (self.trades, self.users_aliases)
        )
        return KnownBrands(self.brands.to(device), self.aliases.to(device), trades, users_aliases)

    @cached_property
    def index(self) -> StringIndex:
        """The aliases' keys."""
        return StringIndex(self.aliases.key)

    @cached_property
    def buffers(self) -> BrandBuffers:
        """The brands as the argument of the kernel that finds them."""
        aliases, device = self.aliases, self.aliases.device
        variants = variants_of(aliases.key.to(CPU), CPU.take_from(device, aliases.traits))
        return BrandBuffers(
            self.index.buffers, aliases.brand, aliases.traits, self.trades, device.take_from(CPU, variants)
        )
