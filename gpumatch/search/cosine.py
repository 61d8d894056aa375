"""The search alone, for vectors that users bring as SciPy matrices."""

from typing import Any

import numpy as np
from scipy import sparse

from gpumatch.compute.arrays import count_values, offsets_of
from gpumatch.compute.device import CPU, Device
from gpumatch.errors import InputError
from gpumatch.search.copies import top_k_with_copies
from gpumatch.search.nearest import check_limits
from gpumatch.search.vectors import Vectors, number_rarest_first
from gpumatch_kernels.primitives import Array
from gpumatch_kernels.search.entries import pack_rows


def cosine_top_k(queries: Any, index: Any, k: int, threshold: float, device: Device) -> Any:
    """Return a sparse matrix of each query's `k` best scores that reach the threshold."""
    check_limits(k, threshold)
    for name, matrix in (("queries", queries), ("index", index)):
        if not sparse.issparse(matrix) or matrix.ndim != 2:
            raise InputError(f"{name} must be a SciPy sparse matrix, not {type(matrix).__name__}")
    if queries.shape[1] != index.shape[1]:
        raise InputError(f"queries have {queries.shape[1]} columns but the index has {index.shape[1]}")

    sides = [queries.tocsr()] if _same(queries, index) else [queries.tocsr(), index.tocsr()]
    columns, width = [side.indices for side in sides], index.shape[1]
    if width > sum(side.nnz for side in sides):
        # Hashed features: far more columns than are in use.
        in_use, positions = np.unique(np.concatenate(columns), return_inverse=True)
        columns, width = np.split(positions, [len(columns[0])])[: len(sides)], len(in_use)
    features, first_common = number_rarest_first(count_values(columns[-1], width), index.shape[0])
    vectors = [_pack(side, used, features, first_common, device) for side, used in zip(sides, columns, strict=True)]

    pairs = top_k_with_copies(vectors[0], vectors[-1], k, threshold).to(CPU)
    scores = np.minimum(pairs.score, 1)  # a row's norm may be a little over 1
    offsets = offsets_of(np.bincount(pairs.query, minlength=queries.shape[0]))
    kind = sparse.csr_matrix if sparse.isspmatrix(queries) else sparse.csr_array
    return kind((scores, pairs.row, offsets), shape=(queries.shape[0], index.shape[0]))


def _same(left: Any, right: Any) -> bool:
    """Tell whether two matrices are equal, since a self-join takes half the work."""
    return left is right or (
        left.format == right.format == "csr"
        and all(np.array_equal(getattr(left, part), getattr(right, part)) for part in ("indptr", "indices", "data"))
    )


def _pack(matrix: Any, columns: Array, features: Array, first_common: int, device: Device) -> Vectors:
    xp = device.xp
    offsets = xp.asarray(matrix.indptr, np.int64)
    weights = np.ascontiguousarray(matrix.data, np.float32 if matrix.dtype == np.float32 else np.float64)
    entries, norms = xp.empty(len(weights), np.int64), xp.empty(matrix.shape[0], np.float32)
    inputs = map(xp.asarray, (np.ascontiguousarray(columns, np.int32), weights, features))
    device.launch(pack_rows, matrix.shape[0], offsets, *inputs, entries, norms, grain=256)

    norms = device.to_host(norms)
    unfit = np.flatnonzero(~(abs(norms - 1) <= 1e-3) & (norms != 0))
    if len(unfit):
        fault = "repeats a column" if norms[unfit[0]] < 0 else f"has norm {norms[unfit[0]]:.4g}"
        raise InputError(f"Rows must be unit vectors or empty, but row {unfit[0]} {fault}")
    return Vectors(device, offsets, entries, first_common)
