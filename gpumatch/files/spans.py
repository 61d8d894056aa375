"""Cutting a large text file between its rows, so that several threads or workers can read it."""

import csv
import io
from dataclasses import dataclass

import pyarrow as pa

from gpumatch.files.layout import Layout
from gpumatch.files.lines import MAX_LINE_CHARACTERS
from gpumatch.files.locations import InputFile

SPAN_BYTES = 1 << 26


@dataclass(frozen=True)
class ByteSpan:
    """Whole rows of a file."""

    start: int
    stop: int
    first_line: int


def spans_of(location: InputFile, layout: Layout) -> list[ByteSpan]:
    """Return the spans of a file, or none if it is small, compressed or in an encoding such as UTF-16."""
    with location.stream() as file:
        is_plain = not isinstance(file, pa.CompressedInputStream) and b'\n"'.decode(layout.encoding, "replace") == '\n"'
        if not is_plain or (size := file.size()) < 2 * SPAN_BYTES:
            return []
        starts, lines_before = [(0, 1)], 0
        for end in range(SPAN_BYTES, size - SPAN_BYTES, SPAN_BYTES):
            lines_before += file.read_at(SPAN_BYTES, end - SPAN_BYTES).count(b"\n")
            rest_of_line, line_end, following = file.read_at(min(MAX_LINE_CHARACTERS, size - end), end).partition(b"\n")
            start, line = end + len(rest_of_line) + 1, lines_before + 2
            is_new = starts[-1][0] < start < size and line > layout.skip_lines + 1
            if line_end and is_new and _starts_a_row(following, layout):
                starts.append((start, line))
    stops = [start for start, _ in starts[1:]] + [size]
    return [ByteSpan(start, stop, line) for (start, line), stop in zip(starts, stops, strict=True)]


def _starts_a_row(following: bytes, layout: Layout) -> bool:
    """Tell whether a line is surely not the middle of a quoted cell: read as one, it breaks the rules of quoting."""
    if not layout.dialect.quoted:
        return True
    in_quotes = io.StringIO('"' + following.decode(layout.encoding, "replace"), newline="")
    try:
        next(layout.dialect.reader(in_quotes, strict=True))
    except csv.Error:
        return True
    return False
