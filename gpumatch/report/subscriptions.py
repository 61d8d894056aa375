"""Subscriptions: recurrence.py finds the charges, and data/subscriptions.sql describes them."""

from dataclasses import asdict
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.files import side_by_side
from gpumatch.report import continuity
from gpumatch.report.database import Database
from gpumatch.report.recurrence import MONTHLY, PERIODS, find_recurring
from gpumatch.report.scan import ScannedRows

DETAILS = ["descriptor", "product", "merchant_category"]
"""What `recurring_charges` needs to know of each label."""


def recurring_charges(rows: pa.Table, sign: int, labels: pa.Table) -> pa.Table:
    """Return the rows that recur, each with its `subscription`, the number of its `period`, and whether it `goes_on`.

    `rows` has `date` and `mills`, and integers for `label`, `account`, `merchant` and `currency`.
    """
    rows = rows.set_column(rows.column_names.index("mills"), "mills", pc.multiply(rows["mills"], sign))
    rows = rows.append_column("day", rows["date"].cast(pa.int32()))
    numbers = rows.select(["label", "account", "merchant", "currency", "mills", "day"]).columns
    label, account, merchant, currency, size, day = (to_numpy(each.cast(pa.int64()).fill_null(-1)) for each in numbers)
    holder = account * (currency.max(initial=0) + 2) + currency + 1
    payer = holder * (merchant.max(initial=0) + 1) + merchant
    at = np.flatnonzero((account >= 0) & (merchant >= 0) & (day >= 0) & (size > 0))
    payer[at] = continuity.joined_payers(payer[at], holder[at], day[at], size[at], label[at], labels["descriptor"])
    found = find_recurring(payer[at], day[at], size[at])
    subscription, period = np.full((2, len(rows)), -1)
    subscription[at[found.rows]], period[at[found.rows]] = found.subscription, found.period

    # From here on only the payers that have a subscription matter, each with all its charges in order.
    at = at[np.isin(payer[at], payer[at[found.rows]])]
    at = at[np.lexsort((subscription[at] >= 0, size[at], day[at], payer[at]))]
    payer, day, size, subscription, period = (column[at] for column in (payer, day, size, subscription, period))
    is_habit = continuity.are_habits(payer, size, subscription, labels.select(DETAILS[1:]).take(label[at]))
    subscription[is_habit], period[is_habit] = -1, -1
    subscription = continuity.with_drifting_bills(payer, day, size, subscription, period == PERIODS.index(MONTHLY))
    period[period < 0] = PERIODS.index(MONTHLY)
    added = {"subscription": subscription, "period": period, "goes_on": continuity.goes_on(payer, size, subscription)}
    recurring = side_by_side(rows.select(["label", "account", "date", "mills"]).take(at), pa.table(added))
    return recurring.filter(subscription >= 0)


def describe(database: Database, as_of: date | None, **tables: pa.Table) -> pa.Table:
    """Return one row for each subscription. data/subscriptions.sql says which tables it needs."""
    periods = pa.Table.from_pylist([{"period": number, **asdict(period)} for number, period in enumerate(PERIODS)])
    database.connection.execute("SET VARIABLE as_of = ?::DATE", [as_of])
    return database.run("subscriptions", periods=periods, **tables)


def add_subscriptions(scanned: ScannedRows) -> None:
    """Find the subscriptions of every account, and sum them by status, currency and merchant."""
    database = scanned.database
    sign = database.value("SELECT getvariable('sign')")
    currencies = database.query("SELECT dense_rank() OVER (ORDER BY currency) FROM stored_facets ORDER BY facet")[0]

    def search(rows: pa.Table) -> pa.Table:
        rows = rows.append_column("currency", pc.take(currencies, rows["facet"]))
        return recurring_charges(rows, sign, scanned.labels)

    subscriptions = describe(
        database,
        database.value("SELECT last_date FROM result.summary"),
        charges=scanned.map(search, ["label", "merchant", "facet", "account", "date", "mills"]),
        holders=database.query(
            "SELECT account, account_name, max(last_date) AS last_seen FROM activity NATURAL JOIN accounts GROUP BY ALL"
        ),
        gaps=database.query("SELECT month FROM result.months WHERE is_gap"),
    )
    database.publish("subscriptions", subscriptions)
    database.run("subscription_totals")
