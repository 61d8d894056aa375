"""`gpumatch places`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from gpumatch.cli.options import cpu_running_options, reading_options, summarize

if TYPE_CHECKING:
    from gpumatch.compute.partitions import Runner


@click.command()
@click.argument("paths", metavar="IN...", nargs=-1, required=True)
@click.option(
    "-o", "--output", required=True, metavar="DIR", help="For links.parquet, places.parquet and review.parquet."
)
@click.option("--config", metavar="FILE", help="Column names, trust and merging rules, in TOML.")
@click.option("--distinct-sources", is_flag=True, help="No source lists a place twice.")
@click.option("--catalog", metavar="PATH", help="Keep ids, records and rulings here, and redo only what changed.")
@click.option("--model", metavar="FILE", help="From `gpumatch places-train`, in place of the shipped one.")
@click.option("--rulings", metavar="FILE", multiple=True, help="A review file whose decisions are filled in.")
@click.option("--allow-shrink", is_flag=True, help="Confirm that a source has really lost or replaced many records.")
@click.option(
    "--changes", is_flag=True, help="The inputs hold only changed records, and DIR gets only what they change."
)
@reading_options
@cpu_running_options
def places(runner: Runner, **options: Any) -> None:
    """Match business records from many sources, and merge them into one record for each place."""
    from gpumatch.jobs.places.resolving import Job, resolve_files

    summarize(runner, **resolve_files(runner, Job(**options)))
