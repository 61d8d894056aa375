"""The formats, by the names and the first bytes of their files."""

import importlib
import re
from enum import Enum
from pathlib import PurePosixPath
from types import ModuleType

from gpumatch.errors import InputError, needing_extra

Format = Enum("Format", "CSV LIST JSON_LINES PARQUET ARROW EXCEL")

FORMAT_BY_SUFFIX = {
    ".txt": Format.LIST,
    **dict.fromkeys([".csv", ".tsv"], Format.CSV),
    **dict.fromkeys([".jsonl", ".ndjson"], Format.JSON_LINES),
    **dict.fromkeys([".parquet", ".pq"], Format.PARQUET),
    **dict.fromkeys([".arrow", ".arrows", ".feather", ".ipc"], Format.ARROW),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], Format.EXCEL),
}
FORMAT_BY_START = {
    rb"PAR1\x15": Format.PARQUET,
    rb"ARROW1\0|\xff{4}": Format.ARROW,
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": Format.EXCEL,
    rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"': Format.JSON_LINES,
}
STATEMENT_BY_START = {
    rb"(?is)\AOFXHEADER:|\A(<\?.*)?<\??OFX[> ]": "OFX or QFX",
    rb"(?i)\A!(Type:|Account\s|Option:|Clear:)": "QIF",
    rb"(?s)(\A|[\r\n]|\{4:):20:.*[\r\n]:25P?:": "MT940",
    rb"(?s)\A<.*camt\.05[234]": "CAMT",
}
COMPRESSION_BY_SUFFIX = {".gz": "gzip", ".zst": "zstd", ".zstd": "zstd"}
COMPRESSION_BY_START = {b"\x1f\x8b\x08": "gzip", b"\x28\xb5\x2f": "zstd"}


def split_suffix(name: str) -> tuple[str, str | None]:
    """Return the suffix that gives a file's format, and its compression."""
    path = PurePosixPath(name.lower())
    compression = COMPRESSION_BY_SUFFIX.get(path.suffix)
    return (PurePosixPath(path.stem) if compression else path).suffix, compression


def format_of_name(name: str) -> Format | None:
    return FORMAT_BY_SUFFIX.get(split_suffix(name)[0])


def format_of(name: str, head: bytes) -> Format | None:
    """Return a file's format. Content counts for more than the name, since banks call their text files .xls."""
    if not head:
        raise InputError(f"{name} is empty")
    for start, statement in STATEMENT_BY_START.items():
        if re.search(start, head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \r\n")):
            raise InputError(f"{name} is a statement in {statement}, which gpumatch does not read; export it as CSV")
    if re.match(rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)", head):
        raise not_a_table(name)
    by_name = Format.CSV if split_suffix(name)[0] == ".xls" else format_of_name(name)
    return next((format_ for start, format_ in FORMAT_BY_START.items() if re.match(start, head)), by_name)


def not_a_table(name: str) -> InputError:
    return InputError(f"{name} is not a table; use CSV, TSV, Parquet, Arrow, JSON Lines, Excel or a list of names")


def excel_library(module: str) -> ModuleType:
    with needing_extra("excel", "an Excel file"):
        return importlib.import_module(module)
