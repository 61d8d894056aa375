"""Business records from many sources, resolved into one merged record for each place."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpumatch.places.api import resolve
    from gpumatch.places.matching import score_pairs

__all__ = ["resolve", "score_pairs"]

_MODULE_OF = {"resolve": "api", "score_pairs": "matching"}


def __getattr__(name: str) -> Any:
    """Import a name on its first use, which keeps `import gpumatch` instant."""
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
