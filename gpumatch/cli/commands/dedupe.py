"""`gpumatch dedupe`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from gpumatch.cli.deciding import block_option, deciding_options
from gpumatch.cli.options import output_option, reading_options, running_options, summarize

if TYPE_CHECKING:
    from gpumatch.compute.partitions import Runner
    from gpumatch.files import ReadOptions
    from gpumatch.names.joining import Decider


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="IN...")
@output_option
@block_option
@deciding_options
@reading_options
@running_options
def dedupe(
    inputs: tuple[str, ...], output: str, block: str | None, decider: Decider, reading: ReadOptions, runner: Runner
) -> None:
    """Give each row the group of rows that name the same organization."""
    from gpumatch.files import open_inputs, open_output
    from gpumatch.jobs.name_files import NamedInputs, dedupe_files

    with open_inputs(inputs, reading) as opened, open_output(output, inputs=opened, ours=["group_name"]) as written:
        counts = dedupe_files(runner, NamedInputs.of(opened, block), written, decider)
    summarize(runner, **counts)
