"""The formats, by the names and the first bytes of their files."""

import importlib
from collections.abc import Mapping
from enum import Enum
from pathlib import PurePosixPath
from types import ModuleType
from typing import TypeVar

from gpumatch.errors import InputError

T = TypeVar("T")


class Format(Enum):
    CSV = "CSV"
    TSV = "TSV"
    LIST = "a list of names"
    JSON_LINES = "JSON Lines"
    PARQUET = "Parquet"
    ARROW = "Arrow"
    EXCEL = "Excel"


FORMAT_BY_SUFFIX = {
    ".csv": Format.CSV,
    ".tsv": Format.TSV,
    ".txt": Format.LIST,
    **dict.fromkeys([".jsonl", ".ndjson"], Format.JSON_LINES),
    **dict.fromkeys([".parquet", ".pq"], Format.PARQUET),
    **dict.fromkeys([".arrow", ".arrows", ".feather", ".ipc"], Format.ARROW),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], Format.EXCEL),
}
FORMAT_BY_MAGIC = {
    b"PAR1\x15": Format.PARQUET,
    b"ARROW1\0": Format.ARROW,
    b"\xff\xff\xff\xff": Format.ARROW,
    b"PK\x03\x04": Format.EXCEL,
    b"\xd0\xcf\x11\xe0": Format.EXCEL,
}
COMPRESSION_BY_SUFFIX = {".gz": "gzip", ".zst": "zstd", ".zstd": "zstd"}
COMPRESSION_BY_MAGIC = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}


def split_suffix(name: str) -> tuple[str, str | None]:
    """The suffix that gives a file's format, and its compression."""
    path = PurePosixPath(name.lower())
    compression = COMPRESSION_BY_SUFFIX.get(path.suffix)
    return (PurePosixPath(path.stem) if compression else path).suffix, compression


def format_of_name(name: str) -> Format | None:
    return FORMAT_BY_SUFFIX.get(split_suffix(name)[0])


def by_magic(kinds: Mapping[bytes, T], head: bytes) -> T | None:
    return next((kind for magic, kind in kinds.items() if head.startswith(magic)), None)


def excel_library(module: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise InputError("Excel files need the excel extra: pip install 'gpumatch[excel]'") from None
