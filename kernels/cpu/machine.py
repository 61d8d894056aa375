"""The processor that kernels are compiled for, and what the compiler and the loader agree on."""

from functools import cache
from typing import Any

import numpy as np
from llvmlite import binding

CACHE_LINE = 64
LANES = CACHE_LINE
BUCKETS = 1024
ENTRY = "run_kernel"
Kinds = tuple[tuple[np.dtype[Any], int], ...]
"""Each argument's type and number of dimensions."""


@cache
def host() -> tuple[str, str, str]:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return binding.get_process_triple(), binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()


def target_machine() -> Any:
    """A new one each time, since an engine takes it over."""
    triple, processor, features = host()
    return binding.Target.from_triple(triple).create_target_machine(processor, features, opt=3, jit=True)
