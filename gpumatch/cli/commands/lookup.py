"""`gpumatch lookup`."""

from typing import Any

import click

from gpumatch.cli.serving import catalog_option, list_options, searxng_option, settings_of
from gpumatch.errors import needing_extra


@click.command()
@catalog_option
@searxng_option
@list_options
def lookup(catalog: str, searxng: str | None, lists: dict[str, Any]) -> None:
    """Ask about the service's unknown names, and pass them on to review."""
    from gpumatch.catalog import open_catalog
    from gpumatch.service.lookup import FOUND, NOT_FOUND, WAITING, look_up, providers_for

    with open_catalog(catalog, "refuse") as opened, needing_extra("serve", "a web search"):
        counts = look_up(opened, providers_for(opened, settings_of(lists), searxng))
    summary = ", ".join(f"{counts[outcome]:,} {outcome}" for outcome in (FOUND, NOT_FOUND, WAITING))
    if counts[WAITING]:
        raise click.ClickException(summary)
    click.echo(summary, err=True)
