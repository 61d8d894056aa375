from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest

from gpumatch import InputError
from gpumatch.files.dates import MONTH_FIRST, DateReader


def read_dates(*batches, date_format=None):
    columns = [pa.chunked_array([batch]) for batch in batches]
    reader = DateReader("date", date_format, columns)
    return [day for column in columns for day in reader.read(column).to_pylist()]


@pytest.mark.parametrize(
    "spelling",
    [
        *("2024-03-25", "2024/3/25", "20240325", 20240325, "2024-03-25T23:30:00-08:00", "25/03/2024", "25.03.24"),
        *("03-25-2024", " 3/25/24 1:05 PM", "25-Mar-24", "Monday, March 25th, 2024"),
        *("25 mars 2024", "25. März 2024", "25 de marzo de 2024", "2024年3月25日", "25MAR2024", "25/03/2024 - 10:00"),
        *(1711368000, 1711368000123, 1711368000123.0, "1711368000.5", "20240325120000[-5:EST]", 20240325.0),
        *(45376, 45376.75, "45376,75"),
        datetime(2024, 3, 25, 23, 30, tzinfo=ZoneInfo("America/Vancouver")),
    ],
)
def test_dates(spelling):
    assert read_dates([spelling, None]) == [date(2024, 3, 25), None]


def test_a_later_row_or_a_format_settles_the_order():
    assert read_dates(["01/02/2024"], ["13/02/2024"])[0] == date(2024, 2, 1)
    assert read_dates(["01/02/2024"], ["02/13/2024"])[0] == date(2024, 1, 2)
    assert read_dates(["01/02/2024 10:00"], date_format="%m/%d/%Y") == [date(2024, 1, 2)]


@pytest.mark.parametrize(
    ("batches", "message"),
    [
        ([["01/02/2024", "03/04/2024"]], "'01/02/2024' in column 'date' is ambiguous"),
        ([["2024-01-05"], ["01/02/2024"]], "'01/02/2024' in column 'date' is"),
        ([["13/02/2024"], ["02/13/2024"]], "'02/13/2024' in column 'date' is not a date"),
        ([["2024-02-31"]], "'2024-02-31' in column 'date' is not a date"),
        ([[date(9999, 12, 31)]], "'9999-12-31' in column 'date' is not in the years"),
        ([[19807]], "'19807' in column 'date' is not a date"),
    ],
)
def test_doubtful_dates_are_refused_by_name(batches, message):
    with pytest.raises(InputError, match=message):
        read_dates(*batches)


def test_dots_put_the_day_first_and_pending_is_no_date():
    assert read_dates(["02.04.2026", "Pending"]) == [date(2026, 4, 2), None]


def test_a_likely_order_decides_only_where_the_dates_do_not():
    for texts, day in ((["01/02/2024"], date(2024, 1, 2)), (["01/02/2024", "13/02/2024"], date(2024, 2, 1))):
        column = pa.chunked_array([texts])
        assert DateReader("date", None, [column], MONTH_FIRST).read(column)[0].as_py() == day


@pytest.mark.parametrize(
    "spelling",
    [
        *("2024-03-25T12:30:00Z", "2024-03-25 18:00:00.000+05:30", "2024-03-24T23:00-1330", "3/25/2024 12:30 PM"),
        *("Mon, 25 Mar 2024 13:30:00 GMT+1", "20240325T123000Z", 1711369800, "1711369800000", 1711369800 * 10**9),
        datetime(2024, 3, 25, 5, 30, tzinfo=ZoneInfo("America/Vancouver")),
    ],
)
def test_instants(spelling):
    column = pa.chunked_array([[spelling, None]])
    instants = DateReader("updated", None, [column]).instants(column)
    assert instants.to_pylist() == [datetime(2024, 3, 25, 12, 30, tzinfo=UTC), None]
