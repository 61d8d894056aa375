"""Subscriptions: recurrence.py finds the charges, and data/subscriptions.sql describes them."""

from dataclasses import asdict
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gpumatch.engine.arrays import to_numpy
from gpumatch.engine.threads import in_threads
from gpumatch.report.database import Database
from gpumatch.report.ledger import Ledger
from gpumatch.report.recurrence import LAST_DAY, PERIODS, find_recurring

PERIOD_TABLE = pa.Table.from_pylist(
    list(map(asdict, PERIODS)),
    pa.schema({"name": pa.string()} | dict.fromkeys(["months", "days", "tolerance"], pa.int32())),
).rename_columns({"name": "period"})


def recurring_charges(rows: pa.Table, sign: int = 1) -> pa.Table:
    """The rows that recur, each with its subscription and period. Accounts, merchants and currencies are numbers."""

    def numbers(column: pa.ChunkedArray) -> np.ndarray:
        return to_numpy(column.cast(pa.int64()).fill_null(-1))

    account, merchant, currency = (numbers(rows[name]) for name in ("account", "merchant", "currency"))
    day, size = numbers(rows["date"].cast(pa.int32())), sign * to_numpy(rows["mills"].fill_null(0))
    usable = np.flatnonzero((account >= 0) & (merchant >= 0) & (day >= 0) & (day <= LAST_DAY) & (size > 0))
    payer = (account * (merchant.max(initial=0) + 1) + merchant) * (currency.max(initial=0) + 2) + currency + 1
    found = find_recurring(payer[usable], day[usable], size[usable])
    periods = PERIOD_TABLE.take(found.period)
    charges = rows.take(usable[found.rows]).append_column("subscription", pa.array(found.subscription))
    return pa.table(charges.columns + periods.columns, charges.column_names + periods.column_names)


def describe(database: Database, charges: pa.Table, holders: pa.Table, gaps: pa.Table, as_of: date | None) -> pa.Table:
    database.connection.execute("SET VARIABLE as_of = ?::DATE", [as_of])
    return database.run("subscriptions", charges=charges, holders=holders, gaps=gaps)


def add_subscriptions(ledger: Ledger) -> None:
    database = ledger.database
    sign = database.value("SELECT getvariable('sign')")
    currencies = database.query("SELECT dense_rank() OVER (ORDER BY currency) FROM facets ORDER BY facet")[0]

    def search(file: Path) -> pa.Table:
        rows = pq.ParquetFile(file).read(["label", "merchant", "facet", "account", "date", "mills"], use_threads=False)
        return recurring_charges(rows.append_column("currency", pc.take(currencies, rows["facet"])), sign)

    database.connection.register("found", pa.concat_tables(in_threads(search, ledger.files)))
    charges = database.query("""
        SELECT account::BIGINT << 32 | subscription AS subscription, account_name AS account, merchant_id, merchant_name,
            product, descriptor, labels.currency, date, money(abs(mills)) AS amount, period, months, days, tolerance
        FROM found JOIN labels USING (label) JOIN accounts USING (account)""")
    holders = database.query("""
        SELECT account_name AS account, max(last_date) AS last_seen
        FROM activity JOIN accounts USING (account) GROUP BY account_name""")
    gaps = database.query("SELECT month FROM result.months WHERE is_gap")
    as_of = database.value("SELECT last_date FROM result.summary")
    database.publish("subscriptions", describe(database, charges, holders, gaps, as_of))
    database.run("subscription_totals")
