"""Subscriptions: recurrence.py finds the charges, and data/subscriptions.sql describes them."""

from dataclasses import asdict
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.files import with_columns
from gpumatch.report.database import Database
from gpumatch.report.ledger import ScannedRows
from gpumatch.report.recurrence import PERIODS, find_recurring


def recurring_charges(rows: pa.Table, sign: int) -> pa.Table:
    """Return the rows that recur, each with its `subscription` and the number of its `period`.

    `rows` has `date` and `mills`, and integers for `account`, `merchant` and `currency`.
    """
    rows = rows.set_column(rows.column_names.index("mills"), "mills", pc.multiply(rows["mills"], sign))
    numbers = [rows["account"], rows["merchant"], rows["currency"], rows["date"].cast(pa.int32()), rows["mills"]]
    account, merchant, currency, day, size = (to_numpy(column.cast(pa.int64()).fill_null(-1)) for column in numbers)
    usable = np.flatnonzero((account >= 0) & (merchant >= 0) & (day >= 0) & (size > 0))
    payer = (account * (merchant.max(initial=0) + 1) + merchant) * (currency.max(initial=0) + 2) + currency + 1
    found = find_recurring(payer[usable], day[usable], size[usable])
    recurring = rows.select(["label", "account", "date", "mills"]).take(usable[found.rows])
    return with_columns(recurring, pa.table({"subscription": found.subscription, "period": found.period}))


def describe(database: Database, as_of: date | None, **tables: pa.Table) -> pa.Table:
    """Return one row for each subscription. data/subscriptions.sql says which tables it needs."""
    periods = pa.Table.from_pylist([{"period": number, **asdict(period)} for number, period in enumerate(PERIODS)])
    database.connection.execute("SET VARIABLE as_of = ?::DATE", [as_of])
    return database.run("subscriptions", periods=periods, **tables)


def add_subscriptions(ledger: ScannedRows) -> None:
    database = ledger.database
    sign = database.value("SELECT getvariable('sign')")
    currencies = database.query("SELECT dense_rank() OVER (ORDER BY currency) FROM stored_facets ORDER BY facet")[0]

    def search(rows: pa.Table) -> pa.Table:
        return recurring_charges(rows.append_column("currency", pc.take(currencies, rows["facet"])), sign)

    subscriptions = describe(
        database,
        database.value("SELECT last_date FROM result.summary"),
        charges=ledger.map(search, ["label", "merchant", "facet", "account", "date", "mills"]),
        holders=database.query(
            "SELECT account, account_name, max(last_date) AS last_seen FROM activity NATURAL JOIN accounts GROUP BY ALL"
        ),
        gaps=database.query("SELECT month FROM result.months WHERE is_gap"),
    )
    database.publish("subscriptions", subscriptions)
    database.run("subscription_totals")
