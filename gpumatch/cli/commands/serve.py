"""`gpumatch serve`."""

from typing import Any

import click

from gpumatch.api.enricher import Enricher
from gpumatch.cli.serving import catalog_option, list_options, searxng_option
from gpumatch.errors import needing_extra


@click.command()
@catalog_option
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but a loopback address needs tokens.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="Port 0 takes a free one.")
@click.option(
    "--lookup-every",
    type=click.FloatRange(0),
    default=60,
    show_default=True,
    metavar="SECONDS",
    help="How often to take in batch runs and look up unknown names. 0 means never.",
)
@searxng_option
@list_options
@click.option("--scope-model", metavar="DIR", help="A folder that `gpumatch retrain` wrote.")
def serve(
    catalog: str,
    host: str,
    port: int,
    lookup_every: float,
    searxng: str | None,
    lists: dict[str, Any],
    scope_model: str | None,
) -> None:
    """Enrich transactions over HTTP, and serve the review page and the places."""
    with needing_extra("serve", "the service"):
        from gpumatch.service import server
        from gpumatch.service.lookup import providers_for

    tokens = server.tokens_for(host)
    with server.listen(host, port) as listener, Enricher(catalog, scope_model=scope_model, **lists) as enricher:
        enrichment = enricher.enrichment
        server.warm_up(enrichment)
        if lookup_every:
            server.schedule(enrichment, providers_for(enrichment.catalog, enrichment.settings, searxng), lookup_every)
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        click.echo(f"Serving {url} with its API at /docs and the review page at /review/", err=True)
        server.server_for(enrichment, tokens).run([listener])
