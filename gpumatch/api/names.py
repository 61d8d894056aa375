"""Similar names, and similar vectors."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow as pa

TOP_K = 10
THRESHOLD = 0.8


def match(
    left: Any,
    right: Any = None,
    top_k: int = TOP_K,
    threshold: float = THRESHOLD,
    *,
    rerank: bool = True,
    device: str = "auto",
) -> pa.Table:
    """Each left name's `top_k` most similar right names that score at least `threshold`, best first.

    Columns are lists or Arrow, pandas, Polars or cuDF columns. Without `right`, each name is matched with the others.
    The result has `left_row`, `right_row`, `left_name`, `right_name` and `score`. The score is the cosine of the
    names' trigrams, which a model adjusts for what it sees in their words unless `rerank` is false.
    """
    import pyarrow as pa

    from gpumatch.cluster.devices import choose_device
    from gpumatch.compute.columns import to_arrow
    from gpumatch.compute.partitions import Parts, Runner
    from gpumatch.names.matches import join_names

    runner = Runner(choose_device(device))
    right = None if right is None else Parts([to_arrow(right)])
    (matches,) = runner.fetch(join_names(runner, Parts([to_arrow(left)]), right, top_k, threshold, rerank))
    return pa.concat_tables(matches.batches())


def cosine_top_k(
    queries: Any, index: Any, k: int = TOP_K, threshold: float = THRESHOLD, *, device: str = "auto"
) -> Any:
    """Each query's `k` best cosine scores of at least `threshold`, as a CSR matrix with each row best first.

    Both arguments are SciPy sparse matrices with unit rows. The answer is exact, and includes the diagonal.
    """
    from gpumatch.cluster.devices import choose_device
    from gpumatch.search import cosine

    return cosine.cosine_top_k(queries, index, k, threshold, choose_device(device))
