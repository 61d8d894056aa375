"""What a user can tell a run."""

from dataclasses import dataclass, field
from pathlib import Path

from gpumatch.merchants.brands.aliases import Brands
from gpumatch.merchants.brands.table import MerchantList
from gpumatch.merchants.words.data_files import SHIPPED, DataFiles


@dataclass(frozen=True)
class Settings:
    """The word lists, the user's own merchants, and the model that scores pairs of names."""

    files: DataFiles = field(default_factory=DataFiles)
    own: MerchantList = field(default_factory=MerchantList)
    model: Path = SHIPPED / "same_merchant.json"

    def brands(self, countries: tuple[str, ...] = ()) -> Brands:
        """Return the known merchants as a corpus from some countries sees them."""
        return Brands(self.files, self.own, countries)
