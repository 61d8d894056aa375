"""Dates, as people type them. One layout must fit a whole column."""

from collections.abc import Iterable
from datetime import date
from functools import cached_property

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.errors import InputError
from gpumatch.files import CellError

LAYOUTS = (
    ("%Y-%m-%d", "%Y%m%d", "%Y-%b-%d"),
    ("%d-%m-%y", "%d-%m-%Y"),
    ("%m-%d-%y", "%m-%d-%Y"),
)
"""For text whose separators have become hyphens. The formats on a line cannot be mistaken for each other."""
UNMISTAKABLE = ("%Y-%m-%d", "%d-%b-%y", "%d-%b-%Y", "%d-%B-%Y", "%b-%d-%Y", "%B-%d-%Y")
TIME_OF_DAY = r"[T ,]+\d\d?:\d\d.*$"
WEEKDAY_OR_ORDINAL = r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? |(\d)(?:st|nd|rd|th)\b"
MISSING = r"(?i)^\s*(#?n/a|nat?|null|none|-|)\s*$"
FIRST_YEAR, LAST_YEAR = 1900, 2200
# A year of two digits also fits %Y, hence the range. Excel's numbers count from 1990 to 2099 only, so that days since
# 1970 and years followed by their day, as in 24085, are refused.
MACROS = rf"""
    CREATE MACRO plausible(t) AS if(year(t) BETWEEN {FIRST_YEAR} AND {LAST_YEAR}, t::DATE, NULL);
    CREATE MACRO whole_days(text) AS try_cast(regexp_extract(text, '^(\d{{5}})(-\d+)?$', 1) AS INTEGER);
    CREATE MACRO from_excel(text) AS
        if(whole_days(text) BETWEEN 32874 AND 73050, DATE '1899-12-30' + whole_days(text), NULL);
"""


def is_typed(type_: pa.DataType) -> bool:
    return bool(pa.types.is_date(type_) or pa.types.is_timestamp(type_) or pa.types.is_null(type_))


class DateReader:
    def __init__(self, name: str, date_format: str | None, batches: Iterable[pa.ChunkedArray]) -> None:
        """Reads `batches` only until one layout is left."""
        self._name, self._format = name, date_format
        self._layouts = [(date_format,)] if date_format else [(*layout, *UNMISTAKABLE) for layout in LAYOUTS]
        doubtful = None
        for batch in batches:
            if len(self._layouts) == 1 or is_typed(batch.type):
                break
            texts = _texts(pc.unique(batch)).drop_null()
            readings = {layout: self._parse(texts, layout) for layout in self._layouts}
            self._refuse_unread(texts, min(readings.values(), key=lambda dates: dates.null_count))
            self._layouts = [layout for layout, dates in readings.items() if not dates.null_count]
            differing = texts.filter(pc.not_equal(readings[self._layouts[0]], readings[self._layouts[-1]]))
            doubtful = doubtful or next(iter(differing.to_pylist()), None)
            if len(self._layouts) == len(LAYOUTS) and len(texts):  # year first, months by name, or Excel's numbers
                self._layouts = self._layouts[:1]
        if doubtful and len(self._layouts) > 1:
            raise CellError(name, doubtful, "is ambiguous; pass --date-format, such as %d/%m/%Y or %m/%d/%Y")

    def read(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        if is_typed(column.type):
            local = pc.local_timestamp(column) if pa.types.is_timestamp(column.type) else column
            dates = local.cast(pa.date32(), safe=False)
            is_far = pc.or_(pc.less(dates, date(FIRST_YEAR, 1, 1)), pc.greater(dates, date(LAST_YEAR, 12, 31)))
            CellError.check(self._name, column, is_far, f"is not in the years {FIRST_YEAR} to {LAST_YEAR}")
            return dates
        encoded = column.combine_chunks().dictionary_encode()
        texts = _texts(encoded.dictionary)
        dates = self._parse(texts, self._layouts[0])
        self._refuse_unread(texts, dates)
        return pa.chunked_array([dates.take(encoded.indices)])

    @cached_property
    def _duckdb(self) -> duckdb.DuckDBPyConnection:
        """Arrow's own strptime takes 31 February for 3 March."""
        return duckdb.connect().execute(MACROS)

    def _parse(self, texts: pa.Array, layout: tuple[str, ...]) -> pa.Array:
        texts = pc.utf8_trim_whitespace(pc.utf8_normalize(texts, "NFKC"))
        readings = [f"plausible(try_strptime(text, ${number + 1}))" for number in range(len(layout))]
        if not (self._format and "%M" in self._format):
            texts = pc.replace_substring_regex(texts, TIME_OF_DAY, "")
        if not self._format:
            texts = pc.replace_substring_regex(texts, WEEKDAY_OR_ORDINAL, r"\1")
            texts = pc.replace_substring_regex(texts, r"\W+", "-")
            readings.append("from_excel(text)")
        with self._duckdb.cursor() as cursor:
            cursor.register("texts", pa.table({"text": texts}))
            try:
                dates = cursor.sql(f"SELECT coalesce({', '.join(readings)}) FROM texts", params=layout).to_arrow_table()
            except duckdb.InvalidInputException:
                raise InputError(f"--date-format {self._format!r} is not a format such as %d/%m/%Y") from None
        return dates[0].combine_chunks()

    def _refuse_unread(self, texts: pa.Array, dates: pa.Array) -> None:
        is_unread = pc.and_(texts.is_valid(), dates.is_null())
        CellError.check(self._name, texts, is_unread, "is not a date like the others; fix it, or pass --date-format")


def _texts(values: pa.Array) -> pa.Array:
    texts = values.cast(pa.string())
    return pc.if_else(pc.match_substring_regex(texts, MISSING), None, texts)
