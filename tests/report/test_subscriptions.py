from datetime import date, timedelta
from decimal import Decimal as Money

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from benchmarks.report import score_subscriptions
from gpumatch import insights
from gpumatch.report.recurrence import components
from tests.report.rows import cells, standardized

HEADER = "descriptor amount account date"


def monthly(account, months, amount=9.99, day=15, merchant="Netflix"):
    return [(merchant, amount, account, date(2024, month, day)) for month in months]


def shopping(account, months):
    return [
        ("Aldi", 3.0 + month + day / 100, account, date(2024, month, day)) for month in months for day in range(1, 29)
    ]


def test_precision_and_recall(generated):
    score = score_subscriptions(*generated)
    assert score["planted"] > 300
    assert min(score["precision"], score["recall"]) >= 0.95


def test_a_price_change_and_a_lapse():
    rows = monthly("a", [1, 2, 3, 6]) + monthly("a", [7, 8], 11.49)
    (found,) = insights.subscriptions(standardized(HEADER, *rows)).to_pylist()
    expected = {
        "period": "monthly",
        "usual_amount": Money("11.49"),
        "yearly_cost": Money("137.88"),
        "paid": Money("62.94"),
        "status": "active",
        "next_date": date(2024, 9, 15),
        "price_changes": 1,
        "previous_amount": Money("9.99"),
        "price_changed_on": date(2024, 7, 15),
        "lapses": 1,
        "missed": 2,
    }
    assert {name: found[name] for name in expected} == expected


def test_why_the_charges_stopped():
    covered = [1, 2, 3, 5, 6, 7, 8, 9]
    rows = shopping("cancels", covered) + monthly("cancels", [1, 2, 3, 5])
    rows += shopping("silent", [1, 2, 3, 5]) + monthly("silent", [1, 2, 3, 5])
    rows += shopping("stays", covered) + monthly("stays", covered) + [("Aldi", 1.0, "stays", date(2024, 10, 28))]
    found = insights.tables(standardized(HEADER, *rows))["subscriptions"]
    assert cells(found, "account status missed next_date") == [
        ("cancels", "cancelled", 0, None),
        ("silent", "card silent", 0, None),
        ("stays", "feed gap", 0, date(2024, 11, 15)),
    ]


def test_among_other_purchases_at_the_brand():
    others = [("Amazon", 5.0 + day / 7, "a", date(2024, 1, 1) + timedelta(day)) for day in range(0, 200, 3)]
    rows = others + monthly("a", range(1, 7), 7.99, merchant="Amazon") + [("Amazon", 7.99, "a", date(2024, 3, 2))]
    table = standardized(HEADER, *rows, *monthly("b", [1], merchant="Amazon"))
    assert cells(insights.subscriptions(table), "usual_amount charges") == [(Money("7.99"), 6)]
    assert insights.subscriptions(table, as_of=date(2024, 7, 17))["status"].to_pylist() == ["active"]
    feed = insights.feed(table, "a")
    assert feed["date"].to_pylist() == sorted((row[3] for row in rows), reverse=True)
    assert [day.day for day, period in cells(feed, "date subscription") if period == "monthly"] == [15] * 6


def test_month_ends_and_a_daily_habit():
    ends = [("Gym", 30.0, "a", date(2024, month + 1, 1) - timedelta(1)) for month in range(1, 5)]
    coffee = [("Cafe", 3.5, "a", date(2024, 1, 1) + timedelta(day)) for day in range(200) if day % 7 < 5]
    assert cells(insights.subscriptions(standardized(HEADER, *ends, *coffee)), "merchant_name period") == [
        ("Gym", "monthly")
    ]


def test_a_bill_whose_dates_drift_is_still_running():
    late = [("Phone", 17.98, "a", date(2024, *day)) for day in ((7, 3), (7, 27), (9, 5), (9, 24), (11, 3), (11, 24))]
    rows = monthly("a", range(1, 7), 16.74, day=1, merchant="Phone") + late
    assert cells(insights.subscriptions(standardized(HEADER, *rows)), "charges status") == [(12, "active")]


def test_a_merchant_that_goes_on_charging_was_not_cancelled():
    later = [("Phone", 20.0 + month, "a", date(2024, month, day)) for month in (9, 11, 12) for day in (3, 9)]
    rows = monthly("a", range(1, 5), 21.5, merchant="Phone") + later
    assert cells(insights.subscriptions(standardized(HEADER, *rows)), "charges status") == [(4, "changed")]


@pytest.mark.parametrize(("other", "charges"), [("Web hosting ltd", [12]), ("Gym", [8, 4])])
def test_names_that_alternate_at_one_price_are_one_subscription_if_they_are_alike(other, charges):
    rows = monthly("a", [1, 2, 3, 4, 9, 10, 11, 12], 22.08, merchant="Hostingco") + monthly(
        "a", [5, 6, 7, 8], 22.08, merchant=other
    )
    assert sorted(insights.subscriptions(standardized(HEADER, *rows))["charges"].to_pylist(), reverse=True) == charges


@pytest.mark.parametrize(("price", "found"), [(60.0, 0), (59.99, 1)])
def test_round_amounts_among_other_visits_are_a_habit(price, found):
    visits = [("Pumps", 17.23 + 9 * day, "a", date(2024, 1, 1) + timedelta(11 * day)) for day in range(6)]
    rows = visits + monthly("a", range(4, 8), price, merchant="Pumps")
    assert len(insights.subscriptions(standardized(HEADER, *rows))) == found


def test_an_input_without_accounts_is_one_account():
    rows = [(merchant, amount, day) for merchant, amount, _, day in monthly("a", range(1, 6), -15.49)]
    found = insights.tables(standardized("descriptor amount date", *rows))
    assert cells(found["subscription_costs"], "running yearly_cost") == [(1, Money("185.88"))]


def test_no_rows():
    table = standardized(HEADER, *monthly("a", [1])).slice(0, 0)
    assert len(insights.subscriptions(table)) == len(insights.feed(table, "a")) == 0


def test_components_agree_with_scipy():
    links = np.random.default_rng(0).integers(300, size=(2, 200))
    expected = connected_components(coo_array((np.ones(200), tuple(links)), (300, 300)), directed=False)[1]
    assert np.unique(components(links, 300), return_inverse=True)[1].tolist() == expected.tolist()
