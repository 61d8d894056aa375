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
@click.option("--kind", metavar="NAME", help="The column that tells debit cards from credit cards.")
@click.option("--date-format", metavar="FORMAT", help="How dates are written, such as %d/%m/%Y.")
@click.option("--purchases", type=click.Choice(["positive", "negative"]), help="The sign that purchases have.")
@click.option("--in-currency", metavar="CODE", help="Rank spend in this currency, not the commonest.")
@click.option("--accounts", metavar="FILE", help="Rank accounts by its columns: account, value or balance, period.")
@click.option("--peer", "peers", metavar="MERCHANT", multiple=True, help="Compare its MCCs with others'. Repeatable.")
@amount_reading_options
def report(paths: tuple[str, ...], output: str, **options: Any) -> None:
    """Write one HTML page that shows where the money goes.

    Columns are found without these options. An input with no column of accounts is one account, and in one without
    dates a column named year gives the periods. The period in an accounts file is optional.
    """
    found = insights.report(paths, output, **options)
    for section, lack in found.left_out.items():
        click.echo(f"Left out {section.replace('_', ' ')}: it {lack}", err=True)
    click.echo(f"Wrote {output}", err=True)
