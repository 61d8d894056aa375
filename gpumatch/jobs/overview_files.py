"""The files that a run writes beside its rows: its merchants, its doubts and its changes to a catalog."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pyarrow as pa

from gpumatch.engine.partitions import Parts, Runner
from gpumatch.errors import InputError, OutputError
from gpumatch.files import Inputs, open_inputs, open_output
from gpumatch.files.locations import canonical
from gpumatch.jobs.resolving import AnyPath, Resolution
from gpumatch.jobs.standardize import Resolver
from gpumatch.merchants.overviews import BRAND_DETAILS, Overview
from gpumatch.merchants.spending import Spending
from gpumatch.merchants.user_tables import has_decisions

_NAMES_AND_TEXT = ("merchant_name", "name", "other_name", "examples", "other_examples", "detail", *BRAND_DETAILS)


@contextmanager
def with_overviews(
    resolution: Resolution,
    find_spending: Callable[[Runner], Spending | None],
    *,
    merchants: AnyPath | None,
    review: AnyPath | None,
    changes: AnyPath | None,
    rows: AnyPath | None = None,
    inputs: Sequence[Inputs] = (),
) -> Iterator[Resolver]:
    """A resolver that also fills the files that are asked for. They appear when the block ends without an error."""
    _check_distinct([rows, merchants, review, changes], resolution)
    if changes is not None and resolution.catalog is None:
        raise InputError("--changes lists what a run does to a catalog, so it needs a --catalog")
    if review is not None and _is_marked(review):
        raise OutputError(f"{review} holds decisions; pass it to --rules, and give --review another path")
    with ExitStack() as stack:
        merchants_file, review_file, changes_file = (
            None if path is None else stack.enter_context(open_output(path, inputs=inputs, ours=_NAMES_AND_TEXT))
            for path in (merchants, review, changes)
        )

        def resolve(runner: Runner, counts: Parts[pa.Table]) -> Parts[pa.Table]:
            spending = find_spending(runner) if merchants_file or review_file else None
            answers = resolution(runner, counts)
            if changes_file:
                changes_file.write(resolution.changes)
            if merchants_file or review_file:
                with runner.stage("overview"):
                    overview = Overview(runner, answers, spending)
                    if merchants_file:
                        merchants_file.write(overview.merchants(resolution.settings.brands()))
                    if review_file:
                        review_file.write(overview.review())
            return answers

        yield resolve


def _check_distinct(outputs: Sequence[AnyPath | None], resolution: Resolution) -> None:
    guiding, taken = set(map(canonical, resolution.files)), set()
    for path in (os.fspath(path) for path in outputs if path is not None):
        if (target := canonical(path)) in guiding:
            raise OutputError(f"{path} is also read by this run; choose another output")
        if target in taken:
            raise OutputError(f"{path} is named for two outputs")
        taken.add(target)


def _is_marked(review: AnyPath) -> bool:
    if not Path(review).is_file():
        return False
    try:
        with open_inputs([review]) as inputs:
            return has_decisions(inputs)
    except InputError:
        return False
