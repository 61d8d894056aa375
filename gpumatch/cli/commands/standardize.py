"""`gpumatch standardize`."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import click

from gpumatch.cli.guidance import guidance_options
from gpumatch.cli.options import amount_reading_options, output_option, running_options, summarize

if TYPE_CHECKING:
    from gpumatch.compute.partitions import Runner
    from gpumatch.files import ReadOptions
    from gpumatch.jobs.resolving import Guidance, Resolver
    from gpumatch.jobs.standardize import Summary


@click.command()
@click.argument("paths", metavar="IN...", nargs=-1, required=True)
@output_option
@click.option("--merchants", metavar="FILE", help="Also write one row per merchant.")
@click.option("--review", metavar="FILE", help="Also write the doubts, to mark and pass to --rules.")
@click.option("--amount-column", metavar="NAME", help="For the spend in those two files, if it is not obvious.")
@click.option("--currency-column", metavar="NAME", help="The currency of each amount, if it is not obvious.")
@click.option("--purchases", type=click.Choice(["positive", "negative"]), help="Their sign, if it cannot be told.")
@guidance_options
@click.option("--dry-run", is_flag=True, help="List what would change in --catalog, and store nothing there.")
@click.option("--changes", metavar="FILE", help="Also write every change to --catalog.")
@amount_reading_options
@running_options
def standardize(
    paths: tuple[str, ...],
    output: str,
    merchants: str | None,
    review: str | None,
    amount_column: str | None,
    currency_column: str | None,
    purchases: str | None,
    guidance: Guidance,
    dry_run: bool,
    changes: str | None,
    reading: ReadOptions,
    runner: Runner,
) -> None:
    """Add each transaction's merchant to its row."""
    from gpumatch.exports.export import Choices
    from gpumatch.exports.spending import spending_in_files
    from gpumatch.exports.unifying import open_export
    from gpumatch.files import open_inputs, open_output
    from gpumatch.jobs.overview_files import OverviewFiles
    from gpumatch.jobs.resolving import Resolution
    from gpumatch.jobs.rows import InputColumns
    from gpumatch.jobs.standardize import standardize_files
    from gpumatch.merchants.rows.annotating import ANSWER_COLUMNS

    resolution = Resolution(guidance, dry_run)
    with open_inputs(paths, reading, bundles=True) as inputs:
        choices = Choices(column=reading.column, amount=amount_column, currency=currency_column, purchases=purchases)
        export = open_export(inputs, choices, needs_money=bool(merchants or review))
        columns = InputColumns(export.descriptors.main, export.mcc)
        spending = partial(spending_in_files, inputs=inputs, export=export)

        def write_rows(resolve: Resolver) -> Summary:
            with open_output(output, inputs=inputs, ours=ANSWER_COLUMNS) as rows:
                return standardize_files(runner, inputs, columns, rows, resolve)

        summary = OverviewFiles(merchants, review, changes).beside(write_rows, resolution, spending, output, [inputs])
    summarize(runner, rows=summary.rows, distinct_descriptors=summary.descriptors, merchants=summary.merchants)
