from gpumatch.service.transaction import YEARS
from tests.service.serving import enrich


def test_figures_subscriptions_and_feed(client):
    months = [{"descriptor": "NETFLIX.COM", "amount": "15.49", "date": f"2026-0{month}-03"} for month in range(1, 7)]
    coffees = [
        {"descriptor": f"STARBUCKS #{n}", "amount": n + 0.1, "date": f"2026-06-1{n}", "id": f"c/{n}"} for n in (3, 6)
    ]
    client.post("/v1/enrich", json=[row | {"account": "a1"} for row in months + coffees]).raise_for_status()
    for amount in (1, 2):
        enrich(client, "STARBUCKS #9", amount=amount, account="a2")

    coffee = client.get("/v1/transactions/c/6").json()
    assert (coffee["status"], coffee["merchant_name"]) == ("PENDING", "Starbucks")
    assert [float(coffee[name]) for name in ("amount", "merchant_total", "merchant_average")] == [6.1, 9.2, 4.6]
    feed = client.get("/v1/accounts/a1/feed", params={"limit": 3}).json()
    assert feed["total"] == 8
    dearer, cheaper, netflix = feed["transactions"]
    assert dearer == coffee | {"subscription": None}
    assert 0.5 < cheaper["amount_percentile"] / dearer["amount_percentile"] < 1  # third of four, with a2's
    assert netflix["subscription"] == "monthly"

    (found,) = client.get("/v1/accounts/a1/subscriptions", params={"as_of": "2026-06-20"}).json()
    assert (found["merchant_name"], float(found["usual_amount"]), found["next_date"]) == (
        "Netflix",
        15.49,
        "2026-07-03",
    )
    assert client.get("/v1/accounts/a2/subscriptions").json() == []
    assert client.get("/v1/accounts/nobody/feed").json() == {"total": 0, "transactions": []}
    assert client.get("/v1/transactions/none").status_code == 404


def test_whatever_is_accepted_can_be_shown(client):
    """One row that the figures refused would break the feed of every account at its merchant."""
    extremes = [
        {"date": f"{YEARS[0]}-01-01", "amount": "99999999999.9999", "currency": "$", "mcc": 999999},
        {"date": f"{YEARS[-1]}-12-31", "amount": "-99999999999.9999", "currency": "eur"},
        {"amount": "1E+2", "id": "last"},
        {"amount": 5.5e-17},
        {},
    ]
    for fields in extremes:
        enrich(client, "NETFLIX.COM", account="a1", **fields)
    assert client.get("/v1/accounts/a1/feed").json()["total"] == len(extremes)
    assert client.get("/v1/accounts/a1/subscriptions").json() == []
    assert float(client.get("/v1/transactions/last").json()["amount"]) == 100
