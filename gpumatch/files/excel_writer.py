"""Writing workbooks."""

import datetime
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from gpumatch.errors import OutputError
from gpumatch.files.columns import plain_schema
from gpumatch.files.formats import excel_library
from gpumatch.files.writers import Write, batch_rows, flat

MAX_ROWS = 1_048_575  # below the header
MAX_COLUMNS = 16_384
MAX_CELL_CHARACTERS = 32_767
MAX_DIGITS = 15


@contextmanager
def excel_writer(sink: pa.NativeFile, schema: pa.Schema) -> Iterator[Write]:
    """Write a workbook. Encoding is slow, so it waits until the rows are known to fit."""
    batches: list[pa.RecordBatch] = []

    def keep(table: pa.Table) -> None:
        batches.extend(table.cast(plain_schema(schema)).to_batches(batch_rows(schema)))
        if sum(map(len, batches)) > MAX_ROWS or len(schema) > MAX_COLUMNS:
            raise _too_much(f"{MAX_ROWS:,} rows of {MAX_COLUMNS:,} columns")

    yield keep
    rows = (row for batch in batches for row in zip(*map(_values, batch.columns), strict=True))
    with tempfile.TemporaryDirectory(prefix="gpumatch-") as scratch:
        path = Path(scratch, "workbook.xlsx")
        settings = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        with excel_library("xlsxwriter").Workbook(path, settings) as workbook:
            formats = [workbook.add_format({"num_format": text}) for text in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss")]
            sheet = workbook.add_worksheet()
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, len(schema) - 1, 20)  # dates show as ### in the default width
            for row, values in enumerate(chain([schema.names], rows)):
                for column, value in enumerate(values):
                    if value is not None:
                        _write_cell(sheet, row, column, value, formats[isinstance(value, datetime.datetime)])
        with path.open("rb") as encoded:
            shutil.copyfileobj(encoded, sink)


def _write_cell(sheet: Any, row: int, column: int, value: object, date_format: object) -> None:
    """Text is always written as text, and so is any value that Excel's numbers or dates would change."""
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif isinstance(value, int | float) and abs(value) < 10**MAX_DIGITS:
        sheet.write_number(row, column, value)
    elif isinstance(value, datetime.date) and value.year > 1900 and not getattr(value, "tzinfo", None):
        sheet.write_datetime(row, column, value, date_format)
    elif len(text := str(value)) > MAX_CELL_CHARACTERS:
        raise _too_much(f"{MAX_CELL_CHARACTERS:,} characters in a cell, and row {row:,} has more")
    elif text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for markup of its own
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text)


def _values(column: pa.Array) -> list[object]:
    if column.type == pa.float32() or (pa.types.is_decimal(column.type) and column.type.precision <= MAX_DIGITS):
        column = column.cast(pa.string()).cast(pa.float64())  # through text, so that 0.1 stays 0.1
    return list(flat(column).to_pylist())


def _too_much(limit: str) -> OutputError:
    return OutputError(f"an Excel sheet holds at most {limit}; write CSV or Parquet instead")
