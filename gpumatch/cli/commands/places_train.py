"""`gpumatch places-train`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from gpumatch.cli.deciding import chart_option, precision_option


@click.command("places-train")
@click.argument("records", nargs=-1, required=True)
@click.option("--pairs", required=True, metavar="FILE", help="Labelled pairs: left_id, right_id and match.")
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), metavar="MODEL.json")
@click.option("--config", metavar="FILE", help="Column names, as for `gpumatch places`.")
@precision_option
@chart_option
@click.option(
    "--phonetic",
    multiple=True,
    type=click.Choice(["soundex", "metaphone", "nysiis", "match-rating", "caverphone"]),
    help="Also compare names by how they sound, with this method.",
)
def places_train(**options: Any) -> None:
    """Fit the place matcher to your own labelled pairs of RECORDS.

    After --precision, the model's scores still match from .5 up, but are no longer true probabilities.
    """
    from gpumatch.jobs.places.training import train_on_files

    trained = train_on_files(**options)
    precision, recall = trained.evaluation.at("trained", trained.threshold)
    click.echo(f"On pairs that were held out in turn:\n{trained.evaluation.table()}")
    figures = f"precision {precision:.3f} and recall {recall:.3f}"
    click.echo(f"{figures} on held-out pairs, at a threshold of {trained.threshold:.3f}", err=True)
