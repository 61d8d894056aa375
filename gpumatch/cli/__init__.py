"""The command line. Each command imports what it needs when it runs, so that `--help` is instant."""

import logging
import pkgutil
import signal
import sys

import click

from gpumatch.cli import commands
from gpumatch.errors import GpumatchError

COMMANDS = [
    pkgutil.resolve_name(f"{commands.__name__}.{name}:{name}") for _, name, _ in pkgutil.iter_modules(commands.__path__)
]


@click.group(commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="gpumatch")
def gpumatch() -> None:
    """Turn card descriptors and business names into merchants and places."""


def main() -> None:
    """Run a command and exit. An error that the user can put right is printed as one line."""
    logger = logging.getLogger("gpumatch")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    logger.propagate = False
    # Unwinding on a scheduler's signal removes a half-written output.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        sys.exit(gpumatch.main(prog_name="gpumatch", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except GpumatchError as error:
        _fail(str(error), 1)
    except MemoryError:
        _fail("out of memory", 1)
    except click.Abort:
        _fail("interrupted", 128 + signal.SIGINT)


def _fail(message: str, status: int) -> None:
    click.echo(f"gpumatch: error: {' '.join(message.splitlines())}", err=True)
    sys.exit(status)
