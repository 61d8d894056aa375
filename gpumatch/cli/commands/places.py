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
@click.option("--distinct-sources", is_flag=True, help="No source lists a place twice, so keep its records apart.")
@click.option("--catalog", metavar="PATH", help="Keep ids, records and rulings here, and redo only what changed.")
@click.option("--model", metavar="FILE", help="A model from `gpumatch places-train`. It matches a catalog afresh.")
@click.option(
    "--rulings",
    metavar="FILE",
    multiple=True,
    help="A table with accept or reject under `decision`, and either left_source, left_id, right_source and right_id, "
    "or place_id, field and value. An accepted value wins while one of the place's records has it, and a rejected one "
    "never does. Without a catalog, pass rulings on values each time.",
)
@click.option("--allow-shrink", is_flag=True, help="Confirm that a source has really lost or replaced many records.")
@click.option(
    "--changes",
    is_flag=True,
    help="Each row adds or replaces a record, or deletes it if its column `deleted` is true. DIR gets only what "
    "changes: a deleted record has a null place_id, and a place that is gone has only its place_id.",
)
@reading_options
@cpu_running_options
def places(runner: Runner, **options: Any) -> None:
    """Match business records from many sources, and merge them into one record for each place.

    A record without an id gets a digest of its name and location as one, and without a catalog links.parquet then
    gives its `row` too. Total rows are skipped. A column that has an output column's name gets the suffix _input.
    With a catalog, a file that has only a header removes its source's records.
    """
    from gpumatch.jobs.places.resolving import Job, resolve_files

    summarize(runner, **resolve_files(runner, Job(**options)))
