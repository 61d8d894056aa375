"""Card descriptors to merchants."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow as pa

    from gpumatch.jobs.resolving import AnyPath


def standardize(
    names: Any,
    *,
    mcc: Any = None,
    rules: AnyPath | Sequence[AnyPath] = (),
    merchant_list: AnyPath | None = None,
    list_only: bool = False,
    words: AnyPath | None = None,
    catalog: AnyPath | None = None,
    dry_run: bool = False,
    merchants: AnyPath | None = None,
    review: AnyPath | None = None,
    changes: AnyPath | None = None,
    amounts: Any = None,
    currencies: Any = None,
    device: str = "auto",
) -> pa.Table:
    """The merchant behind each card descriptor.

    `names` is a list or an Arrow, pandas, Polars or cuDF column, and `mcc` an optional one of merchant category codes.
    The result has a row for each, in order: `descriptor`, `merchant_id`, `merchant_name`, `facilitator`, `confidence`,
    `stage`, `merchant_type` and `product`.

    `amounts` and `currencies` are columns too, which give the spend in the files `merchants` and `review`. The other
    keywords are the options of `gpumatch standardize`. The logger "gpumatch" reports rules that matched nothing, and
    what changed in a catalog.
    """
    from gpumatch.jobs.columns import column_spending, standardize_column
    from gpumatch.jobs.overview_files import OverviewFiles
    from gpumatch.jobs.resolving import Guidance, Resolution

    paths = [rules] if isinstance(rules, str | os.PathLike) else rules
    resolution = Resolution(Guidance(paths, merchant_list, list_only, words, catalog), dry_run)
    spending = partial(column_spending, names=names, amounts=amounts, currencies=currencies)
    job = partial(standardize_column, names, mcc, device=device)
    return OverviewFiles(merchants, review, changes).beside(job, resolution, spending)
