"""Each section against a calculation by hand."""

import statistics
from datetime import date
from decimal import Decimal as Money

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pytest import approx
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from gpumatch import InputError, insights
from gpumatch.report import scan, source
from gpumatch.report.segments import area_under_roc, fit_logistic
from tests.report.rows import cells, standardized

JANUARY, FEBRUARY = date(2024, 1, 5), date(2024, 2, 5)
CARDS = standardized(
    "descriptor amount currency account kind mcc date",
    ("Shell 1", 10.10, "GBP", "a", "debit", 5541, JANUARY),
    ("Shell 1", 10.10, "GBP", "a", "debit", 5541, JANUARY),
    ("Shell 2", 30.20, "gbp", "b", "Credit", 5411, FEBRUARY),
    ("Shell 2", -5.05, "GBP", "b", "credit", 5541, FEBRUARY),
    ("Tesco", None, "GBP", "a", "debit", 5411, JANUARY),
    ("Tesco", 100.00, "GBP", "a", "credit", 5411, FEBRUARY),
    ("PP*Luna", 4.75, "GBP", "c", "debit", 5812, JANUARY),
    ("Tesco", 900.00, "USD", "a", "debit", 5411, JANUARY),
    ("ATM", 50.00, "GBP", "c", "debit", 6011, FEBRUARY),
    ("?", 7.00, "GBP", "c", "debit", None, FEBRUARY),
    (None, 1.00, "GBP", None, "debit", None, JANUARY),
)


@pytest.fixture(scope="module")
def found():
    return insights.tables(CARDS, peers=["shell", "m-Tesco"])


def test_overview(found):
    pounds = [10.10, 10.10, 30.20, -5.05, 100, 4.75, 50, 7, 1]
    assert cells(found["overview"], "kind raw_names merchants transactions accounts sum minimum maximum") == [
        ("all", 6, 3, 11, 3, Money("208.10"), Money("-5.05"), 100),
        ("credit", 2, 2, 3, 2, Money("125.15"), Money("-5.05"), 100),
        ("debit", 5, 3, 8, 2, Money("82.95"), 1, 50),
    ]
    spread = cells(found["overview"], "mean standard_deviation")[0]
    assert spread == approx((statistics.mean(pounds), statistics.stdev(pounds)))


def test_totals_reconcile_within_each_currency(found):
    assert cells(found["totals"], "currency transactions without_amount gross refunds net") == [
        ("GBP", 10, 1, Money("213.15"), Money("-5.05"), Money("208.10")),
        ("USD", 1, 0, 900, 0, 900),
    ]
    assert cells(found["reconciliation"], "part transactions net") == [
        ("merchants", 7, Money("150.10")),
        ("non-merchants", 1, 50),
        ("unresolved", 1, 1),
        ("unresolved", 1, 7),
        ("merchants", 1, 900),
    ]
    assert cells(found["identical_rows"], "currency copies net") == [("GBP", 1, Money("10.10"))]


def test_quality(found):
    assert dict(cells(found["stages"], "stage transactions")) == {
        "brand": 8,
        "cleanup": 1,
        "unknown": 1,
        "no descriptor": 1,
    }
    assert cells(found["confidence"], "band share") == [("0.99 to 1", 0.9), ("under 0.7", 0.1)]
    assert cells(found["before_and_after"], "merchant_name raw_names largest_before transactions")[0] == (
        "Shell",
        2,
        2,
        4,
    )
    assert cells(found["doubtful"], "descriptor money_moved") == [("PP*Luna", Money("4.75"))]


def test_concentration(found):
    def gini(sizes):
        return sum(abs(one - other) for one in sizes for other in sizes) / (2 * len(sizes) * sum(sizes))

    assert cells(found["top_by_count"], "merchant_name share") == [("Shell", 4 / 8), ("Tesco", 3 / 8), ("Luna", 1 / 8)]
    assert cells(found["top_by_spend"], "merchant_name spend")[:2] == [("Tesco", 100), ("Shell", Money("45.35"))]
    assert cells(found["concentration"], "gini merchants_for_90") == [
        (approx(gini([4, 3, 1])), 3),
        (approx(gini([100, 45.35, 4.75])), 2),
    ]
    assert found["lorenz"]["share_of_total"].to_pylist()[:3] == [1 / 8, 4 / 8, 1]
    assert cells(insights.tables(CARDS, in_currency="usd")["top_by_spend"], "merchant_name spend") == [("Tesco", 900)]


def test_categories_kinds_and_facilitators(found):
    assert cells(found["merchant_categories"], "merchant_name codes main_mcc main_share")[0] == (
        "Shell",
        2,
        "5541",
        0.75,
    )
    assert cells(found["codes_per_merchant"], "codes merchants") == [(1, 2), (2, 1)]
    assert ("Shell", "Tesco", ["5411"], 0.5) in cells(found["peer_overlap"], "merchant_name peer shared_codes overlap")
    shell = cells(found["kinds_by_merchant"], "merchant_name debit credit lean credit_mean")[0]
    assert shell == ("Shell", 2, 2, approx((2 / 3) / (2 / 5)), approx(25.15 / 2))
    assert ("5411", 2, 2) in cells(found["kinds_by_category"], "mcc debit credit")
    assert cells(found["facilitators"], "share_of_count share_of_spend") == [approx((1 / 8, 4.75 / 150.10))]
    assert cells(found["facilitators_over_time"], "period share_of_count") == [(date(2024, 1, 1), 1 / 5)]


def test_what_a_merchant_is_made_of(found):
    assert cells(found["top_merchants"], "rank merchant_name spend raw_names")[1] == (2, "Shell", Money("45.35"), 2)
    shell = {
        name: found[f"merchant_{name}"].filter(pc.field("rank") == 2) for name in ("raw_names", "years", "accounts")
    }
    assert cells(shell["raw_names"], "descriptor spend") == [("Shell 2", Money("25.15")), ("Shell 1", Money("20.20"))]
    assert cells(shell["years"], "year transactions spend") == [(2024, 4, Money("45.35"))]
    assert cells(shell["accounts"], "account spend accounts") == [("b", Money("25.15"), 2), ("a", Money("20.20"), 2)]


def test_spend_by_category_and_month():
    categories = ["fuel"] * 4 + ["Groceries"] * 2 + [None, "groceries", None, None, None]
    found = insights.tables(CARDS.append_column("merchant_category", [categories]))
    assert cells(found["spend_by_category"], "category spend") == [
        ("groceries", 100),
        ("fuel", Money("45.35")),
        (None, Money("4.75")),
    ]
    assert (date(2024, 2, 1), "fuel", Money("25.15")) in cells(found["category_months"], "month category spend")


def test_per_transaction():
    figures = insights.per_transaction(CARDS)
    assert figures.select(CARDS.column_names) == CARDS
    rows = cells(figures, "merchant_total merchant_average category_total category_average amount_percentile")
    assert rows[0] == (Money("20.20"), 10.1, Money("20.20"), 10.1, 50)
    assert rows[2] == (Money("25.15"), 12.575, Money("30.20"), 30.2, 87.5)
    assert rows[4] == (100, 100, 100, 100, None)
    assert rows[7] == (900, 900, 900, 900, 50)
    assert rows[8] == (None, None, 50, 50, None)
    assert rows[10] == (None,) * 5


def test_the_page_and_python_share_per_transaction_figures(found):
    names = "descriptor amount merchant_total category_average amount_percentile"
    everything = {(row[0], float(row[1] or 0), *row[2:]) for row in cells(insights.per_transaction(CARDS), names)}
    shown = [(row[0], float(row[1]), *row[2:]) for row in cells(found["largest_purchases"], names)]
    assert len(shown) == 3
    assert set(shown) <= everything


def test_many_amounts_add_up_to_the_cent_in_any_order_and_batching(monkeypatch):
    cents = np.random.default_rng(0).integers(-(10**11), 10**12, 3000)
    rows = [(f"M{n % 70} {n % 3}", int(cent) / 100, n % 41) for n, cent in enumerate(cents)]
    whole = insights.tables(standardized("descriptor amount account", *rows))
    assert whole["totals"]["net"].to_pylist() == [Money(int(cents.sum())) / 100]
    monkeypatch.setattr(source, "ROWS_PER_BATCH", 700)
    monkeypatch.setattr(scan, "ROWS_PER_FILE", 1000)
    monkeypatch.setattr(scan, "MOST_STORED_ROWS", 0)
    pieces = insights.tables(standardized("descriptor amount account", *reversed(rows)))
    for name in (
        "summary",
        "totals",
        "top_by_spend",
        "before_and_after",
        "merchant_index",
        "largest_purchases",
        "merchant_accounts",
    ):
        assert pieces[name] == whole[name]


def test_extreme_rows_gaps_and_partial_years():
    months = [date(2023 + month // 12, month % 12 + 1, 3) for month in range(15) if month != 4]
    rows = [("Shell", 10.0 + n, day) for day in months for n in range(20)]
    found = insights.tables(standardized("descriptor amount date", *rows, ("PAYMENT", -9000.0, date(2023, 5, 1))))
    assert cells(found["extreme_rows"], "total_of extreme_rows net net_without") == [("all rows", 1, -3540, 5460)]
    assert [month for month, is_gap in cells(found["months"], "month is_gap") if is_gap] == [date(2023, 5, 1)]
    assert cells(found["years"], "year months_covered is_partial") == [(2023, 11, True), (2024, 3, True)]


def test_segments_from_a_file_of_values(tmp_path):
    rows = [("Ritz" if account > 18 else "Aldi", account) for account in range(1, 21)]
    values = [
        f"{account},{period},{account if period == 9 else 21 - account}"
        for account in range(1, 21)
        for period in (9, 10)
    ]
    (tmp_path / "flat.csv").write_text("Account,Balance\n" + "".join(f"{n},{n}\n" for n in range(1, 21)))
    (tmp_path / "periods.csv").write_text("\n".join(["account,period,value", *values]))
    cards = standardized("descriptor account", *rows)
    found = insights.tables(cards, accounts=tmp_path / "flat.csv")
    assert cells(found["account_scores"], "account rva decile")[0] == ("20", approx(100 * 20 / 10.5), 10)
    assert found["deciles"]["accounts"].to_pylist() == [2] * 10
    index = {row[:2]: row[2] for row in cells(found["merchant_index"], "merchant_name decile index")}
    assert (index["Ritz", 10], index["Ritz", 1], index["Aldi", 1]) == approx((1000, 0, 100 / 0.9))
    moves = insights.tables(cards, accounts=tmp_path / "periods.csv")["decile_moves"]
    assert cells(moves, "decile next_decile share") == [(decile, 11 - decile, 1) for decile in range(1, 11)]
    (tmp_path / "twice.csv").write_text("account,value\n1,5\n1,6\n")
    with pytest.raises(InputError, match="several values for the account '1'"):
        insights.tables(cards, accounts=tmp_path / "twice.csv")


def test_the_model_is_tested_on_a_later_period():
    rng = np.random.default_rng(0)
    rows = [("Aldi", round(rng.lognormal(5), 2), n, date(year, 6, 1)) for n in range(400) for year in range(2020, 2024)]
    model, baseline = insights.tables(standardized("descriptor amount account date", *rows))["moving_up"].to_pylist()
    assert (model["tested_on"], model["accounts"]) == ("2023-01-01", 400)
    # With independent periods, 45% move up, and low deciles are the likeliest to.
    assert baseline["accuracy"] == approx(0.55, abs=0.05)
    assert model["accuracy"] == approx(0.75, abs=0.06)


def test_sections_without_their_columns_say_what_they_need():
    found = insights.tables(pa.table({"descriptor": ["A 1"], "merchant_id": ["m"], "merchant_name": ["A"]}))
    assert found["top_by_count"]["merchant_name"].to_pylist() == ["A"]
    assert "totals" not in found
    assert found.left_out["subscriptions"] == "needs columns for date (--date), amount (--amount)"


def test_the_model_equals_scikit_learns():
    random = np.random.default_rng(0)
    features = random.normal(size=(500, 3)).round()
    outcome = features @ [1, -2, 0] + random.normal(size=500) > 0
    weights = fit_logistic(features, outcome)
    expected = LogisticRegression(fit_intercept=False, tol=1e-8).fit(features, outcome)
    assert weights == approx(expected.coef_[0], abs=1e-4)
    assert area_under_roc(outcome, features[:, 0]) == approx(roc_auc_score(outcome, features[:, 0]))
