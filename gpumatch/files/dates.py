"""Dates and times, as people and programs write them. One order of day and month must fit a whole column.

Arrow cuts the time of day off every value. Few different days remain, and each of those is read once, in Python.
"""

import re
import unicodedata
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.errors import InputError
from gpumatch.files.columns import CellError, plain_type

FIRST_YEAR, LAST_YEAR = 1900, 2200
DAY_FIRST, MONTH_FIRST = "day first", "month first"
INSTANT = pa.timestamp("us", "UTC")
EXCEL_DAYS = range(32874, 73051)
"""From 1990 to 2099 only, so that days since 1970, and years followed by their day (24085), are refused."""
LONGEST_DATE = 64
BUDDHIST_ERA = 543
"""Thai years are so much later."""
# How each month's name starts in English, German, Dutch, the Nordic and Romance languages, Polish and Turkish.
_MONTHS = (
    *("jan|ene|gen|sty|oca", "feb|fev|lut|sub", "mar|mrt|mrz|maa|mae", "apr|abr|avr|kwi|nis", "may|mai|mei|ma[gj]"),
    *("jun|juin|giu|cze|haz", "jul|juil|lug|lip|tem", "aug|ago|aou|sie|agu", "sep|set|wrz|eyl"),
    *("o[cktu]t|paz|eki", "nov|lis|kas", "de[czs]|dic|gru|ara"),
)
_MONTH = re.compile("|".join(f"({starts})" for starts in _MONTHS))
_WEEKDAY_OR_FILLER = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun|pend)[a-z]*|(?<=\d)(st|nd|rd|th|er)\b|\b(de|of)\b")
_MISSING = (
    r"(?i)^(#?n/a|#\S+[!?]|na[nt]?|null|none|-*|\*+|"
    r"(pending|processing|pendiente|pendente|vorgemerkt|offen|en attente|en cours|in attesa|reserv\S+)( [a-z]+)?)$"
)
_TIME = (
    r"(?i)(?:T|[ ,;_-]+(?:at )?)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r"\s*(?P<half>[ap]\.?m\b)?[^+-]*(?:(?P<zone_hours>[+-]\d\d?):?(?P<zone_minutes>\d\d)?)?.*$"
)
_COMPACT_TIME = r"^((?:19|20|21)\d{6})T?(\d\d)(\d\d)(\d\d)(Z|[+-]\d+|\.\d+|\[.*)*$"
_EPOCH = r"^(?P<seconds>[1-3]\d{9}|[6-9]\d{8})(?:\.(?P<fraction>\d+)|(?P<thousandths>(?:\d{3}){0,3}))$"
_TIME_FORMAT = r"[T ,]*%[HIT].*"


def is_typed(type_: pa.DataType) -> bool:
    """Return whether a column of this type needs no parsing."""
    return bool(pa.types.is_date(type_) or pa.types.is_timestamp(type_) or pa.types.is_null(type_))


def share_of_dates(column: pa.ChunkedArray) -> float:
    """Return the share of a column's values that are dates in either order. Missing values do not count."""
    if is_typed(column.type):
        return float(column.null_count < len(column))
    texts = _texts(column.combine_chunks()).drop_null()
    unread = pc.coalesce(_parse(texts, DAY_FIRST), _parse(texts, MONTH_FIRST)).null_count
    return float(1 - unread / len(texts)) if len(texts) else 0


def instants_or_null(column: pa.ChunkedArray, order: str) -> tuple[pa.Array, pa.Array]:
    """Return each value as an `INSTANT` or null, and the distinct texts that are no dates in this order or format."""
    texts, positions = _distinct_texts(column)
    dates = _parse(texts, _checked_format(order) if order not in (DAY_FIRST, MONTH_FIRST) else order)
    return _instants(texts, dates).take(positions), texts.filter(dates.is_null()).drop_null()


class DateReader:
    """Reads one column of dates. A value that cannot be read raises a `CellError`, and `Pending` is a missing date."""

    def __init__(
        self, name: str, date_format: str | None, batches: Iterable[pa.ChunkedArray], likely_order: str | None = None
    ) -> None:
        """Read `batches` until a date tells the day from the month. If none does, `likely_order` decides, if given."""
        self._name = name
        orders = [_checked_format(date_format)] if date_format else [DAY_FIRST, MONTH_FIRST]
        doubtful = None
        for batch in batches:
            if len(orders) == 1 or is_typed(batch.type):
                break
            texts = _texts(pc.unique(batch)).drop_null()
            readings = {order: _parse(texts, order) for order in orders}
            self._refuse_unread(texts, min(readings.values(), key=lambda dates: dates.null_count))
            orders = [order for order, dates in readings.items() if not dates.null_count]
            differing = texts.filter(pc.not_equal(readings[orders[0]], readings[orders[-1]]))
            doubtful = doubtful or next(iter(differing.to_pylist()), None)
            has_order = pc.any(pc.match_substring_regex(texts, r"^\D*\d\d?\W+\d\d?\D")).as_py()
            if len(orders) > 1 and len(texts) and not has_order:
                orders = [""]  # the year comes first, or months have names
        if doubtful and re.match(r"\D*\d+\. ?\d+\.", doubtful):
            likely_order = DAY_FIRST  # as in every country that writes dots
        if doubtful and len(orders) > 1 and not likely_order:
            raise CellError(name, doubtful, "is ambiguous; pass --date-format, such as %d/%m/%Y or %m/%d/%Y")
        self.order = likely_order if likely_order in orders else orders[0]

    def read(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        """Return each value's day as it is written, in its own time zone. Epoch numbers are in UTC."""
        if is_typed(column.type):
            local = pc.local_timestamp(column) if pa.types.is_timestamp(column.type) else column
            dates = local.cast(pa.date32(), safe=False)
            is_far = pc.or_(pc.less(dates, date(FIRST_YEAR, 1, 1)), pc.greater(dates, date(LAST_YEAR, 12, 31)))
            CellError.check(self._name, column, is_far, f"is not in the years {FIRST_YEAR} to {LAST_YEAR}")
            return dates
        texts, positions = _distinct_texts(column)
        return pa.chunked_array([self._dates(texts).take(positions)])

    def instants(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        """Return each value as an `INSTANT`. A time without a zone counts as UTC, and a bare date as its midnight."""
        if is_typed(column.type):
            return column.cast(INSTANT, safe=False)
        texts, positions = _distinct_texts(column)
        return pa.chunked_array([_instants(texts, self._dates(texts)).take(positions)])

    def _dates(self, texts: pa.Array) -> pa.Array:
        dates = _parse(texts, self.order)
        self._refuse_unread(texts, dates)
        return dates

    def _refuse_unread(self, texts: pa.Array, dates: pa.Array) -> None:
        is_unread = pc.and_(texts.is_valid(), dates.is_null())
        CellError.check(self._name, texts, is_unread, "is not a date like the others; fix it, or pass --date-format")


def _instants(texts: pa.Array, dates: pa.Array) -> pa.Array:
    midnights = dates.cast(INSTANT).cast(pa.int64())
    return pc.coalesce(_from_epoch(texts), pc.add(midnights, _since_midnight(texts))).cast(INSTANT)


def _checked_format(date_format: str) -> str:
    spelled = date_format.replace("%-", "%").replace("%e", "%d").replace("%F", "%Y-%m-%d").replace("%T", "%H:%M:%S")
    if "%" not in spelled or re.search(r"%[^aAbBdfGHIjmMpSuUVwWyYzZ%]|%$|(%\w).*\1", spelled):
        raise InputError(f"--date-format {date_format!r} is not a format such as %d/%m/%Y")
    return spelled


def _distinct_texts(column: pa.ChunkedArray) -> tuple[pa.Array, pa.Array]:
    encoded = column.cast(plain_type(column.type)).combine_chunks().dictionary_encode()
    return _texts(encoded.dictionary), encoded.indices


def _texts(values: pa.Array) -> pa.Array:
    """Return the values as text, with null for those that say that there is no date."""
    if pa.types.is_floating(values.type):  # Arrow would spell a large number with an exponent
        values = pc.if_else(pc.is_finite(values), values, None).cast(pa.decimal128(38, 6), safe=False)
        values = pc.replace_substring_regex(values.cast(pa.string()), r"\.0+$", "")
    texts = values.cast(pa.string())
    return pc.if_else(pc.match_substring_regex(pc.utf8_trim_whitespace(texts), _MISSING), None, texts)


def _tidy(texts: pa.Array) -> pa.Array:
    texts = pc.utf8_trim_whitespace(pc.utf8_normalize(texts, "NFKD"))
    return pc.replace_substring_regex(texts, _COMPACT_TIME, r"\1T\2:\3:\4\5")


def _days(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(_tidy(texts), _TIME, "")


def _parse(texts: pa.Array, order: str) -> pa.Array:
    """Return the day of each text, or null. `order` is DAY_FIRST, MONTH_FIRST, "" for neither, or a format."""
    epoch = _from_epoch(texts)
    days = pc.if_else(epoch.is_valid(), None, _days(texts)).dictionary_encode()
    dates = pa.array([_day(text, order) for text in days.dictionary.to_pylist()], pa.date32()).take(days.indices)
    return pc.coalesce(dates, epoch.cast(pa.timestamp("us")).cast(pa.date32(), safe=False))


@lru_cache(maxsize=1 << 16)
def _day(text: str, order: str) -> date | None:
    if len(text) > LONGEST_DATE:
        return None
    try:
        day = _by_format(text, order) if "%" in order else _by_parts(text, order)
    except ValueError:
        return None
    return day if FIRST_YEAR <= day.year <= LAST_YEAR else None


def _by_format(text: str, date_format: str) -> date:
    try:
        return datetime.strptime(text, re.sub(_TIME_FORMAT, "", date_format)).date()
    except ValueError:
        return datetime.strptime(text, date_format).date()


def _by_parts(text: str, order: str) -> date:
    """Read a day from its three parts, or raise ValueError."""
    if (excel := re.fullmatch(r"(\d{5})([.,]\d+)?", text)) and int(excel[1]) in EXCEL_DAYS:
        return date(1899, 12, 30) + timedelta(int(excel[1]))
    if re.fullmatch(r"\d{8}", text):
        return date.fromisoformat(text)
    plain = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text).casefold())
    first, second, third = re.findall(r"\d+|[a-z]+", _WEEKDAY_OR_FILLER.sub(" ", plain))
    if first.isdigit() and len(first) == 4:
        year, month, day = first, second, third
    elif second.isalpha() or (order == DAY_FIRST and first.isdigit()):
        day, month, year = first, second, third
    elif first.isalpha() or order == MONTH_FIRST:
        month, day, year = first, second, third
    else:
        raise ValueError(text)
    if len(year) not in {2, 4} or len(day) > 2 or len(month) > (2 if month.isdigit() else 12):
        raise ValueError(text)
    named = _MONTH.match(month)
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000
    if int(year) - BUDDHIST_ERA in range(2000, LAST_YEAR):
        century = -BUDDHIST_ERA
    return date(century + int(year), named.lastindex or 0 if named else int(month), int(day))


def _from_epoch(texts: pa.Array) -> pa.Array:
    """Return microseconds for the texts that count seconds, or their thousandths to billionths, since 1970."""
    seconds, fraction, thousandths = pc.extract_regex(texts, _EPOCH).flatten()
    micros = pc.utf8_rpad(pc.binary_join_element_wise(fraction, thousandths, ""), 6, "0")
    return pc.binary_join_element_wise(seconds, pc.utf8_slice_codeunits(micros, 0, 6), "").cast(pa.int64())


def _since_midnight(texts: pa.Array) -> pa.Array:
    """Return the microseconds from the written day's midnight in UTC to each text's time, and 0 where it has none."""
    hour, minute, second, half, zone_hours, zone_minutes = pc.extract_regex(_tidy(texts), _TIME).flatten()

    def number(digits: pa.Array) -> pa.Array:
        return pc.if_else(pc.equal(digits, ""), "0", pc.replace_substring(digits, ",", ".")).cast(pa.float64())

    on_clock = pc.if_else(pc.and_(pc.not_equal(half, ""), pc.equal(hour, "12")), 0, number(hour))
    hours = pc.add(on_clock, pc.if_else(pc.starts_with(half, "p", ignore_case=True), 12, 0))
    east = pc.if_else(pc.starts_with(zone_hours, "-"), -1, 1)
    minutes = pc.subtract(number(minute), pc.multiply(number(zone_minutes), east))
    minutes = pc.add(pc.multiply(pc.subtract(hours, number(zone_hours)), 60), minutes)
    seconds = pc.add(pc.multiply(minutes, 60), number(second))
    return pc.round(pc.multiply(seconds, 1e6)).cast(pa.int64()).fill_null(0)
