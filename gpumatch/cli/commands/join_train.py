"""`gpumatch join-train`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from gpumatch.cli.deciding import chart_option, precision_option
from gpumatch.cli.options import reading_options, running_options


@click.command("join-train")
@click.argument("pairs")
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), metavar="MODEL.json")
@click.option("--register", metavar="FILE", help="The names or index that you will search, to tell how rare words are.")
@precision_option
@chart_option
@reading_options
@running_options
def join_train(**options: Any) -> None:
    """Fit the model of `join` and `dedupe` to your own PAIRS: left_name, right_name and match."""
    from gpumatch.jobs.name_training import train_on_names

    click.echo(f"On pairs that were held out in turn:\n{train_on_names(**options).table()}")
