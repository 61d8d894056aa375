"""`gpumatch report`."""

from __future__ import annotations

from typing import Any

import click

from gpumatch import insights
from gpumatch.cli.options import amount_reading_options


@click.command()
@click.argument("paths", metavar="STANDARDIZED...", nargs=-1, required=True)
@click.option("-o", "--output", required=True, metavar="PAGE.html")
@click.option("--amount", metavar="NAME", help="The column of amounts.")
@click.option("--credit", metavar="NAME", help="The column of money coming in, if --amount holds only debits.")
@click.option("--currency", metavar="NAME", help="The column of currencies.")
@click.option("--date", metavar="NAME", help="The column of dates.")
@click.option("--account", metavar="NAME", help="The column of accounts or cards.")
@click.option("--mcc", metavar="NAME", help="The column of MCC or SIC codes.")
@click.option("--kind", metavar="NAME", help="The column that says debit or credit.")
@click.option("--date-format", metavar="FORMAT", help="Such as %d/%m/%Y, if it cannot be told.")
@click.option("--purchases", type=click.Choice(["positive", "negative"]), help="Their sign, if it cannot be told.")
@click.option("--in-currency", metavar="CODE", help="Rank spend in this currency, not the commonest.")
@click.option("--accounts", metavar="FILE", help="A value or balance for each account, to segment by.")
@click.option("--peer", "peers", metavar="MERCHANT", multiple=True, help="Compare its category codes. Repeatable.")
@amount_reading_options
def report(paths: tuple[str, ...], output: str, **options: Any) -> None:
    """Write one self-contained page on what the merchants reveal."""
    found = insights.report(paths, output, **options)
    for section, lack in found.left_out.items():
        click.echo(f"Left out {section.replace('_', ' ')}: it {lack}", err=True)
    click.echo(f"Wrote {output}", err=True)
