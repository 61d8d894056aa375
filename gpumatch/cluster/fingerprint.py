"""A digest of everything that a stage's result depends on."""

import hashlib
import pickle
import secrets
from collections.abc import Iterator, Mapping, Set
from dataclasses import fields, is_dataclass
from functools import cache, partial
from pathlib import Path
from types import FunctionType, MethodType
from typing import Any

import pyarrow as pa

from gpumatch.compute.device import Device
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.files.locations import InputFile
from gpumatch_kernels.binding import source_hash

PACKAGE = Path(__file__).parents[1]


@cache
def code_hash() -> str:
    """Return a digest of the source, the kernels, and the shipped rules, word lists and models."""
    files = sorted({*PACKAGE.rglob("*.py"), *PACKAGE.glob("**/data/*.*")})
    return fingerprint([source_hash(), *(file.read_bytes() for file in files)])


def fingerprint(value: Any, runner: Runner | None = None) -> str:
    """Return a digest that is equal only for equal values. One that cannot be looked into gets a new one each time."""
    digest = hashlib.sha256()
    try:
        for part in _describe(value, runner or Runner()):
            digest.update(b"%d:" % len(part))
            digest.update(part)
    except (pickle.PicklingError, AttributeError, RecursionError, TypeError):
        return secrets.token_hex(16)
    return digest.hexdigest()[:32]


def _describe(value: Any, runner: Runner) -> Iterator[bytes]:
    if isinstance(value, Runner | Device):  # results are the same on all
        return
    yield type(value).__name__.encode()
    contents = _contents(value, runner)
    if contents is None:
        yield pickle.dumps(value)
        return
    yield b"%d" % len(contents)
    for item in contents:
        yield from _describe(item, runner)


def _contents(value: Any, runner: Runner) -> list[Any] | None:
    """Return what a value comes down to, or None for one that is taken as it is."""
    match value:
        case type() | None | str() | bytes() | int() | float():
            return None
        case _ if hasattr(value, "fingerprint"):
            return [value.fingerprint()]
        case Parts():
            return runner.fetch(runner.map(fingerprint, value))
        case InputFile():
            return [value.path, value.partition, value.version()]
        case Path():
            return [str(value), value.is_file() and InputFile(value.name, str(value)).version()]
        case pa.Schema():
            return [value.to_string(show_schema_metadata=False)]
        case FunctionType():
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            return [value.__module__, value.__qualname__, value.__defaults__, *cells]
        case MethodType():
            return [value.__func__, value.__self__]
        case partial():
            return [value.func, value.args, value.keywords]
        case Mapping():
            return list(value.items())
        case Set():
            return sorted(map(fingerprint, value))
        case list() | tuple():
            return list(value)
    return [getattr(value, field.name) for field in fields(value)] if is_dataclass(value) else None
