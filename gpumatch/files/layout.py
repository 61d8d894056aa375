"""What the first lines of a text file say about the rest: separator, header and columns."""

import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from statistics import mode

from gpumatch.errors import InputError
from gpumatch.files.columns import is_name_header
from gpumatch.files.formats import Format, format_of_name
from gpumatch.files.header import (
    TITLE_ROWS,
    Row,
    column_names,
    find_header,
    has_name_header,
    is_blank,
    no_such_header,
    note_title,
)
from gpumatch.files.locations import Location
from gpumatch.files.options import ReadOptions
from gpumatch.files.records import Dialect, broken, read_lines, read_records

logger = logging.getLogger(__name__)

HEAD_ROWS = 4 * TITLE_ROWS
SNIFFED_CHARACTERS = 8192
MAX_COLUMNS = 5000
SEPARATORS = ",;\t|"


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    skip_lines: int
    """The lines before the first row of data."""
    columns: list[str]
    max_cells: int
    """More than the columns where an exporter ends every row with a separator."""


def sniff(location: Location, encoding: str, options: ReadOptions) -> tuple[Layout, list[Row]]:
    """The layout, and the first rows of data."""
    above = max((options.header_row or 0) - 1, 0)
    lines = list(islice(read_lines(location, encoding), above, above + HEAD_ROWS))
    if is_blank(lines):
        raise no_such_header(location.name, above + 1) if above else InputError(f"{location.name} is empty")
    separator = options.separator
    if declared := re.fullmatch(r'"?sep=([ -~\t])"?\s*', lines[0]):  # Excel's way to name the separator
        separator, above = declared[1], above + 1
    is_certain = separator is not None
    if separator is None:
        separator = _separator_of_header(lines, options) or _detect_separator(lines)
    if separator:
        dialect = Dialect(separator, spaced=_is_spaced(lines, separator))
        try:
            records = list(islice(read_records(location, encoding, dialect, above), HEAD_ROWS))
        except InputError:
            if is_certain or _is_table([line.split(separator) for line in lines], location, dialect, options):
                raise
        else:
            if is_certain or _is_table([cells for _, cells in records], location, dialect, options):
                return _table(location, dialect, records, options)
    return _single_column(location, lines, above, options), []


def _separator_of_header(lines: Sequence[str], options: ReadOptions) -> str | None:
    """A line that shows a known header between one kind of separator leaves nothing to sniff."""
    for line in lines[:TITLE_ROWS]:
        present = [separator for separator in SEPARATORS if separator in line]
        if len(present) == 1 and present[0] + " " not in line:
            cells = line.split(present[0])
            if has_name_header(cells, options.column):
                return present[0]
    return None


def _detect_separator(lines: Sequence[str]) -> str:
    sample = "\n".join(line.rstrip("\r\n")[:SNIFFED_CHARACTERS] for line in lines if line.strip())
    present = [separator for separator in SEPARATORS if separator in sample]
    if len(present) > 1:
        import clevercsv

        whole_lines = sample[: sample.find("\n", SNIFFED_CHARACTERS) + 1 or None]
        with suppress(clevercsv.Error):
            if dialect := clevercsv.Detector().detect(whole_lines, delimiters=present):
                return str(dialect.delimiter or present[0])
    return present[0] if present else ""


def _is_spaced(lines: Sequence[str], separator: str) -> bool:
    unquoted = re.sub(r'"[^"]*"', "", "".join(lines))
    followers = set(re.findall(re.escape(separator) + r"(?=([^\r\n]))", unquoted))
    return followers == {" "}


def _is_table(rows: Sequence[Row], location: Location, dialect: Dialect, options: ReadOptions) -> bool:
    """Whether the separator divides columns, or is only part of some names."""
    rows = [row for row in rows if not is_blank(row)]
    if not rows:
        return False
    if has_name_header(rows[0], options.column):
        return len(rows[0]) > 1 and _is_header_line(rows[0], dialect)
    width = mode(len(row) for row in reversed(rows))
    if width == 1 and any(len(row) == 1 and has_name_header(row, options.column) for row in rows[:TITLE_ROWS]):
        return False
    if width > 1 and any(len(row) >= width and has_name_header(row, options.column) for row in rows[1:TITLE_ROWS]):
        return True
    if format_of_name(location.name) in {Format.CSV, Format.TSV}:
        return width > 1 or len(rows[0]) > 1
    return width > 1 and not dialect.spaced and all(len(row) == width for row in rows)


def _is_header_line(row: Row, dialect: Dialect) -> bool:
    """A line such as `Acme, Company` is a name, although its second half could head a column."""
    return not dialect.spaced or len(row) > 2 or is_name_header(row[0])


def _table(
    location: Location, dialect: Dialect, records: Sequence[tuple[range, list[str]]], options: ReadOptions
) -> tuple[Layout, list[Row]]:
    rows: list[Row] = [cells for _, cells in records]
    if all(map(is_blank, rows)):
        raise InputError(f"{location.name} is empty")
    for lines, cells in records:
        if len(cells) > MAX_COLUMNS:
            raise broken(location, lines[0], f"has more than the limit of {MAX_COLUMNS:,} columns")
    if options.header_row is None:
        start, has_header = find_header(rows, options.column)
        note_title(location.name, rows[:start], records[start][0][0])
    else:
        start, has_header = 0, options.header_row > 0
        if has_header and is_blank(rows[0]):
            raise no_such_header(location.name, options.header_row)
    data = [row for row in rows[start + has_header :] if not is_blank(row)]
    usual_cells = mode(map(len, data)) if data else 0
    columns = column_names(rows[start] if has_header else [""] * usual_cells, has_header)
    skip_lines = records[start][0][-1] if has_header else records[start][0][0] - 1
    return Layout(dialect, skip_lines, columns, max(usual_cells, len(columns))), data


def _single_column(location: Location, lines: Sequence[str], above: int, options: ReadOptions) -> Layout:
    cells = [line.strip().strip('"') for line in lines]
    top = [index for index, cell in enumerate(cells) if cell][:TITLE_ROWS] or [0]
    is_csv = format_of_name(location.name) in {Format.CSV, Format.TSV}
    header: int | None
    if options.header_row is not None:
        header = 0 if options.header_row else None
    else:
        # Only a blank line sets a title apart from a name.
        starts = [index for index in top if index == top[0] or not cells[index - 1]][:2]
        header = next((index for index in starts if has_name_header([cells[index]], options.column)), None)
        if header is not None:
            note_title(location.name, [cells[:header]], above + header + 1)
        elif is_csv:
            header = top[0]
            logger.warning("%s: took %r as the header; --header-row 0 makes it a name", location.name, cells[header])
    if header is None:
        return Layout(Dialect("", quoted=is_csv), above, [options.column or "name"], 1)
    quoted = is_csv or format_of_name(location.name) is None
    return Layout(Dialect("", quoted=quoted), above + header + 1, [cells[header]], 1)
