"""`gpumatch catalog`."""

from __future__ import annotations

import functools
import getpass
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from gpumatch.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa
    from sqlalchemy import Connection

    from gpumatch.catalog.decisions import Desk

location_argument = click.argument("location", metavar="CATALOG")


@click.group()
def catalog() -> None:
    """Look into a catalog of merchants, and rule on them. A writer waits at most a minute for its turn."""


def listing(function: Callable[..., pa.Table]) -> click.Command:
    """Return a command that writes a table from the catalog."""

    @functools.wraps(function)
    def command(location: str, output: str, **values: Any) -> None:
        from gpumatch.catalog import open_catalog
        from gpumatch.files import open_output

        with open_catalog(location, "refuse") as opened, opened.reading() as connection:
            table = function(connection, **values)
        with open_output(output, ours=table.column_names) as file:
            file.write(table)

    output_option = click.option("-o", "--output", default="-", metavar="OUT", help="A file to write, in any format.")
    return catalog.command()(location_argument(output_option(command)))


def ruling(function: Callable[..., int | None]) -> click.Command:
    """Return a command that makes one ruling."""

    @functools.wraps(function)
    def command(location: str, who: str | None, **values: Any) -> None:
        from gpumatch.catalog import open_catalog
        from gpumatch.catalog.decisions import Desk

        try:
            with open_catalog(location, "refuse") as opened, opened.writing() as connection:
                number = function(Desk(connection, who or getpass.getuser()), **values)
        except UnicodeEncodeError as error:
            raise InputError(f"{error.object!r} is not valid UTF-8") from None
        click.echo("Undone" if number is None else f"Ruling {number}")

    who_option = click.option("--who", metavar="NAME", help="For the history. By default, your user name.")
    return catalog.command()(location_argument(who_option(command)))


@listing
def merchants(connection: Connection) -> pa.Table:
    """List the merchants, the largest first."""
    from gpumatch.catalog.merchants import list_merchants

    return list_merchants(connection)


@listing
@click.argument("merchant_id")
def descriptors(connection: Connection, merchant_id: str) -> pa.Table:
    """List a merchant's descriptors. A merged id gives those of its successor."""
    from gpumatch.catalog.merchants import descriptors_of, merchant_of

    answers = descriptors_of(connection, merchant_of(connection, merchant_id).merchant_id)
    return answers.select(["descriptor", "merchant_id", "merchant_name", "confidence", "first_stage", "rule"])


@listing
def changes(connection: Connection) -> pa.Table:
    """List what the last run that changed anything changed."""
    from gpumatch.catalog.changes import last_changes

    return last_changes(connection)


@listing
def proposals(connection: Connection) -> pa.Table:
    """List the merges that await a ruling."""
    from gpumatch.catalog.proposals import open_proposals

    return open_proposals(connection)


@listing
def corrections(connection: Connection) -> pa.Table:
    """List the stored descriptors that are now read otherwise."""
    from gpumatch.catalog.corrections import open_corrections

    return open_corrections(connection)


@listing
def history(connection: Connection) -> pa.Table:
    """List who ruled what and when, the latest first."""
    import pyarrow as pa
    import pyarrow.compute as pc

    from gpumatch.catalog.rulings import history
    from gpumatch.compute.arrow import with_columns

    rows = history(connection)
    seconds = {column: pc.floor(rows[column]).cast("int64") for column in ("made_at", "undone_at")}
    return with_columns(rows, **{column: seconds[column].cast(pa.timestamp("s", "UTC")) for column in seconds})


@ruling
@click.argument("descriptor")
@click.argument("merchant_id")
def assign(desk: Desk, descriptor: str, merchant_id: str) -> int:
    """Give a descriptor to a merchant. It need not have been seen yet."""
    return desk.assign(descriptor, merchant_id)


@ruling
@click.argument("merchant_id")
@click.argument("into_id")
def merge(desk: Desk, merchant_id: str, into_id: str) -> int:
    """Merge a merchant into another. Its id then stands for the other."""
    return desk.merge(merchant_id, into_id)


@ruling
@click.argument("merchant_id")
@click.argument("other_id")
def apart(desk: Desk, merchant_id: str, other_id: str) -> int:
    """Keep two merchants apart. Their merge is never proposed again."""
    return desk.keep_apart(merchant_id, other_id)


@ruling
@click.argument("merchant_id")
@click.argument("descriptors", nargs=-1, required=True)
@click.option("--name", help="For the new merchant of these descriptors.")
@click.option("--into", metavar="ID", help="A known merchant to move them to instead.")
def split(desk: Desk, merchant_id: str, descriptors: tuple[str, ...], name: str | None, into: str | None) -> int:
    """Move some descriptors to a new merchant. The rest keep the id. If a whole name leaves, later ones follow."""
    return desk.split(merchant_id, descriptors, name, into)


@ruling
@click.argument("merchant_id")
@click.argument("name")
def rename(desk: Desk, merchant_id: str, name: str) -> int:
    """Give a merchant another display name."""
    return desk.rename(merchant_id, name)


@ruling
@click.argument("merchant_id")
@click.argument("name", metavar="CATEGORY")
def category(desk: Desk, merchant_id: str, name: str) -> int:
    """Put a merchant in a category."""
    return desk.categorize(merchant_id, name)


@ruling
def correct(desk: Desk) -> int:
    """Accept all that `corrections` lists, as one ruling."""
    from gpumatch.catalog.corrections import open_corrections

    return desk.correct(open_corrections(desk.connection))


@ruling
@click.argument("number", type=click.IntRange(1))
def undo(desk: Desk, number: int) -> None:
    """Undo the ruling with this number. New spellings that have since joined a merchant stay with it."""
    desk.undo(number)
