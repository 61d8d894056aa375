"""One tool's self-join of a saved matrix: TOOL MATRIX.npz K THRESHOLD THREADS [OUT.npz]"""

import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.peers.clock import WARM_UP_ROWS, clock


def nearest(queries: Any, index: Any, k: int, threshold: float, library: str, **options: object) -> Any:
    """Return the scores that scikit-learn's or cuML's `NearestNeighbors` finds."""
    model = import_module(f"{library}.neighbors").NearestNeighbors(
        n_neighbors=min(k, index.shape[0]), metric="cosine", algorithm="brute", **options
    )
    distances, rows = model.fit(index).kneighbors(queries)
    scores = 1 - distances
    kept = scores >= max(threshold, 1e-6)
    return sparse.csr_matrix((scores[kept], (np.nonzero(kept)[0], rows[kept])), (queries.shape[0], index.shape[0]))


def prepare(tool: str, matrix: Any, k: int, threshold: float, threads: int) -> Callable[[], Any]:
    if tool.startswith("gpumatch"):
        from gpumatch import cosine_top_k

        return partial(cosine_top_k, matrix, matrix, k, threshold, device="gpu" if "GPU" in tool else "cpu")
    if tool == "scikit-learn":
        return partial(nearest, matrix, matrix, k, threshold, "sklearn", n_jobs=threads)
    if tool == "cuML":
        return partial(nearest, matrix, matrix, k, threshold, "cuml", output_type="numpy")
    transposed = matrix.T.tocsr()  # not counted against the peer
    search = import_module(tool).sp_matmul_topn
    return partial(search, matrix, transposed, top_n=k, threshold=threshold or None, sort=True, n_threads=threads)


def main(tool: str, source: str, k: str, threshold: str, threads: str, target: str = "") -> None:
    matrix, options = sparse.load_npz(source), (int(k), float(threshold), int(threads))
    found = clock(prepare(tool, matrix, *options), prepare(tool, matrix[:WARM_UP_ROWS], *options))
    if target:
        sparse.save_npz(target, found, compressed=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
