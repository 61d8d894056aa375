"""`gpumatch join`."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gpumatch.cli.deciding import block_option, deciding_options
from gpumatch.cli.options import output_option, reading_options, running_options, summarize

if TYPE_CHECKING:
    from gpumatch.compute.partitions import Runner
    from gpumatch.files import ReadOptions
    from gpumatch.names.joining import Decider


@click.command()
@click.argument("left")
@click.argument("right")
@output_option
@click.option("--right-column", metavar="NAME", help="The column of names in RIGHT, if it differs from --column.")
@block_option
@click.option("--right-block", metavar="COLUMN", help="That column in RIGHT, if it has another name.")
@deciding_options
@reading_options
@running_options
def join(
    left: str,
    right: str,
    output: str,
    right_column: str | None,
    block: str | None,
    right_block: str | None,
    decider: Decider,
    reading: ReadOptions,
    runner: Runner,
) -> None:
    """Give each row of LEFT the columns of its best match in RIGHT, which may be an index, or none.

    A column of RIGHT whose name is taken gets _right added. Of its rows with one name, the first is given. A row's
    answer depends on no other row of LEFT.
    """
    from dataclasses import replace

    from gpumatch.errors import OutputError
    from gpumatch.files import open_inputs, open_output
    from gpumatch.jobs.name_files import NamedInputs, join_files
    from gpumatch.jobs.names import right_names
    from gpumatch.names.saved import SavedRegister, is_index

    if right_block and not block:
        raise click.UsageError("--right-block needs --block")
    if is_index(output):
        raise OutputError(f"{output} is an index; choose another output")
    with ExitStack() as stack:
        opened = [stack.enter_context(open_inputs([left], reading))]
        register: NamedInputs | SavedRegister
        if is_index(right):
            register = SavedRegister(Path(right))
            block, schema = block or register.block, register.schema
        else:
            opened.append(
                stack.enter_context(open_inputs([right], replace(reading, column=right_column or reading.column)))
            )
            register, schema = NamedInputs.of(opened[1], right_block or block), opened[1].schema
        ours = right_names(opened[0].schema.names, schema.names)
        written = stack.enter_context(open_output(output, inputs=opened, ours=ours))
        counts = join_files(runner, NamedInputs.of(opened[0], block), register, written, decider)
    summarize(runner, **counts)
