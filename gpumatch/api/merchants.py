"""Card descriptors to merchants."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow as pa


def standardize(names: Any, *, mcc: Any = None, device: str = "auto") -> pa.Table:
    """The merchant behind each card descriptor.

    `names` is a list or an Arrow, pandas, Polars or cuDF column, and `mcc` an optional one of merchant category codes.
    The result has a row for each, in order: `descriptor`, `merchant_id`, `merchant_name`, `facilitator`, `confidence`,
    `stage`, `merchant_type` and `product`.
    """
    from functools import partial

    from gpumatch.jobs.standardize import standardize_column
    from gpumatch.merchants.pipeline import resolve
    from gpumatch.merchants.settings import Settings

    return standardize_column(names, mcc, partial(resolve, settings=Settings()), device)
