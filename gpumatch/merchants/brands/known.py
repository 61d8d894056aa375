"""The known brands as columns on a device."""

from dataclasses import dataclass
from functools import cached_property

from gpumatch.compute.device import Device
from gpumatch.compute.records import Columns
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import Text
from gpumatch_kernels.merchants.brands import BrandBuffers, BrandTrades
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


@dataclass(frozen=True, eq=False)
class KnownBrands:
    """What the stages need of the brands, all on one device."""

    brands: BrandColumns
    aliases: Aliases
    buffers: BrandBuffers
    """The brands as the argument of the kernel that finds them."""
    users_aliases: Array
    """The rows of `aliases` that come from a user's list."""

    def to(self, device: Device) -> "KnownBrands":
        """Return the brands on a device."""
        arrays = (device.take_from(self.brands.device, part) for part in (self.buffers, self.users_aliases))
        return KnownBrands(self.brands.to(device), self.aliases.to(device), *arrays)

    @property
    def trades(self) -> BrandTrades:
        """Which trades go with which brands."""
        return self.buffers.trades

    @cached_property
    def index(self) -> StringIndex:
        """The aliases' keys."""
        return StringIndex(self.aliases.key)
