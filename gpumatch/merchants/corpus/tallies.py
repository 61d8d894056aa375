"""Adding up what each partition counted, and keeping the few rows that stand out."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrow import distinct
from gpumatch.compute.partitions import Parts, Runner, total_by
from gpumatch.compute.string_index import hash_strings
from gpumatch_kernels.primitives import Array


@dataclass(frozen=True)
class Tally:
    key: str
    stands_out: Callable[[pa.Table], Array]
    """Marks rows of the totals."""
    largest: tuple[str, ...]
    """The columns that rank them."""
    most: int

    def of(self, runner: Runner, counts: Parts[pa.Table]) -> pa.Table:
        """From tables of the key and some counts, in which a key may repeat."""
        totals = runner.map(total_by, counts, self.key)
        if len(totals) > 1:
            totals = runner.map(self._best, runner.total(totals, self.key, len(totals)))
        return self._best(runner.gather(totals))

    def _best(self, totals: pa.Table) -> pa.Table:
        if not (is_kept := self.stands_out(totals)).any():
            return totals[:0]
        order = [*((column, "descending") for column in self.largest), (self.key, "ascending")]
        return totals.filter(is_kept).sort_by(order)[: self.most]


def distinct_pairs(texts: pa.Array, hashes: Array, marked: Array) -> tuple[Array, Array]:
    """A row for each distinct pair of a text and a hash, and whether any row of that pair is marked."""
    rows, pair = distinct(pa.array(hash_strings(texts) ^ (hashes >> 1)))
    return rows, np.bincount(pair[marked], minlength=len(rows)) > 0
