"""Candidates from cuML's `NearestNeighbors`, which scores every pair but neither exactly nor with ties in order."""

from typing import Any

import numpy as np

from gpumatch.search.vectors import Vectors
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.search.best import offer_candidates
from gpumatch_kernels.search.entries import ONE

MOST_NEIGHBOURS = 1024
"""cuML's limit."""
SPARE = 16
"""Neighbours past the kth, so that most ties fall inside the list."""
MARGIN = 3e-3
"""How far a score can lie above cuML's cosine: float32 sums, and users' rows whose norms are 0.001 from 1."""
ROWS_PER_BATCH = 10_000


def suits(queries: Vectors, index: Vectors, k: int) -> bool:
    """Tell whether cuML was asked for and can do this search. It looks at every index entry for every query."""
    is_wanted = index.device.search == "cuml" and k + SPARE <= MOST_NEIGHBOURS
    return is_wanted and all(0 < side.size < 2**31 for side in (queries, index))


def fill_slots(queries: Vectors, index: Vectors, k: int, least: np.float32) -> tuple[Array, Array]:
    """Return the slots of the queries whose best `k` are surely among their candidates, and the other queries.

    A row that cuML left out scores at most MARGIN above its last candidate's cosine. If that is under the threshold,
    or under the kth exact score, no such row can belong in the answer or tie with it.
    """
    device, xp = index.device, index.device.xp
    width = min(k + SPARE, len(index))
    distances, rows = nearest(queries, index, width)
    is_sound: Any = ((rows >= 0) & (rows < len(index))).all(axis=1)  # the kernel checks no bounds
    rows = xp.clip(rows, 0, len(index) - 1).astype(np.int64).ravel()

    best = queries.empty_slots(k, least)
    device.launch(offer_candidates, len(queries), queries.buffers, index.buffers, rows, width, best)

    by_query = best.slots.reshape(len(queries), k)
    to_beat = xp.maximum((by_query[:, -1] >> 32).astype(np.int32).view(np.float32), least)
    is_sure = is_sound if width == len(index) else is_sound & (1 - distances.max(axis=1) + MARGIN < to_beat)
    return (by_query * is_sure[:, None]).ravel(), xp.flatnonzero(~is_sure)


def nearest(queries: Vectors, index: Vectors, width: int) -> tuple[Array, Array]:
    """Return each query's `width` least cosine distances, and their rows."""
    from cuml.neighbors import NearestNeighbors

    features = 1 + max(int(side.entries.max()) >> 32 for side in (queries, index))
    model = NearestNeighbors(
        n_neighbors=width,
        algorithm="brute",
        metric="cosine",
        algo_params={"batch_size_index": batch_size(len(index), width), "batch_size_query": ROWS_PER_BATCH},
        output_type="cupy",
    )
    distances, rows = model.fit(as_matrix(index, features)).kneighbors(as_matrix(queries, features))
    return distances, rows


def batch_size(rows: int, width: int) -> int:
    """Return a size that leaves no last batch of fewer rows than neighbours, which cuML mishandles."""
    return next(size for size in range(min(ROWS_PER_BATCH, rows), rows + 1) if not 0 < rows % size < width)


def as_matrix(vectors: Vectors, features: int) -> Any:
    """Return the vectors as a CuPy sparse matrix."""
    from cupyx.scipy.sparse import csr_matrix

    entries = vectors.entries[int(vectors.offsets[0]) : int(vectors.offsets[-1])]
    weights = ((entries << 32) >> 32).astype(np.float32) / ONE
    columns, offsets = (entries >> 32).astype(np.int32), (vectors.offsets - vectors.offsets[0]).astype(np.int32)
    return csr_matrix((weights, columns, offsets), shape=(len(vectors), features))
