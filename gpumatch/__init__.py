"""Turn card descriptors and business names into merchants and places, on GPUs or CPUs."""

from gpumatch import insights, places
from gpumatch.api.enricher import Enricher
from gpumatch.api.index import Index
from gpumatch.api.merchants import standardize
from gpumatch.api.names import cosine_top_k, dedupe, join, match
from gpumatch.errors import DeviceError, GpumatchError, InputError, OutputError

__all__ = [
    "DeviceError",
    "Enricher",
    "GpumatchError",
    "Index",
    "InputError",
    "OutputError",
    "cosine_top_k",
    "dedupe",
    "insights",
    "join",
    "match",
    "places",
    "standardize",
]
