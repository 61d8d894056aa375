"""What lasts between runs: merchants, their descriptors and names, the fitted weights, and people's rulings."""

from gpumatch.catalog.database import Catalog, open_catalog

__all__ = ["Catalog", "open_catalog"]
