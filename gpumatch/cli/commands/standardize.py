"""`gpumatch standardize`."""

from __future__ import annotations

from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING

import click

from gpumatch.cli.guidance import guidance_options
from gpumatch.cli.options import output_option, reading_options, running_options, summarize

if TYPE_CHECKING:
    from gpumatch.engine.partitions import Runner
    from gpumatch.files import ReadOptions
    from gpumatch.jobs.resolving import Guidance


@click.command()
@click.argument("paths", metavar="IN...", nargs=-1, required=True)
@output_option
@click.option("--merchants", metavar="FILE", help="Also write one row per merchant.")
@click.option("--review", metavar="FILE", help="Also write the doubtful decisions, to mark and pass to --rules.")
@click.option("--amount-column", metavar="NAME", help="For the spend in those two files, if it is not obvious.")
@click.option("--currency-column", metavar="NAME", help="The currency of each amount, if it is not obvious.")
@guidance_options
@click.option("--dry-run", is_flag=True, help="List what would change in --catalog, and store nothing there.")
@click.option("--changes", metavar="FILE", help="Also write every change to --catalog.")
@reading_options
@running_options
def standardize(
    paths: tuple[str, ...],
    output: str,
    merchants: str | None,
    review: str | None,
    amount_column: str | None,
    currency_column: str | None,
    guidance: Guidance,
    dry_run: bool,
    changes: str | None,
    reading: ReadOptions,
    runner: Runner,
) -> None:
    """Add each transaction's merchant to its row."""
    from gpumatch.files import open_inputs, open_output
    from gpumatch.jobs.overview_files import with_overviews
    from gpumatch.jobs.resolving import Resolution
    from gpumatch.jobs.standardize import Columns, standardize_files
    from gpumatch.merchants.annotating import ANSWER_COLUMNS
    from gpumatch.merchants.spending import Money

    resolution = Resolution(guidance, dry_run)
    with ExitStack() as stack:
        inputs = stack.enter_context(open_inputs(paths, reading))
        columns = Columns.find(inputs)
        money = Money.find(inputs, amount_column, currency_column)
        spending = partial(money.spending, inputs=inputs, descriptor=columns.descriptor)
        files = {"merchants": merchants, "review": review, "changes": changes, "rows": output}
        resolve = stack.enter_context(with_overviews(resolution, spending, inputs=[inputs], **files))
        # The rows are finished first, since they are the likeliest to fail, on a full disk or Excel's limit.
        rows = stack.enter_context(open_output(output, inputs=inputs, ours=ANSWER_COLUMNS))
        summary = standardize_files(runner, inputs, columns, rows, resolve)
    summarize(runner, rows=summary.rows, distinct_descriptors=summary.descriptors, merchants=summary.merchants)
