"""Many small CSV files as one piece, since a piece costs milliseconds however few rows it has."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from gpumatch.files.header import Row
from gpumatch.files.layout import Layout
from gpumatch.files.locations import InputFile, reading
from gpumatch.files.piece import NumberedRows, Piece
from gpumatch.files.text import TextPiece

FEWEST_FILES = 100
LARGEST_FILE = 1 << 14
MOST_BUNDLED = 1000
_MAY_BE_A_TOTAL = re.compile(r"(?i)tota+l|\bsum\b|summe|gesamt")


@dataclass(kw_only=True)
class Bundle(Piece):
    """Files that hold nothing but one header and regular rows. Any other file is a piece of its own."""

    members: list[InputFile]
    layout: Layout

    def _read(self, columns: list[str]) -> Iterator[NumberedRows]:
        rows = [row for member in self.members for row in _regular_rows(member, self.layout, is_known=True) or ()]
        cells = [[row[at] or None for row in rows] for at in range(len(self.file_schema))]
        yield pa.table(cells, schema=self.file_schema), range(len(rows))


def bundled(locations: Sequence[InputFile], pieces_of: Callable[[InputFile], list[Piece]]) -> list[list[Piece]]:
    """Return the pieces of each file, or of each run of small files that are laid out like the file before them."""
    found: list[list[Piece]] = []
    for location in locations:
        last = found[-1][0] if found and len(locations) >= FEWEST_FILES else None
        if not isinstance(last, TextPiece | Bundle) or location.partition or not _regular_rows(location, last.layout):
            found.append(pieces_of(location))
        elif isinstance(last, Bundle) and len(last.members) < MOST_BUNDLED:
            last.members.append(location)
        else:
            found.append(
                [Bundle(location=location, file_schema=last.file_schema, members=[location], layout=last.layout)]
            )
    return found


def _regular_rows(location: InputFile, layout: Layout, is_known: bool = False) -> list[Row] | None:
    """Return the rows of a small file in UTF-8, or None if anything in it needs the full reader.

    A file that `is_known` to be regular is refused if it has changed since.
    """
    with reading(location.name):
        rows = _rows_in(location.head(LARGEST_FILE + 1), layout)
        if is_known and rows is None:
            raise ValueError("it changed during the run")
    return rows


def _rows_in(content: bytes, layout: Layout) -> list[Row] | None:
    if len(content) > LARGEST_FILE or b"\0" in content or not layout.dialect.separator:
        return None
    try:
        lines = re.split(r"\r\n?|\n", content.decode("utf-8-sig").rstrip("\r\n"))
        header, *rows = layout.dialect.reader(lines, strict=True)
    except (UnicodeError, csv.Error):
        return None
    is_regular = len(rows) == len(lines) - 1 and all(len(row) == len(header) and row != header for row in rows)
    return (
        [*rows] if header == layout.columns and is_regular and not any(map(_MAY_BE_A_TOTAL.search, lines[1:])) else None
    )
