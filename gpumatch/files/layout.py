"""What the first lines of a text file say about the rest: separator, header and columns."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import mode

from gpumatch.files.formats import Format
from gpumatch.files.header import (
    HEAD_ROWS,
    TITLE_ROWS,
    Row,
    column_names,
    find_header,
    has_name_header,
    is_blank,
    table_start,
)
from gpumatch.files.lines import Dialect, detect_encoding, open_lines
from gpumatch.files.locations import InputFile
from gpumatch.files.options import ReadOptions

HEAD_CHARACTERS = 1 << 18
SNIFFED_CHARACTERS = 1 << 13
MAX_COLUMNS = 5000
SEPARATORS = ",;\t|"


@dataclass(frozen=True)
class Layout:
    encoding: str
    dialect: Dialect
    skip_lines: int
    """The lines before the first row of data."""
    columns: list[str]
    max_cells: int
    """More than the columns where an exporter ends every row with a separator."""


def sniff(location: InputFile, format_: Format | None, options: ReadOptions) -> tuple[Layout, list[Row]]:
    """Return the layout, and the first rows of data."""
    encoding = options.encoding or detect_encoding(location)
    with open_lines(location, encoding, options.rows_above) as text:
        first, head, separator = text.number, text.read(HEAD_CHARACTERS), options.separator
        if declared := re.match(r'"?sep=([ -~\t])"?(\r\n?|\n)', head):  # Excel's way to name the separator
            first, head, separator = first + 1, head[declared.end() :], declared[1]
        dialect = _dialect(list(islice(io.StringIO(head, newline=""), HEAD_ROWS)), separator, format_, options.column)
        records = list(islice(text.records(first, head, dialect), HEAD_ROWS))
    for lines, cells in records:
        if len(cells) > MAX_COLUMNS:
            raise text.broken(lines[0], f"has more than the limit of {MAX_COLUMNS:,} columns")
    rows: list[Row] = [cells for _, cells in records]
    start, has_header = table_start(rows, location.name, options, is_list=format_ is not Format.CSV)
    data = [row for row in rows[start + has_header :] if not is_blank(row)]
    usual_cells = mode(map(len, data)) if data else 0
    columns = column_names(rows[start] if has_header else [""] * usual_cells, has_header, options.column)
    skip_lines = records[start][0][-1] if has_header else records[start][0][0] - 1
    return Layout(encoding, dialect, skip_lines, columns, max(usual_cells, len(columns))), data


def _dialect(lines: list[str], given: str | None, format_: Format | None, column: str | None) -> Dialect:
    if separator := _separator(lines, column) if given is None else given:
        unquoted = re.sub(r'"[^"]*"', "", "".join(lines))
        dialect = Dialect(separator, spaced=set(re.findall(re.escape(separator) + r"(?=([^\r\n]))", unquoted)) == {" "})
        if given or _is_table(list(dialect.reader(lines)), dialect, format_, column):
            return dialect
    is_piped_csv = format_ is None and has_name_header(lines[:1], column)
    return Dialect("", quoted=format_ is Format.CSV or is_piped_csv)


def _separator(lines: list[str], column: str | None) -> str:
    """Return the separator. One that sets a usual header apart comes first, and CleverCSV chooses among several."""
    sample = "".join(lines)[:SNIFFED_CHARACTERS].replace("\0", "")  # which CleverCSV refuses
    present = [mark for mark in SEPARATORS if mark in sample]
    heading = [
        mark
        for mark in present
        for line in lines[:TITLE_ROWS]
        if mark in line and mark + " " not in line and has_name_header(line.split(mark, MAX_COLUMNS), column)
    ]
    candidates = list(dict.fromkeys(heading or present))
    if len(candidates) > 1:
        import clevercsv

        found = clevercsv.Detector().detect(sample, delimiters=candidates)
        if found and found.delimiter:
            return str(found.delimiter)
    return candidates[0] if candidates else ""


def _is_table(rows: Sequence[Row], dialect: Dialect, format_: Format | None, column: str | None) -> bool:
    """Tell whether the separator divides columns, or is only part of names such as `Acme, Company`."""
    if all(map(is_blank, rows)) or (len(rows[0]) == 1 and has_name_header(rows[0], column)):
        return False
    header, *data = (row for row in rows[find_header(rows, column)[0] :] if not is_blank(row))
    if len(header) == 1 or format_ is Format.CSV:
        return len(header) > 1
    if has_name_header(header, column):
        return not dialect.spaced or len(header) > 2 or has_name_header(header[:1], column)
    return not dialect.spaced and all(len(row) == len(header) for row in data)
