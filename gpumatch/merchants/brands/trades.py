"""The trades that go with each category of brand, as categories.txt lists them."""

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.text import as_strings
from gpumatch.merchants.words.data_files import DataFiles
from gpumatch.merchants.words.lexicon import Lexicon
from gpumatch_kernels.merchants.brands import BrandTrades
from gpumatch_kernels.primitives import Array

BRANCHES = "branches"
"""This stands among the trades of a category whose outlets are named after where they are."""


class CategoryTrades:
    """The trades of each brand of a table. A user's merchant with no category has branches, and no trade."""

    def __init__(self, brands: pa.Table, files: DataFiles) -> None:
        lines = {"": BRANCHES} | dict(reversed(files.rows("categories.txt", 2)))  # type: ignore[arg-type]
        self._trades_of = {category: set(trades.split()) for category, trades in lines.items()}
        self._trade_names = Lexicon.of(files).trade_names
        categories = as_strings(brands["category"]).dictionary_encode()
        self._categories, self._category_of = categories.dictionary.to_pylist(), to_numpy(categories.indices)

    def brands_in(self, trade: str) -> Array:
        """Mark the brands whose category has a trade."""
        has_trade = np.array([trade in self._trades_of.get(category, ()) for category in self._categories], bool)
        marked: Array = has_trade[self._category_of]
        return marked

    def buffers(self) -> BrandTrades:
        """Return the trades as a kernel's argument, on the host."""
        marks = np.array(list(map(self._marks, self._categories)), bool).reshape(-1, len(self._trade_names))
        rows = np.pad(marks, ((0, 1), (1, 0)))  # a last row for brand -1, and a first value for trade -1
        row_start = np.append(self._category_of, len(rows) - 1).astype(np.int64) * rows.shape[1]
        independent, venue = (np.array([*self._marks(kind), False]) for kind in ("independent", "venue"))
        return BrandTrades(row_start, rows.ravel(), independent, venue)

    def _marks(self, category: str) -> list[bool]:
        trades = self._trades_of.get(category, ())
        return [trade in trades for trade in self._trade_names]
