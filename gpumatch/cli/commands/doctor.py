"""`gpumatch doctor`."""

import click


@click.command()
def doctor() -> None:
    """Say what hardware and libraries there are, and check a GPU against the CPU."""
