"""Finding the header among the first rows of a text file or a sheet."""

import logging
import re
from collections.abc import Sequence

from gpumatch.errors import InputError
from gpumatch.files.columns import distinct_headers, is_name_header

logger = logging.getLogger(__name__)

TITLE_ROWS = 50  # the most rows above a header that is found without --header-row

Row = Sequence[str]

_NUMBER_OR_DATE = re.compile(r"[\W_]*\d[\d\W]*(T[\d\W]+Z?)?")


def is_blank(row: Row) -> bool:
    return not any(cell.strip() for cell in row)


def is_number_or_date(cell: str) -> bool:
    return len(cell) < 64 and _NUMBER_OR_DATE.fullmatch(cell) is not None


def has_name_header(row: Row, requested: str | None) -> bool:
    return any(is_name_header(cell, requested) for cell in row if len(cell) < 256)


def find_header(rows: Sequence[Row], requested: str | None) -> tuple[int, bool]:
    """Where the table starts among rows that are not all blank, and whether it starts with a header."""
    filled = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    words = [sum(not is_number_or_date(cell) for cell in cells) for cells in filled]
    top = [index for index, cells in enumerate(filled) if cells][:TITLE_ROWS]
    widths = sorted(len(cells) for cells in filled if cells)
    usual_width = widths[len(widths) // 2]

    def is_wide(index: int) -> bool:
        return 2 * len(filled[index]) > usual_width

    def is_title(index: int, header: int) -> bool:
        cells = filled[index]
        return len(cells) < len(filled[header]) or cells[0].endswith(":") or words[index] < words[header]

    # A header has a word in every column, which titles, details and most rows of data do not.
    named = [index for index in top if has_name_header(filled[index], requested)]
    wordiest = max(named or top, key=words.__getitem__)
    above = [index for index in top if index < wordiest]
    if named and 2 * len(filled[wordiest]) >= usual_width and all(is_title(index, wordiest) for index in above):
        return wordiest, True
    all_words = words[wordiest] == len(filled[wordiest])
    if all_words and all(len(filled[index]) < min(usual_width, words[wordiest]) for index in above):
        return wordiest, True
    start = next((index for index in top if is_wide(index)), top[0])
    # Years can head columns, but decimals and dates do not.
    holds_data = any(is_number_or_date(cell) and not re.fullmatch(r"\d{1,4}", cell) for cell in filled[start])
    return (top[0], False) if holds_data else (start, True)


def column_names(row: Row, is_header: bool) -> list[str]:
    return distinct_headers(row) if is_header else [f"column_{number}" for number in range(1, len(row) + 1)]


def note_title(source: str, title: Sequence[Row], header_row: int) -> None:
    if not all(map(is_blank, title)):
        logger.warning("%s: took row %d as the header and left out the rows above it", source, header_row)


def no_such_header(source: str, header_row: int) -> InputError:
    return InputError(f"{source} has no header in row {header_row}; check --header-row")
