"""`gpumatch places-train`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click


@click.command("places-train")
@click.argument("records", nargs=-1, required=True)
@click.option("--pairs", required=True, metavar="FILE", help="Labelled pairs: left_id, right_id and match.")
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), metavar="MODEL.json")
@click.option("--config", metavar="FILE", help="Column names, as for `gpumatch places`.")
@click.option(
    "--precision",
    type=click.FloatRange(0, 1, min_open=True),
    help="Move the threshold to where the most matches are found at this precision.",
)
@click.option(
    "--phonetic",
    multiple=True,
    type=click.Choice(["soundex", "metaphone", "nysiis", "match-rating", "caverphone"]),
    help="Also compare names by this key.",
)
def places_train(**options: Any) -> None:
    """Fit the place matcher to your own labelled pairs of RECORDS."""
    from gpumatch.jobs.places.training import train_on_files

    trained = train_on_files(**options)
    found = trained.labels[trained.probabilities >= trained.threshold]
    click.echo(
        f"precision {found.sum() / max(len(found), 1):.3f} and recall {found.sum() / trained.labels.sum():.3f} on"
        f" held-out pairs, at a threshold of {trained.threshold:.3f}",
        err=True,
    )
