"""What the service's commands share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from gpumatch.cli.options import option_group

if TYPE_CHECKING:
    from gpumatch.merchants.settings import Settings

catalog_option = click.option("--catalog", required=True, metavar="PATH", help="A SQLite file, or a PostgreSQL URL.")
searxng_option = click.option(
    "--searxng",
    metavar="URL",
    help="Also send unknown names and their towns to this SearXNG server, which passes them on to search engines. Its "
    "settings need json under search.formats and, if its limiter has link_token on, this machine in pass_ip.",
)
list_options = option_group(
    "lists",
    dict,
    merchant_list={"metavar": "FILE", "help": "The merchant list that the batch runs use."},
    list_only={"is_flag": True, "help": "Give this if the batch runs do."},
    words={"metavar": "DIR", "help": "The word lists that the batch runs use."},
)


def settings_of(lists: dict[str, Any]) -> Settings:
    from gpumatch.jobs.resolving import Guidance, Resolution

    return Resolution(Guidance(**lists)).settings
