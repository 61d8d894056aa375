"""Turn card descriptors and business names into merchants and places, on GPUs or CPUs."""

from gpumatch import insights, places
from gpumatch.api.enricher import Enricher
from gpumatch.api.merchants import standardize
from gpumatch.api.names import cosine_top_k, match
from gpumatch.errors import DeviceError, GpumatchError, InputError, OutputError

__all__ = [
    "DeviceError",
    "Enricher",
    "GpumatchError",
    "InputError",
    "OutputError",
    "cosine_top_k",
    "insights",
    "match",
    "places",
    "standardize",
]
