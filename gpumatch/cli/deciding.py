"""The options of the commands that decide which names are one, and of those that train them."""

from pathlib import Path
from typing import Any

import click

from gpumatch.api.index import PROBABILITY
from gpumatch.cli.options import option_group


def _decider(model: str | None, threshold: float) -> Any:
    from gpumatch.names.joining import Decider

    return Decider.of(model, threshold)


deciding_options = option_group(
    "decider",
    _decider,
    threshold={
        "type": click.FloatRange(0, 1),
        "default": PROBABILITY,
        "show_default": True,
        "help": "The least probability of a match. Use 0 for the best guess.",
    },
    model={"metavar": "MODEL.json", "help": "A model from `gpumatch join-train`."},
)
block_option = click.option(
    "--block", metavar="COLUMN", help="Compare only rows that agree on this, whatever its case, or both leave it empty."
)
precision_option = click.option(
    "--precision",
    type=click.FloatRange(0, 1, min_open=True),
    help="Move the threshold to where the most matches are found at this precision.",
)
chart_option = click.option(
    "--chart",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.png",
    help="Draw held-out precision and recall against the threshold. Needs the `report` extra.",
)
