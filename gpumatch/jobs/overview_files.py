"""Writing the merchants file and the review file beside a run's rows."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pyarrow as pa

from gpumatch.engine.partitions import Parts, Runner
from gpumatch.errors import InputError, OutputError
from gpumatch.files import Inputs, open_inputs, open_output
from gpumatch.files.locations import canonical
from gpumatch.jobs.overviews import TEXT_COLUMNS, Overview
from gpumatch.jobs.resolving import AnyPath, Resolution
from gpumatch.jobs.spending import Spending
from gpumatch.jobs.standardize import Resolver
from gpumatch.jobs.user_tables import has_decisions


def check_outputs(outputs: Sequence[AnyPath | None], resolution: Resolution) -> None:
    """No output may be another, or a file that guides the run."""
    guiding, taken = set(map(canonical, resolution.files)), set()
    for path in (os.fspath(path) for path in outputs if path is not None):
        if (target := canonical(path)) in guiding:
            raise OutputError(f"{path} is also read by this run; choose another output")
        if target in taken:
            raise OutputError(f"{path} is named for two outputs")
        taken.add(target)


@contextmanager
def with_overviews(
    resolution: Resolution,
    merchants: AnyPath | None,
    review: AnyPath | None,
    find_spending: Callable[[Runner], Spending | None],
    inputs: Sequence[Inputs] = (),
) -> Iterator[Resolver]:
    """A resolver that also fills the files that are asked for. They appear when the block ends without an error."""
    if merchants is None and review is None:
        yield resolution
        return
    with ExitStack() as stack:
        merchants_file, review_file = (
            None if path is None else stack.enter_context(open_output(path, inputs=inputs, ours=TEXT_COLUMNS))
            for path in (merchants, review)
        )
        if review is not None and _is_marked(review):
            raise OutputError(f"{review} holds decisions; pass it to --rules, and give --review another path")

        def resolve(runner: Runner, counts: Parts[pa.Table]) -> Parts[pa.Table]:
            spending = find_spending(runner)
            answers = resolution(runner, counts)
            with runner.stage("overview"):
                overview = Overview(runner, answers, spending)
                if merchants_file:
                    merchants_file.write(overview.merchants(resolution.settings.brands()))
                if review_file:
                    review_file.write(overview.review())
            return answers

        yield resolve


def _is_marked(review: AnyPath) -> bool:
    if not Path(review).is_file():
        return False
    try:
        with open_inputs([review]) as inputs:
            return has_decisions(inputs)
    except InputError:
        return False
