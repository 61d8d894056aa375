"""Card descriptors to merchants."""

from __future__ import annotations

import os
from functools import partial
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpumatch.jobs.resolving import AnyPath


def standardize(
    names: Any,
    *,
    column: str | None = None,
    mcc: Any = None,
    rules: Any = (),
    merchant_list: Any = None,
    list_only: bool = False,
    words: AnyPath | None = None,
    catalog: AnyPath | None = None,
    dry_run: bool = False,
    merchants: AnyPath | None = None,
    review: AnyPath | None = None,
    changes: AnyPath | None = None,
    amounts: Any = None,
    currencies: Any = None,
    purchases: str | None = None,
    device: str = "auto",
) -> Any:
    """Find the merchant behind each card descriptor, and return an answer for each row, in order.

    A whole pandas, Polars, Arrow, cuDF or Dask frame comes back as the same kind, with `merchant_id`, `merchant_name`
    and the other columns added. `column` names its descriptors where that is not obvious, and `mcc`, `amounts` and
    `currencies` name other columns of it.

    A list or a single column gives an Arrow table of `descriptor` and the same columns, or a Dask frame for a Dask
    column. `mcc`, `amounts` and `currencies` are then columns too.

    The amounts give the spend in the files `merchants` and `review`. The other keywords are the options of
    `gpumatch standardize`, and `rules` and `merchant_list` take frames as well as paths. The logger "gpumatch" reports
    rules that matched nothing, and what changed in a catalog.
    """
    from gpumatch.errors import InputError
    from gpumatch.exports.export import Choices, Export
    from gpumatch.exports.sample import SAMPLE_ROWS, Sample, UnclearError
    from gpumatch.jobs import columns
    from gpumatch.jobs.frames import Frame, is_frame, runner_for
    from gpumatch.jobs.overview_files import OverviewFiles
    from gpumatch.jobs.resolving import Guidance, Resolution

    rules = [rules] if isinstance(rules, str | os.PathLike) or is_frame(rules) else rules
    resolution = Resolution(Guidance(rules, merchant_list, list_only, words, catalog), dry_run)
    runner = runner_for(names, device)
    if is_frame(names):
        if not all(isinstance(name, str | int | None) for name in (mcc, amounts, currencies)):
            raise InputError("With a whole frame, mcc=, amounts= and currencies= take the names of its columns")
        frame = Frame(names, runner)
        named = {"column": column, "mcc": mcc, "amount": amounts, "currency": currencies}
        choices = Choices(**{role: str(name) for role, name in named.items() if name is not None}, purchases=purchases)
        export = Export(Sample(frame.head(SAMPLE_ROWS), "the frame"), choices)
        job = partial(columns.standardize_frame, frame, export, runner=runner)
        spending = partial(columns.frame_spending, frame=frame, export=export)
    else:
        job = partial(columns.standardize_column, names, mcc, runner=runner)
        spending = partial(
            columns.column_spending,
            names=names,
            amounts=amounts,
            currencies=currencies,
            purchases=Choices(purchases=purchases).purchases,
        )
    try:
        return OverviewFiles(merchants, review, changes).beside(job, resolution, spending)
    except UnclearError as error:
        raise error.with_keywords() from None
