"""Figures for single transactions and accounts, from a table that fits in memory."""

from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.errors import InputError
from gpumatch.files import with_columns
from gpumatch.report.database import Database
from gpumatch.report.ledger import Ledger
from gpumatch.report.source import Source
from gpumatch.report.subscriptions import describe, recurring_charges

NO_GAPS = pa.table({"month": pa.array([], pa.date32())})


class Transactions:
    def __init__(self, source: Source, purchases: str | None) -> None:
        self._source, self._rows, self._database = source, source.whole(), Database()
        self._sign = -1 if purchases == "negative" else 1
        typed = source.typed(self._rows)
        self._database.connection.register("typed", typed.append_column("position", pa.arange(0, len(typed))))
        as_text = ", ".join(f"{name}::VARCHAR AS {name}" for name in ("account", "merchant_id", "currency"))
        self._table = self._database.query(
            f"SELECT * REPLACE ({as_text}), money(? * mills) AS amount FROM typed", self._sign
        )

    def with_figures(self) -> pa.Table:
        self._need("amount")
        return with_columns(self._rows, self._database.run("per_transaction", transactions=self._table))

    def subscriptions(self, as_of: date | None) -> pa.Table:
        self._need("account", "date", "amount")
        holders = self._database.query(
            "SELECT account::VARCHAR AS account, max(date) AS last_seen FROM typed GROUP BY 1"
        )
        return describe(self._database, self._charges(), holders, NO_GAPS, as_of or pc.max(self._table["date"]).as_py())

    def feed(self, account: object) -> pa.Table:
        self._need("account", "date")
        charges = self._charges()
        period = charges["period"].take(pc.index_in(self._table["position"], charges["position"].combine_chunks()))
        own = self._table.filter(pc.equal(self._table["account"], str(account)))
        newest_first = own.sort_by([("date", "descending"), ("position", "descending")])["position"]
        return with_columns(self.with_figures(), pa.table({"subscription": period})).take(newest_first)

    def _charges(self) -> pa.Table:
        keys = {"account": "account", "merchant": "merchant_id", "currency": "currency"}
        numbered = {key: self._table[name].combine_chunks().dictionary_encode().indices for key, name in keys.items()}
        copied = {name: self._table[name] for name in ("date", "mills", "position")}
        found = recurring_charges(pa.table(numbered | copied), self._sign)
        return with_columns(self._table.take(found["position"]), found.drop_columns([*numbered, *copied]))

    def _need(self, *roles: str) -> None:
        for role in roles:
            if role not in self._source.columns:
                raise InputError(f"{self._source.name} has no {role} column; name it with {role}=")


def add_largest_purchases(ledger: Ledger) -> None:
    database = ledger.database
    related = database.run("largest_purchases")
    figures = database.run(
        "per_transaction", transactions=related.append_column("position", pa.arange(0, len(related)))
    )
    shown = with_columns(related, figures).filter(related["is_shown"]).drop_columns("is_shown")
    database.publish("largest_purchases", shown.sort_by([("amount", "descending"), ("merchant_id", "ascending")]))
