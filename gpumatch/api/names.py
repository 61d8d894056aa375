"""Joining and grouping names, and finding similar names and vectors."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from gpumatch.api.index import PROBABILITY, Index

if TYPE_CHECKING:
    import pyarrow as pa

TOP_K = 10
THRESHOLD = 0.8


def join(
    left: Any,
    right: Any,
    on: str | None = None,
    *,
    right_on: str | None = None,
    block: str | None = None,
    right_block: str | None = None,
    threshold: float = PROBABILITY,
    model: str | os.PathLike[str] | None = None,
    device: str = "auto",
) -> Any:
    """Return every left row once, in order, with the columns of its best match, `right_row` and `probability`.

    Those are null where no match has a probability of at least `threshold`. A pandas, Polars, Arrow, cuDF or Dask frame
    comes back as the same kind, and a list or column as an Arrow table. `right` may also be an `Index`, or its path.
    `on` names the column of names where it is not obvious, and `block` one that matching rows must agree on.
    `right_on` and `right_block` name the right side's, if they differ.
    """
    from gpumatch.errors import InputError
    from gpumatch.jobs.frames import is_dask, runner_for
    from gpumatch.jobs.name_frames import NamedData
    from gpumatch.jobs.names import joined_columns
    from gpumatch.names.joining import Decider

    if right_block is not None and block is None:
        raise InputError("right_block= needs block=")
    decider, runner = Decider.of(model, threshold), runner_for(right if is_dask(right) else left, device, right)
    register: Any
    if isinstance(right, Index | str | os.PathLike):
        register = (right if isinstance(right, Index) else Index(right))._saved
        block = block or register.block
    else:
        register = NamedData(right, runner, right_on or on, right_block or block, "right_on").as_register()
    data = NamedData(left, runner, on, block)
    return data.with_columns(joined_columns(runner, data.names(), data.column_names, register, decider))


def dedupe(
    names: Any,
    on: str | None = None,
    *,
    block: str | None = None,
    threshold: float = PROBABILITY,
    model: str | os.PathLike[str] | None = None,
    device: str = "auto",
) -> Any:
    """Return every row, in order, with `group_id`, `group_name` and the `probability` that it is that name.

    `group_id` is the number of the first row with the group's name. The arguments and the kind of result are as for
    `join`.
    """
    from gpumatch.jobs.frames import runner_for
    from gpumatch.jobs.name_frames import NamedData
    from gpumatch.jobs.names import grouped_columns
    from gpumatch.names.joining import Decider

    decider, runner = Decider.of(model, threshold), runner_for(names, device)
    data = NamedData(names, runner, on, block)
    return data.with_columns(grouped_columns(runner, data.names(), decider))


def match(
    left: Any,
    right: Any = None,
    top_k: int = TOP_K,
    threshold: float = THRESHOLD,
    *,
    rerank: bool = True,
    device: str = "auto",
) -> pa.Table:
    """Return each left name's `top_k` most similar right names that score at least `threshold`, best first.

    Columns are lists or Arrow, pandas, Polars or cuDF columns. Without `right`, each name is matched with the others.
    The result has `left_row`, `right_row`, `left_name`, `right_name` and `score`. Names that are alike score 0.8
    or more. If `rerank` is false, the score is the plain cosine of their trigrams.
    """
    import pyarrow as pa

    from gpumatch.cluster.devices import choose_device
    from gpumatch.compute.columns import to_arrow
    from gpumatch.compute.partitions import Parts, Runner
    from gpumatch.names.matches import match_names

    sides = [to_arrow(side) for side in ([left] if right is None else [left, right])]
    runner = Runner(choose_device(device, rows=sum(map(len, sides))))
    right = None if right is None else Parts(sides[1:])
    (matches,) = runner.fetch(match_names(runner, Parts(sides[:1]), right, top_k, threshold, rerank))
    return pa.concat_tables(matches.batches())


def cosine_top_k(
    queries: Any, index: Any, k: int = TOP_K, threshold: float = THRESHOLD, *, device: str = "auto"
) -> Any:
    """Return each query's `k` best cosines of at least `threshold`, as a CSR matrix with each row best first.

    Both arguments are SciPy sparse matrices with unit rows. The answer is exact, and includes the diagonal.
    """
    from gpumatch.cluster.devices import choose_device
    from gpumatch.search import cosine

    rows = sum(side.shape[0] for side in (queries, index) if hasattr(side, "nnz"))  # anything else is refused next
    return cosine.cosine_top_k(queries, index, k, threshold, choose_device(device, rows=rows))
