from decimal import Decimal as Money

import pyarrow as pa
import pyarrow.csv
import pytest

from gpumatch import InputError, insights
from gpumatch.report.options import Options
from gpumatch.report.source import ReportInput
from tests.report.rows import cells, standardized


def read_mills(amounts):
    table = standardized("descriptor", *[("Aldi",)] * len(amounts)).append_column("amount", pa.array(amounts))
    return ReportInput(table, Options()).typed(table)["mills"].to_pylist()


def test_amounts():
    assert read_mills(["1.234,56", "$1,200.00", "(45.10)", "n/a"]) == [1234560, 1200000, -45100, None]
    assert read_mills(pa.array([12345.67, float("nan")], pa.float32())) == [12345670, None]
    assert read_mills([Money("999999999999.99"), Money("0.125")]) == [999999999999990, 125]


@pytest.mark.parametrize(
    ("amounts", "message"),
    [
        (["1.234"], "ambiguous"),
        (["ten"], "'ten'"),
        ([float("inf")], "must be below"),
        ([Money("999999999999.9999")], "must be below"),
    ],
)
def test_doubtful_amounts_are_refused(amounts, message):
    with pytest.raises(InputError, match=message):
        read_mills(amounts)


def test_symbols_in_amounts_are_currencies():
    found = insights.tables(standardized("descriptor amount", ("Aldi", "$5"), ("Aldi", "$1"), ("Aldi", "€7")))
    assert cells(found["totals"], "currency net") == [("$", 6), ("€", 7)]


def test_a_statement_with_negative_purchases():
    statement = standardized("descriptor amount", *[("Aldi", -10.0)] * 5, ("Aldi", 4.0), ("PAYMENT", 46.0))
    found = insights.tables(statement)
    assert cells(found["top_by_spend"], "merchant_name spend") == [("Aldi", 46)]
    assert found["summary"]["signs_reversed"].to_pylist() == [True]
    assert insights.tables(statement, purchases="positive")["top_by_spend"]["spend"].to_pylist() == [-46]


def test_an_exports_subtotals_are_not_counted_again():
    rows = [("Aldi", "2.50", "2024-01-05"), (None, "1.00", "2024-01-06"), (None, "3.50", "Total"), (None, None, None)]
    found = insights.tables(standardized("descriptor amount date", *rows))
    assert cells(found["totals"], "transactions net") == [(2, Money("3.5"))]
    assert cells(found["rows_set_aside"], "rows net") == [(2, Money("3.5"))]


def test_a_footer_and_a_reverted_row_are_no_spending():
    rows = [
        ("Aldi", "2.50", "2024-01-05", "DONE"),
        ("Aldi", "9.00", "2024-01-05", "Reverted"),
        ("?", None, "Limit", None),
    ]
    found = insights.tables(standardized("descriptor amount date state", *rows))
    assert (cells(found["totals"], "net"), cells(found["void_rows"], "rows net")) == ([(Money("2.5"),)], [(1, 9)])


def test_a_labelled_total_is_not_counted_again_without_dates():
    rows = standardized("descriptor amount", ("Aldi", 2.5), ("TOTAL 12", 1.0), (None, 3.5))
    found = insights.tables(rows.set_column(0, "descriptor", [["Aldi", "TOTAL 12", "Grand Total"]]))
    assert cells(found["totals"], "transactions net") == [(2, Money("3.5"))]


@pytest.mark.parametrize(("out", "back"), [(1, 1), (-1, 1), (1, -1)])
@pytest.mark.parametrize(
    ("header", "options"), [("Debit Credit", {}), ("Paid_out Paid_in", {}), ("a b", {"amount": "a", "credit": "b"})]
)
def test_debits_and_credits_make_one_amount(out, back, header, options):
    rows = [(10 * out, None), (20 * out, 0), (-1 * out, None), (None, 4 * back), (None, None)]
    found = insights.tables(standardized(f"descriptor {header}", *[("Aldi", *row) for row in rows]), **options)
    assert cells(found["totals"], "gross refunds net without_amount") == [(30, -5, 25, 1)]


@pytest.mark.parametrize(
    ("amount", "day"), [("ten", "2024-01-05"), ("1e13", "2024-01-05"), ("2.50", " soon"), ("2.50", "01/02/2024")]
)
def test_a_bad_value_is_named_by_file_and_line(tmp_path, amount, day):
    good = [("Aldi", "1.00", "2024-01-04")] * 3
    for name, rows in (("a.csv", good), ("b.csv", [*good, ("Aldi", amount, day)])):
        pyarrow.csv.write_csv(standardized("descriptor amount date", *rows), tmp_path / name)
    with pytest.raises(InputError, match=rf"b\.csv, line 5: '({amount}|{day})' in column"):
        insights.tables(tmp_path)


def test_options_name_columns():
    table = standardized("descriptor paid", ("Aldi", 2.5))
    assert insights.tables(table, amount="Paid")["totals"]["net"].to_pylist() == [Money("2.5")]
    for data, options, message in [
        (table, {"date": "when"}, "no column 'when'"),
        (table, {"in_currency": "EUR"}, "no row has the currency 'EUR'"),
        (table.drop_columns("merchant_id"), {}, "run gpumatch standardize"),
        (table.slice(0, 0), {}, "has no transactions"),
    ]:
        with pytest.raises(InputError, match=message):
            insights.tables(data, **options)
