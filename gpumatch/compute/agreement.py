"""Refusing a GPU's result that differs from the CPU's."""

from collections.abc import Callable, Hashable

from gpumatch.errors import DeviceError

WAY_OUT = "Pass --device cpu, and please report this with the output of `gpumatch doctor`"

_agreed: set[Hashable] = set()


def agree_once(what: str, compare: Callable[[], bool]) -> None:
    """Compare a result that depends on a user's rules or files, the first time that this process makes it."""
    if what not in _agreed:
        require_agreement(compare(), what)
        _agreed.add(what)


def require_agreement(agrees: bool, what: str) -> None:
    if not agrees:
        raise DeviceError(f"The GPU and the CPU disagree on {what}. {WAY_OUT}")
