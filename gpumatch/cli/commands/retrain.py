"""`gpumatch retrain`."""

from pathlib import Path
from typing import Any

import click

from gpumatch.cli.serving import catalog_option, list_options, settings_of
from gpumatch.errors import needing_extra


@click.command()
@catalog_option
@click.option("-o", "--output", required=True, type=click.Path(file_okay=False, path_type=Path), metavar="DIR")
@list_options
def retrain(catalog: str, output: Path, lists: dict[str, Any]) -> None:
    """Fit the service's scope classifier again, with your reviews."""
    from gpumatch.catalog import open_catalog

    with needing_extra("train", "training"):
        from gpumatch.service.scope import training as scope_training

    with open_catalog(catalog, "refuse") as opened:
        model, is_right = scope_training.retrain(opened, settings_of(lists))
    model.save(output)
    click.echo(f"{len(is_right):,} reviews, {is_right.mean():.0%} right when their merchant is left out", err=True)
    click.echo(f"Use it with: gpumatch serve --scope-model {output}", err=True)
