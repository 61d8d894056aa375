"""Dates, as people type them. One layout must fit a whole column."""

from collections.abc import Iterable

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.errors import InputError

LAYOUTS = (
    ("%Y-%m-%d", "%Y%m%d", "%Y-%b-%d"),
    ("%d-%m-%y", "%d-%m-%Y"),
    ("%m-%d-%y", "%m-%d-%Y"),
)
"""For text whose separators have become hyphens. The formats on a line cannot be mistaken for each other."""
UNMISTAKABLE = ("%Y-%m-%d", "%d-%b-%y", "%d-%b-%Y", "%d-%B-%Y", "%b-%d-%Y", "%B-%d-%Y")
TIME_OF_DAY = r"[T ,]+\d\d?:\d\d.*$"
WEEKDAY_OR_ORDINAL = r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? |(\d)(?:st|nd|rd|th)\b"
FIRST_YEAR, LAST_YEAR = 1900, 2200
MISSING = pa.array(["", "n/a", "#n/a", "na", "nat", "null", "none", "-"])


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
            self._layouts = [layout for layout, dates in readings.items() if not dates.null_count]
            if not self._layouts:
                self._refuse_unread(texts, min(readings.values(), key=lambda dates: dates.null_count))
            differing = texts.filter(pc.not_equal(readings[self._layouts[0]], readings[self._layouts[-1]]))
            doubtful = doubtful or next(iter(differing.to_pylist()), None)
            if len(self._layouts) == len(LAYOUTS) and len(texts):  # year first, or months by name
                self._layouts = self._layouts[:1]
        if doubtful and len(self._layouts) > 1:
            raise InputError(
                f"{doubtful!r} in column {name!r} is ambiguous; pass --date-format, such as %d/%m/%Y or %m/%d/%Y"
            )

    def read(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        if pa.types.is_timestamp(column.type):
            column = pc.local_timestamp(column)
        if is_typed(column.type):
            dates = column.cast(pa.date32(), safe=False)
            for extreme in pc.min_max(dates).values():
                if extreme.is_valid and not FIRST_YEAR <= pc.year(extreme).as_py() <= LAST_YEAR:
                    raise InputError(
                        f"column {self._name!r} holds {extreme.cast(pa.string())}; "
                        f"years must be from {FIRST_YEAR} to {LAST_YEAR}"
                    )
            return dates
        encoded = column.combine_chunks().dictionary_encode()
        texts = _texts(encoded.dictionary)
        dates = self._parse(texts, self._layouts[0])
        self._refuse_unread(texts, dates)
        return pa.chunked_array([dates.take(encoded.indices)])

    def _parse(self, texts: pa.Array, layout: tuple[str, ...]) -> pa.Array:
        if not (self._format and "%M" in self._format):
            texts = pc.replace_substring_regex(texts, TIME_OF_DAY, "")
        if not self._format:
            texts = pc.replace_substring_regex(
                pc.replace_substring_regex(texts, WEEKDAY_OR_ORDINAL, r"\1"), r"\W+", "-"
            )
        # Arrow's strptime takes 31 February for 3 March. A year of two digits also fits %Y, hence the range.
        readings = ", ".join(f"plausible(try_strptime(text, ${number + 1}))" for number in range(len(layout)))
        with duckdb.connect() as connection:
            connection.register("texts", pa.table({"text": texts}))
            connection.execute(
                f"CREATE MACRO plausible(t) AS if(year(t) BETWEEN {FIRST_YEAR} AND {LAST_YEAR}, t::DATE, NULL)"
            )
            try:
                dates = connection.sql(f"SELECT coalesce({readings}) FROM texts", params=layout).to_arrow_table()
            except duckdb.InvalidInputException:
                raise InputError(f"--date-format {self._format!r} is not a format such as %d/%m/%Y") from None
        return dates[0].combine_chunks()

    def _refuse_unread(self, texts: pa.Array, dates: pa.Array) -> None:
        for text in texts.filter(dates.is_null()).drop_null()[:1].to_pylist():
            raise InputError(
                f"{text[:60]!r} in column {self._name!r} is not a date like the others; fix it, or pass --date-format"
            )


def _texts(values: pa.Array) -> pa.Array:
    texts = pc.utf8_trim_whitespace(pc.utf8_normalize(values.cast(pa.string()), "NFKC"))
    return pc.if_else(pc.is_in(pc.utf8_lower(texts), MISSING), None, texts)
