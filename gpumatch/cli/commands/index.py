"""`gpumatch index`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from gpumatch.cli.deciding import block_option
from gpumatch.cli.options import reading_options, running_options, summarize

if TYPE_CHECKING:
    import pyarrow as pa

    from gpumatch.compute.partitions import Runner
    from gpumatch.files import ReadOptions


@click.command()
@click.argument("register", nargs=-1, required=True)
@click.option("-o", "--output", required=True, metavar="PATH", help="The file to write. It may be REGISTER's own.")
@block_option
@click.option("--add", metavar="FILE", help="Rows to add, when REGISTER is an index.")
@click.option("--remove", metavar="FILE", help="Remove the rows that agree with one of these on all of its columns.")
@reading_options
@running_options
def index(
    register: tuple[str, ...],
    output: str,
    block: str | None,
    add: str | None,
    remove: str | None,
    reading: ReadOptions,
    runner: Runner,
) -> None:
    """Save a register of names as an index for `gpumatch join`, or change an index that is given as REGISTER.

    A join reads only the parts of an index that it needs, and refuses any that are damaged. Workers must see the file
    at the same path. If a new version of gpumatch reads names differently, `gpumatch index PATH -o PATH` renews it.
    """
    from gpumatch.files import open_inputs
    from gpumatch.jobs.name_files import NamedInputs, read_rows
    from gpumatch.jobs.name_index import change_index, check_index_path, save_index
    from gpumatch.names.saved import SavedRegister, is_index

    def rows_in(path: str | None) -> pa.Table | None:
        if path is None:
            return None
        with open_inputs([path], reading) as inputs:
            return read_rows(inputs.pieces)

    target = check_index_path(output)
    if any(map(is_index, register)):
        if len(register) > 1 or block:
            raise click.UsageError("an index is changed alone, with --add and --remove, and keeps its --block")
        rows = change_index(runner, SavedRegister(Path(register[0])), rows_in(add), rows_in(remove), target)
    elif add or remove:
        raise click.UsageError(f"--add and --remove change an index, and {register[0]} is not one")
    else:
        with open_inputs(register, reading) as opened:
            named = NamedInputs.of(opened, block)
            rows = save_index(runner, named.as_register(runner), named.column, named.block, target)
    summarize(runner, rows=rows)
