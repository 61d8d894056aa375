"""The processor that kernels are compiled for, and what the compiler and the loader agree on."""

from functools import cache
from typing import Any

from llvmlite import binding

CACHE_LINE = 64
LANES = CACHE_LINE
BUCKETS = 1024
ENTRY = "run_kernel"
Kinds = tuple[tuple[Any, Any], ...]
"""For each argument, its dtype and number of dimensions or, for a NamedTuple, its class and its fields' Kinds."""


@cache
def host() -> tuple[str, str, str]:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return binding.get_process_triple(), binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()


def target_machine() -> Any:
    """Return a new description of the processor each time, since an engine takes it over."""
    triple, processor, features = host()
    return binding.Target.from_triple(triple).create_target_machine(processor, features, opt=3, jit=True)
