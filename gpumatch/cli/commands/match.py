"""`gpumatch match`."""

from __future__ import annotations

from contextlib import ExitStack
from typing import TYPE_CHECKING

import click

from gpumatch.api.names import THRESHOLD, TOP_K
from gpumatch.cli.options import output_option, reading_options, running_options, summarize

if TYPE_CHECKING:
    from gpumatch.compute.partitions import Runner
    from gpumatch.files import ReadOptions


@click.command()
@click.argument("left")
@click.argument("right", required=False)
@output_option
@click.option("--top-k", type=click.IntRange(1), default=TOP_K, show_default=True, help="Matches to keep per name.")
@click.option("--threshold", type=click.FloatRange(0, 1), default=THRESHOLD, show_default=True, help="Least score.")
@click.option("--rerank/--no-rerank", default=True, show_default=True, help="Score by words, not by plain cosine.")
@click.option("--right-column", metavar="NAME", help="The column of names in RIGHT, if it differs from --column.")
@reading_options
@running_options
def match(
    left: str,
    right: str | None,
    output: str,
    top_k: int,
    threshold: float,
    rerank: bool,
    right_column: str | None,
    reading: ReadOptions,
    runner: Runner,
) -> None:
    """Find the most similar names in RIGHT for each name in LEFT, or among LEFT's own.

    Ties go to the lower row, and a score within 1e-6 under the threshold counts.
    """
    from dataclasses import replace

    from gpumatch.files import open_inputs, open_output
    from gpumatch.jobs.name_files import match_files

    with ExitStack() as stack:
        sides = [stack.enter_context(open_inputs([left], reading))]
        if right is not None:
            sides.append(
                stack.enter_context(open_inputs([right], replace(reading, column=right_column or reading.column)))
            )
        written = stack.enter_context(open_output(output, inputs=sides, ours=["left_name", "right_name"]))
        pairs = match_files(runner, sides[0], None if right is None else sides[1], written, top_k, threshold, rerank)
    summarize(runner, pairs=pairs)
