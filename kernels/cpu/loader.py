"""The CPU target. Machine code is kept on disk and run without numba, which takes half a second to start."""

import hashlib
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from ctypes import CFUNCTYPE, c_int, c_int64, c_void_p
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import Any

import llvmlite
import numpy as np
from llvmlite import binding

from gpumatch_kernels.binding import Kernel, code_hash, source_hash
from gpumatch_kernels.cpu.machine import ENTRY, Kinds, host, target_machine

DIGEST_BYTES = 8
Entry = CFUNCTYPE(c_int, c_void_p, c_void_p, c_int64, c_int64, c_void_p)
"""numba's convention: it takes room for a result and an exception first, and returns 0 if all went well."""

_loading = Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_loading.acquire, after_in_parent=_loading.release, after_in_child=_loading.release)
_ITEMS_AT = tuple.__basicsize__
_UNUSED_ROOM = (c_void_p * 1)()


def prepare(kernel: Kernel, arguments: Sequence[Any]) -> Callable[[int, int], None]:
    """Return a function that runs a span of work items with these arguments. It releases the GIL."""
    arrays: list[Any] = []
    entry = _entry(kernel, _flatten(arguments, arrays))
    held = tuple(arrays)  # its items lie in memory as the array of pointers that the kernel takes

    def run(first: int, last: int) -> None:
        if entry(_UNUSED_ROOM, _UNUSED_ROOM, first, last, id(held) + _ITEMS_AT):
            raise RuntimeError(f"The kernel {kernel.__name__} failed")

    return run


def _flatten(arguments: Sequence[Any], arrays: list[Any]) -> Kinds:
    """Append each argument to `arrays`, a NamedTuple field by field, and return their kinds."""
    kinds: list[tuple[Any, Any]] = []
    for argument in arguments:
        if isinstance(argument, tuple):
            kinds.append((type(argument), _flatten(argument, arrays)))
            continue
        array = np.asarray(argument)
        if array.ndim > 1 or not array.flags.c_contiguous:
            raise TypeError("Kernels take flat, contiguous arrays")
        arrays.append(array)
        kinds.append((array.dtype, array.ndim))
    return tuple(kinds)


@cache
def _entry(kernel: Kernel, kinds: Kinds) -> Any:
    with _loading:
        engine = binding.create_mcjit_compiler(binding.parse_assembly(""), target_machine())
        engine.add_object_file(binding.ObjectFileRef.from_data(cached_object_code(kernel, kinds)))
        engine.finalize_object()
        entry: Any = Entry(engine.get_function_address(ENTRY))
    entry.engine = engine  # it owns the code
    return entry


def cached_object_code(kernel: Kernel, kinds: Kinds) -> bytes:
    """Return a kernel's machine code from the disk, or else compile it and save it there."""
    settings = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_"))
    compiler = source_hash("binding.py", "cpu/*.py"), _compiler_versions(), settings
    identity = code_hash(kernel), _spelled(kinds), compiler, host()
    name = f"{kernel.__name__}-{_digest(repr(identity).encode()).hex()}.o"
    for folder in cache_folders():
        with suppress(OSError):
            saved = (folder / name).read_bytes()
            if _digest(code := saved[:-DIGEST_BYTES]) == saved[-DIGEST_BYTES:]:  # damaged code would crash
                return code

    code = _compiler()(kernel, kinds)
    for folder in cache_folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(code + _digest(code))
            break
    return code


def _spelled(kinds: Kinds) -> list[Any]:
    return [(kind._fields, _spelled(parts)) if isinstance(parts, tuple) else (kind, parts) for kind, parts in kinds]


@cache
def _compiler_versions() -> tuple[Any, ...]:
    """Machine code holds offsets into NumPy's arrays, which differ between Python's builds and NumPy's versions."""
    numba: Any = find_spec("numba")
    numba_version = Path(numba.origin).with_name("_version.py").read_bytes()  # `importlib.metadata` is slow to import
    return EXTENSION_SUFFIXES[0], np.__version__, numba_version, llvmlite.__version__


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:DIGEST_BYTES]


def cache_folders() -> Iterator[Path]:
    """Yield the folder beside the source and then, in case that is read-only, the user's own."""
    yield Path(__file__).parents[1] / "__pycache__"
    from platformdirs import user_cache_path

    yield user_cache_path("gpumatch")


def has_compiled() -> bool:
    """Tell whether this process has had to compile a kernel."""
    return _compiler.cache_info().currsize > 0


@cache
def _compiler() -> Callable[[Kernel, Kinds], bytes]:
    logging.getLogger("gpumatch").warning("Compiling kernels for this machine. Later runs skip this.")
    from gpumatch_kernels.cpu.compiler import object_code

    return object_code
