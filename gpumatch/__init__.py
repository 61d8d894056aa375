"""Turn card descriptors and business names into merchants and places, on GPUs or CPUs."""

from gpumatch.api import cosine_top_k, match, standardize
from gpumatch.errors import DeviceError, GpumatchError, InputError, OutputError

__all__ = ["DeviceError", "GpumatchError", "InputError", "OutputError", "cosine_top_k", "match", "standardize"]
