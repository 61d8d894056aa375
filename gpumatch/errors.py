"""Errors whose message is all that a user needs."""

from collections.abc import Iterator
from contextlib import contextmanager


class GpumatchError(Exception):
    """The command line prints these as one line, with no traceback."""


class InputError(GpumatchError, ValueError):
    """A file, column, rule or option that cannot be used."""


class OutputError(GpumatchError, OSError):
    """A result that could not be written."""


class DeviceError(GpumatchError, RuntimeError):
    """A GPU or cluster that is missing, or that disagrees with the CPU."""


def missing_extra(extra: str, purpose: str) -> InputError:
    return InputError(f"{purpose} needs the {extra} extra: pip install 'gpumatch[{extra}]'")


@contextmanager
def needing_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import of an optional dependency into an error that says which extra to install."""
    try:
        yield
    except ImportError as error:
        raise missing_extra(extra, purpose) from error
