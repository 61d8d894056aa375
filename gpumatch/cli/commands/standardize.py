"""`gpumatch standardize`."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import click

from gpumatch.cli.options import output_option, reading_options, running_options, summarize

if TYPE_CHECKING:
    from gpumatch.engine.partitions import Runner
    from gpumatch.files import ReadOptions


@click.command()
@click.argument("paths", metavar="IN...", nargs=-1, required=True)
@output_option
@reading_options
@running_options
def standardize(paths: tuple[str, ...], output: str, reading: ReadOptions, runner: Runner) -> None:
    """Add each transaction's merchant to its row."""
    from gpumatch.files import open_inputs, open_output
    from gpumatch.jobs.standardize import Columns, standardize_files
    from gpumatch.merchants.annotating import ANSWER_COLUMNS
    from gpumatch.merchants.pipeline import resolve
    from gpumatch.merchants.settings import Settings

    with open_inputs(paths, reading) as inputs, open_output(output, inputs=inputs, ours=ANSWER_COLUMNS) as rows:
        summary = standardize_files(runner, inputs, Columns.find(inputs), rows, partial(resolve, settings=Settings()))
    summarize(runner, rows=summary.rows, distinct_descriptors=summary.descriptors, merchants=summary.merchants)
