"""The files that a run writes beside its rows: its merchants, its doubts and its changes to a catalog."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa

from gpumatch.compute.partitions import Parts, Runner
from gpumatch.errors import InputError, OutputError
from gpumatch.exports.spending import Spending
from gpumatch.files import Inputs, Output, open_inputs, open_output
from gpumatch.files.locations import STANDARD_STREAM, canonical
from gpumatch.jobs.resolving import AnyPath, Resolution, Resolver, Result
from gpumatch.merchants.answers.overviews import BRAND_DETAILS, Overview
from gpumatch.merchants.rules.user_tables import has_decisions

_OUR_TEXT = ("merchant_name", "name", "other_name", "examples", "other_examples", "detail", *BRAND_DETAILS)


@dataclass(frozen=True)
class OverviewFiles:
    merchants: AnyPath | None = None
    review: AnyPath | None = None
    changes: AnyPath | None = None

    def beside(
        self,
        job: Callable[[Resolver], Result],
        resolution: Resolution,
        find_spending: Callable[[Runner], Spending | None],
        rows: AnyPath | None = None,
        inputs: Sequence[Inputs] = (),
    ) -> Result:
        """Run a job that reads `inputs` and writes `rows`. The files appear if it ends without an error."""
        paths = self.merchants, self.review, self.changes
        _check_distinct([rows, *paths], resolution)
        if self.changes is not None and resolution.catalog is None:
            raise InputError("--changes lists what a run does to a catalog, so it needs a --catalog")
        if self.review is not None and _is_marked(self.review):
            raise OutputError(f"{self.review} holds decisions; pass it to --rules, and give --review another path")

        read: list[Spending | None] = []

        def spending(runner: Runner) -> Spending | None:
            """Read the money once, for the files and for the catalog."""
            if not read:
                read.append(find_spending(runner))
            return read[0]

        def read_money(runner: Runner) -> pa.Table | None:
            with suppress(InputError):  # it only orders the review queue, which is no reason to stop a run
                return None if (found := spending(runner)) is None else runner.gather(found.sums)
            return None

        def with_files(resolve: Resolver) -> Result:
            with ExitStack() as stack:
                files = [
                    None if path is None else stack.enter_context(open_output(path, inputs=inputs, ours=_OUR_TEXT))
                    for path in paths
                ]
                read.clear()  # a job that is done again may have another runner
                return job(partial(_resolve_and_fill, resolve, resolution, spending, files))

        return resolution.run(with_files, STANDARD_STREAM not in (rows, *paths), read_money)


def _resolve_and_fill(
    resolve: Resolver,
    resolution: Resolution,
    find_spending: Callable[[Runner], Spending | None],
    files: Sequence[Output | None],
    runner: Runner,
    counts: Parts[pa.Table],
) -> Parts[pa.Table]:
    merchants, review, changes = files
    spending = find_spending(runner) if merchants or review else None
    answers = resolve(runner, counts)
    if changes:
        changes.write(resolution.changes)
    if merchants or review:
        with runner.stage("overview"):
            overview = Overview(runner, answers, spending)
            if merchants:
                merchants.write(overview.merchants(resolution.settings.brands()))
            if review:
                review.write(overview.review())
    return answers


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
