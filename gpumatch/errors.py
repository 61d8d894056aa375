"""Errors whose message is all that a user needs."""


class GpumatchError(Exception):
    """The command line prints these as one line, with no traceback."""


class InputError(GpumatchError, ValueError):
    """A file, column, rule or option that cannot be used."""


class OutputError(GpumatchError, OSError):
    """A result that could not be written."""


class DeviceError(GpumatchError, RuntimeError):
    """A GPU or cluster that is missing, or that disagrees with the CPU."""
