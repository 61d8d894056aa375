"""Reading workbooks."""

import datetime
import io
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import pyarrow as pa

from gpumatch.errors import InputError
from gpumatch.files import header
from gpumatch.files.columns import find_column
from gpumatch.files.formats import excel_library
from gpumatch.files.locations import InputFile
from gpumatch.files.options import ReadOptions
from gpumatch.files.piece import NumberedRows, Piece
from gpumatch.files.totals import Totals

logger = logging.getLogger(__name__)

Cells = list[list[object]]


@dataclass(kw_only=True)
class SheetPiece(Piece):
    """A sheet has no head to read on its own, and at most a million rows, so it is read once and kept."""

    table: pa.Table
    first_row: int

    def _read(self, columns: list[str]) -> Iterator[NumberedRows]:
        yield self.table, range(self.first_row, self.first_row + len(self.table))


def sheet_piece(location: InputFile, options: ReadOptions) -> Piece:
    """Read the sheet that holds a workbook's table, and return it as one piece."""
    sheet = _choose_sheet(location, options)[options.rows_above :]
    filled = [cells for cells in zip(*sheet, strict=True) if any(cell != "" for cell in cells)]
    head = _as_text(zip(*(cells[: header.HEAD_ROWS] for cells in filled), strict=True))
    start, has_header = header.table_start(head, location.name, options)
    columns = [cells[start:] for cells in filled if any(cell != "" for cell in cells[start:])]
    names = header.column_names([_text(cells[0]) for cells in columns], has_header, options.column)
    table = pa.Table.from_arrays([_array(cells[has_header:]) for cells in columns], names=names)
    return SheetPiece(
        location=location,
        file_schema=table.schema,
        row_count=len(table),
        totals=Totals.learn(table.slice(0, header.HEAD_ROWS)) if len(columns) > 1 else None,
        table=table,
        first_row=options.rows_above + start + has_header + 1,
    )


def _choose_sheet(location: InputFile, options: ReadOptions) -> Cells:
    calamine = excel_library("python_calamine")
    with location.stream() as stream:
        try:
            workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(stream.read()))
        except calamine.CalamineError as error:
            problem = "is not a workbook that can be read; unpack it if it is a ZIP archive, or remove its password"
            raise InputError(f"{location.name} {problem}") from error
    listed = ", ".join(map(repr, workbook.sheet_names))
    if options.sheet is None:
        names = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == calamine.SheetVisibleEnum.Visible]
    elif name := find_column(workbook.sheet_names, [options.sheet]):
        names = [name]
    else:
        raise InputError(f"{location.name} has no sheet {options.sheet!r}; the sheets are {listed}")
    sheets: dict[str, Cells] = {}
    for name in names:
        rows = workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
        if any(_text(cell).strip() for cell in chain(*rows)):
            sheets[name] = rows
    if not sheets:
        raise InputError(f"{location.name} is empty")
    if len(sheets) == 1:
        return sheets.popitem()[1]
    heads = {name: list(chain(*_as_text(rows[: header.TITLE_ROWS]))) for name, rows in sheets.items()}
    with_names = [name for name, head in heads.items() if header.has_name_header(head, options.column)]
    if len(with_names) != 1:
        raise InputError(f"{location.name} has several sheets; pass --sheet with one of {listed}")
    logger.warning("%s: took the sheet %r (--sheet takes another)", location.name, with_names[0])
    return sheets[with_names[0]]


def _array(cells: Sequence[object]) -> pa.Array:
    """Return a column. Numbers and dates keep their type where the whole column has it."""
    values = [None if cell == "" else _whole(cell) for cell in cells]
    kinds = {type(value) for value in values if value is not None}
    if kinds == {datetime.date, datetime.datetime}:  # midnight comes as a date
        return pa.array([value and datetime.datetime.fromisoformat(str(value)) for value in values])
    if len(kinds) == 1 or kinds == {int, float}:
        return pa.array(values)
    return pa.array([_text(cell) or None for cell in cells], pa.string())


def _whole(cell: object) -> object:
    """Excel has only floats, but 5411 is no 5411.0."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) <= 2**53 else cell


def _text(cell: object) -> str:
    return str(_whole(cell))


def _as_text(rows: Iterable[Sequence[object]]) -> list[list[str]]:
    return [[_text(cell) for cell in row] for row in rows]
