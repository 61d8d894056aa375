"""Figures for single transactions and accounts, from a table that fits in memory."""

from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.errors import InputError
from gpumatch.files import side_by_side
from gpumatch.report.database import Database
from gpumatch.report.recurrence import PERIODS
from gpumatch.report.scan import ScannedRows
from gpumatch.report.source import ReportInput
from gpumatch.report.subscriptions import DETAILS, describe, recurring_charges

NO_GAPS = pa.table({"month": pa.array([], pa.date32())})


class Transactions:
    """The rows of a small input, each as a label of its own."""

    def __init__(self, source: ReportInput) -> None:
        self._source, self._rows, self._database = source, source.whole(), Database()
        typed = source.typed(self._rows)
        moved_nothing = pc.or_(typed["is_void"], pc.equal(typed["merchant_type"], "balance").fill_null(False))
        mills = pc.if_else(moved_nothing, None, typed["mills"])
        typed = typed.set_column(typed.column_names.index("mills"), "mills", mills)
        merchants = typed["merchant_id"].combine_chunks().cast(pa.string()).dictionary_encode().indices
        sizes = to_numpy(mills.is_valid()), to_numpy(mills.fill_null(0))
        sign, is_payer = source.settle(typed.append_column("merchant", merchants), *sizes)
        self._sign, self._labels = sign, pa.table({name: typed[name].cast(pa.string()) for name in DETAILS})
        self._database.define(sign=sign)
        self._database.run("in_memory", typed=_numbered(typed.append_column("is_payer", [is_payer])))

    def with_figures(self) -> pa.Table:
        self._need("amount")
        transactions = self._database.query("FROM labels")
        return side_by_side(self._rows, self._database.run("per_transaction", transactions=transactions))

    def subscriptions(self, as_of: date | None) -> pa.Table:
        as_of = as_of or self._database.value("SELECT max(date) FROM labels")
        return describe(self._database, as_of, charges=self._charges(), gaps=NO_GAPS)

    def feed(self, account: object) -> pa.Table:
        self._need("account")
        charges = self._charges()
        own = self._database.query(
            "SELECT label FROM labels WHERE account_name = ? ORDER BY date DESC, label DESC", str(account)
        )[0]
        periods = pc.take([period.name for period in PERIODS], charges["period"])
        recurs = pa.table({"subscription": periods.take(pc.index_in(own, charges["label"].combine_chunks()))})
        return side_by_side(self.with_figures().take(own), recurs)

    def _charges(self) -> pa.Table:
        self._need("date", "amount")
        return recurring_charges(self._database.query("FROM rows"), self._sign, self._labels)

    def _need(self, *roles: str) -> None:
        for role in roles:
            if role not in self._source.columns:
                raise InputError(f"{self._source.name} has no {role} column; name it with {role}=")


def add_largest_purchases(scanned: ScannedRows) -> None:
    database = scanned.database
    related = database.run("largest_purchases")
    figures = database.run("per_transaction", transactions=_numbered(related))
    shown = side_by_side(related, figures).filter(related["is_shown"]).drop_columns("is_shown")
    database.publish("largest_purchases", shown.sort_by([("amount", "descending"), ("merchant_id", "ascending")]))


def _numbered(rows: pa.Table) -> pa.Table:
    return rows.append_column("position", [np.arange(len(rows))])
