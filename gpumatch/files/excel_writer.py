"""Writing workbooks."""

import datetime
import shutil
import tempfile
from pathlib import Path

import pyarrow as pa

from gpumatch.errors import OutputError
from gpumatch.files.formats import excel_library
from gpumatch.files.writers import TEXT_BATCH_ROWS, Writer, flat

MAX_ROWS = 1_048_575  # below the header
MAX_COLUMNS = 16_384
MAX_CELL_CHARACTERS = 32_767
MAX_DIGITS = 15


class ExcelWriter(Writer):
    """Text is always written as text, and so is any value that Excel's numbers or dates would change."""

    def start(self, given: pa.Schema) -> None:
        if len(self.schema) > MAX_COLUMNS:
            raise _too_much(f"{MAX_COLUMNS:,} columns")
        self._tables: list[pa.Table] = []
        self._row_count = 0

    def write(self, table: pa.Table) -> None:
        # Encoding is slow, so it waits until the rows are known to fit.
        self._row_count += table.num_rows
        if self._row_count > MAX_ROWS:
            raise _too_much(f"{MAX_ROWS:,} rows")
        self._tables.append(table.cast(self.schema))

    def finish(self) -> None:
        with tempfile.TemporaryDirectory(prefix="gpumatch-") as scratch:
            path = Path(scratch, "workbook.xlsx")
            settings = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
            with excel_library("xlsxwriter").Workbook(path, settings) as workbook:
                self._sheet = workbook.add_worksheet()
                self._date_formats = {
                    datetime.date: workbook.add_format({"num_format": "yyyy-mm-dd"}),
                    datetime.datetime: workbook.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
                }
                self._sheet.freeze_panes(1, 0)
                self._sheet.set_column(0, len(self.schema) - 1, 20)  # dates show as ### in the default width
                self._write_row(0, self.schema.names)
                batches = (batch for table in self._tables for batch in table.to_batches(TEXT_BATCH_ROWS))
                rows = (row for batch in batches for row in zip(*map(_values, batch.columns), strict=True))
                for number, row in enumerate(rows, start=1):
                    self._write_row(number, row)
            with path.open("rb") as encoded:
                shutil.copyfileobj(encoded, self.sink)

    def _write_row(self, row: int, values: tuple[object, ...]) -> None:
        for column, value in enumerate(values):
            if value is None:
                continue
            if isinstance(value, bool):
                self._sheet.write_boolean(row, column, value)
            elif isinstance(value, int | float) and abs(value) < 10**MAX_DIGITS:
                self._sheet.write_number(row, column, value)
            elif isinstance(value, datetime.date) and value.year > 1900 and not getattr(value, "tzinfo", None):
                kind = datetime.datetime if isinstance(value, datetime.datetime) else datetime.date
                self._sheet.write_datetime(row, column, value, self._date_formats[kind])
            else:
                self._write_text(row, column, str(value))

    def _write_text(self, row: int, column: int, text: str) -> None:
        if len(text) > MAX_CELL_CHARACTERS:
            raise _too_much(f"{MAX_CELL_CHARACTERS:,} characters in a cell, and row {row:,} has more")
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for markup of its own
            self._sheet.write_rich_string(row, column, text[0], text[1], text[2:])
        else:
            self._sheet.write_string(row, column, text)


def _values(column: pa.Array) -> list[object]:
    if column.type == pa.float32() or (pa.types.is_decimal(column.type) and column.type.precision <= MAX_DIGITS):
        column = column.cast(pa.string()).cast(pa.float64())  # through text, so that 0.1 stays 0.1
    return list(flat(column).to_pylist())


def _too_much(limit: str) -> OutputError:
    return OutputError(f"an Excel sheet holds at most {limit}; write CSV or Parquet instead")
