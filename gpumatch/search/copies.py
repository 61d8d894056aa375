"""Searching rows of which many are equal, at the cost of the distinct ones."""

from dataclasses import dataclass, replace

import numpy as np

from gpumatch.compute.arrays import count_values, lengths_of, offsets_of, place_in_run, spread, stable_order
from gpumatch.compute.string_index import distinct_strings
from gpumatch.compute.text import Text
from gpumatch.search.nearest import ScoredPairs, top_k
from gpumatch.search.vectors import Vectors
from gpumatch_kernels.primitives import Array

WORTHWHILE = 8
"""How many copies the average row must have before finding them pays."""


def top_k_with_copies(queries: Vectors, index: Vectors, k: int, threshold: float) -> ScoredPairs:
    """Return what `top_k` would."""
    if not _seems_repetitive(index):
        return top_k(queries, index, k, threshold)
    right = _Copies.of(index)
    left = right if queries is index else _Copies.of(queries)
    distinct = top_k(left.distinct, right.distinct, k, threshold)

    pair, copy = spread(np.minimum(lengths_of(right.offsets), k)[distinct.row])
    best = replace(distinct.take(pair), row=right.rows[right.offsets[distinct.row[pair]] + copy]).best(k)
    counts = count_values(best.query, len(left.distinct))
    query, place = spread(counts[left.originals])
    return replace(best.take(offsets_of(counts)[left.originals[query]] + place), query=query)


def _seems_repetitive(vectors: Vectors) -> bool:
    """Tell whether many rows have copies, by their first entries, which other rows seldom share."""
    starts = vectors.offsets[:-1][vectors.offsets[:-1] < vectors.offsets[1:]]
    firsts = np.sort(vectors.entries[starts])
    return bool(2 * place_in_run(firsts).sum() > WORTHWHILE * len(vectors))


@dataclass(frozen=True)
class _Copies:
    distinct: Vectors
    """In the order of their first rows."""
    originals: Array
    """The distinct row that each row equals."""
    offsets: Array
    rows: Array
    """Each distinct row's copies, in order."""

    @staticmethod
    def of(vectors: Vectors) -> "_Copies":
        as_bytes = Text(vectors.offsets * vectors.entries.itemsize, vectors.entries.view(np.uint8), vectors.device)
        firsts, originals = distinct_strings(as_bytes)
        runs = offsets_of(count_values(originals, len(firsts)))
        return _Copies(vectors.take(firsts), originals, runs, stable_order(originals))
