"""Turn a kernel, and the helpers that it calls, into one target's functions."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from enum import EnumMeta
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

Kernel = Callable[..., None]
PACKAGE = Path(__file__).parent


@cache
def source_hash(*patterns: str) -> str:
    """Return a digest of the package's files that fit some patterns, or else of all of its source."""
    sources = sorted(path for pattern in patterns or ["**/*.py"] for path in PACKAGE.glob(pattern))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:12]


@cache
def code_hash(function: Kernel) -> str:
    """Return a digest of a function's code, and of every helper and constant that it uses."""
    described = _describe_code(function.__code__, function.__globals__)
    return hashlib.sha256(repr([function.__defaults__, *described]).encode()).hexdigest()[:12]


def _describe_code(code: CodeType, namespace: Mapping[str, Any]) -> Iterator[Any]:
    yield code.co_code, code.co_names
    for constant in code.co_consts:
        yield list(_describe_code(constant, namespace)) if isinstance(constant, CodeType) else constant
    yield [_describe_global(namespace[name]) for name in code.co_names if name in namespace]


def _describe_global(value: Any) -> Any:
    match value:
        case FunctionType():
            return code_hash(value)
        case ModuleType():
            return value.__name__
        case EnumMeta():
            return dict(value.__members__)
        case type():
            return value.__name__, getattr(value, "_fields", None)
        case np.ndarray():
            return value.dtype.str, value.tobytes()
    return value


def bind(function: Any, primitives: Mapping[str, Any], compile_helper: Callable[[Any], Any]) -> Any:
    """Return a copy of `function` that sees the target's primitives and compiled helpers, not the plain ones."""
    namespace = dict(function.__globals__)
    for name in function.__code__.co_names:
        if name in primitives:
            namespace[name] = primitives[name]
        elif isinstance(namespace.get(name), FunctionType):
            namespace[name] = compile_helper(namespace[name])
    return FunctionType(function.__code__, namespace, argdefs=function.__defaults__)
