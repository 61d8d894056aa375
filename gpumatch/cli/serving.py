"""What the service's commands share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from gpumatch.cli.options import option_group

if TYPE_CHECKING:
    from gpumatch.merchants.settings import Settings

catalog_option = click.option("--catalog", required=True, metavar="PATH", help="A SQLite file, or a PostgreSQL URL.")
searxng_option = click.option("--searxng", metavar="URL", help="Also send unknown names to this web search server.")
list_options = option_group(
    "lists",
    dict,
    merchant_list={"metavar": "FILE", "help": "The one that the batch runs use."},
    list_only={"is_flag": True, "help": "If the batch runs use it."},
    words={"metavar": "DIR", "help": "The word lists that the batch runs use."},
)


def settings_of(lists: dict[str, Any]) -> Settings:
    from gpumatch.jobs.resolving import Guidance, Resolution

    return Resolution(Guidance(**lists)).settings
