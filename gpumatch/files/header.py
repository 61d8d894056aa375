"""Finding the header among the first rows of a text file or a sheet."""

import logging
import re
from collections.abc import Sequence
from itertools import pairwise

from gpumatch.errors import InputError
from gpumatch.files.columns import is_name_header
from gpumatch.files.options import ReadOptions

logger = logging.getLogger(__name__)

TITLE_ROWS = 50
"""The most rows above a header that is found without --header-row."""
HEAD_ROWS = 200

Row = Sequence[str]

_NUMBER_OR_DATE = re.compile(r"[\W_]*\d[\d\W]*(T[\d\W]+Z?)?")
_DATE = re.compile(r"(\d{1,4}[-/. ]\w{1,9}[-/. ]\d{1,4}|(19|20)\d{6})([ T]|$)")
_AMOUNT = re.compile(r"\D{0,4}\d[\d.,' \u00a0]{0,20}\D{0,5}")


def is_blank(row: Row) -> bool:
    return not any(cell.strip() for cell in row)


def has_name_header(row: Row, requested: str | None) -> bool:
    return any(is_name_header(cell, requested) for cell in row if len(cell) < 256)


def table_start(rows: Sequence[Row], source: str, options: ReadOptions, is_list: bool = False) -> tuple[int, bool]:
    """Return where the table starts, and whether with a header. `rows` begin after `options.rows_above`.

    A list has a header only if it is a usual one.
    """
    if options.header_row and is_blank(rows[0] if rows else ()):
        raise InputError(f"{source} has no header in row {options.header_row}; check --header-row")
    if all(map(is_blank, rows)):
        raise InputError(f"{source} is empty")
    if options.header_row is not None:
        return 0, options.header_row > 0
    start, has_header = find_header(rows, options.column)
    if len(rows[start]) == 1 and not has_name_header(rows[start], options.column):
        if is_list:
            return 0, False
        if has_header:
            logger.warning("%s: took %r as the header; --header-row 0 makes it a name", source, rows[start][0])
    if not all(map(is_blank, rows[:start])):
        role = "header" if has_header else "first row"
        logger.warning("%s: took row %d as the %s and left out the rows above it", source, start + 1, role)
    return start, has_header


def find_header(rows: Sequence[Row], requested: str | None) -> tuple[int, bool]:
    """Return where the table starts among rows that are not all blank, and whether with a header.

    A header has a word in every column, which titles and most data do not.
    """
    filled = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    words = [sum(not _is_number_or_date(cell) for cell in cells) for cells in filled]
    top = [index for index, cells in enumerate(filled) if cells][:TITLE_ROWS]
    if (above_transactions := _header_of_transactions(filled, top, words)) is not None:
        return above_transactions, True
    widths = sorted(len(cells) for cells in filled if cells)
    usual_width = widths[len(widths) // 2]
    named = [
        index for index in top if 2 * len(filled[index]) >= usual_width and has_name_header(filled[index], requested)
    ]
    best = max(named or top, key=words.__getitem__)
    above = [index for index in top if index < best]

    def is_title(index: int) -> bool:
        cells = filled[index]
        return len(cells) < len(filled[best]) or cells[0].endswith(":") or words[index] < words[best]

    is_set_apart = usual_width == len(above) == 1 and not filled[best - 1]  # all that marks a single column's title
    if named and (is_set_apart or all(map(is_title, above))):
        return best, True
    if words[best] == len(filled[best]) and all(len(filled[index]) < min(usual_width, words[best]) for index in above):
        return best, True
    start = next((index for index in top if 2 * len(filled[index]) > usual_width), top[0])
    # Years can head columns, but decimals and dates do not.
    holds_data = any(_is_number_or_date(cell) and not re.fullmatch(r"\d{1,4}", cell) for cell in filled[start])
    if not holds_data:
        return start, True
    # Above transactions, rows of another width that start with no date are the account's summary.
    first = next((index for index in top if _DATE.match(rows[index][0])), top[0])
    is_summary = all((len(rows[index]) == len(rows[first])) == (index >= first) for index in top)
    return first if is_summary and _is_transaction(filled[first]) else top[0], False


def _header_of_transactions(filled: list[list[str]], top: list[int], words: list[int]) -> int | None:
    """Return the widest row of words that stands over a transaction, whatever a bank has written above it."""
    top = [index for index in top if any(map(str.isalnum, "".join(filled[index])))]  # not the lines around a header
    dated = [index for index in top if _is_transaction(filled[index])]
    headers = [
        index
        for index, below in pairwise(top)
        if below in dated
        and words[index] == len(filled[index]) >= len(filled[below]) - 1
        and sum(earlier < index and len(filled[earlier]) >= len(filled[below]) for earlier in dated) < 2
        and words[index] >= max(3, *words[: index + 1])
    ]
    return max(headers, key=words.__getitem__, default=None)


def _is_transaction(cells: list[str]) -> bool:
    dates = sum(map(bool, map(_DATE.match, cells)))
    return len(cells) >= 3 and 0 < dates < sum(bool(_DATE.match(cell) or _AMOUNT.fullmatch(cell)) for cell in cells)


def column_names(row: Row, is_header: bool, requested: str | None) -> list[str]:
    """Return a name for each column. A repeated header gets a number, as in Amount, Amount_2."""
    if not is_header:
        return [requested or "name"] if len(row) == 1 else [f"column_{number + 1}" for number in range(len(row))]
    taken = set(row)
    names: dict[str, None] = {}
    for position, name in enumerate(row, start=1):
        if name in names:
            stem, number = (name, 2) if name else ("column", position)
            while (name := f"{stem}_{number}") in taken:
                number += 1
            taken.add(name)
        names[name] = None
    return list(names)


def _is_number_or_date(cell: str) -> bool:
    return len(cell) < 64 and _NUMBER_OR_DATE.fullmatch(cell) is not None
