"""What the service's commands share."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from gpumatch.errors import InputError

catalog_option = click.option("--catalog", required=True, metavar="PATH", help="A SQLite file, or a PostgreSQL URL.")
searxng_option = click.option("--searxng", metavar="URL", help="Also send unknown names to this web search server.")


@contextmanager
def needing_the_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"this needs {error.name}: pip install 'gpumatch[serve]'") from None
