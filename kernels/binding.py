"""Turn a kernel, and the helpers that it calls, into one target's functions."""

import hashlib
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

Kernel = Callable[..., None]


@cache
def source_hash() -> str:
    """Identifies the source of all the kernels."""
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:12]


def bind(function: Any, primitives: Mapping[str, Any], compile_helper: Callable[[Any], Any]) -> Any:
    """A copy of `function` that sees the target's primitives and compiled helpers in place of the plain ones."""
    namespace = dict(function.__globals__)
    for name in function.__code__.co_names:
        if name in primitives:
            namespace[name] = primitives[name]
        elif isinstance(namespace.get(name), FunctionType):
            namespace[name] = compile_helper(namespace[name])
    bound = FunctionType(function.__code__, namespace)
    # numba names cache files after this, and would not notice a change to a helper in another file.
    bound.__qualname__ = f"{function.__name__}_{source_hash()}"
    return bound
