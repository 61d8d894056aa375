"""How many transactions and how much money hang on a descriptor or a merchant."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from gpumatch.catalog import bulk, stored, tables
from gpumatch.catalog.database import cached_until
from gpumatch.catalog.rulings import all_rulings
from gpumatch.catalog.service_tables import AMOUNT_PLACES, signatures, transactions
from gpumatch.service.overlay import MONEY

Total = tuple[str, int, float | None]
"""It holds a currency, which is empty if none was given, with its transactions and its money."""


@dataclass
class Stake:
    """Some transactions, and their money by currency."""

    transactions: int = 0
    money: dict[str, float] = field(default_factory=dict)

    def add(self, totals: Iterable[Total]) -> "Stake":
        for currency, count, money in totals:
            self.transactions += count
            if money is not None:
                self.money[currency] = round(self.money.get(currency, 0) + money, AMOUNT_PLACES)
        return self


def batch_totals(connection: sa.Connection, key: str, *conditions: sa.ColumnElement[bool]) -> dict[str, list[Total]]:
    """Return what batch runs counted for each value of a column. An older run counted one for each descriptor."""
    row = tables.descriptors.c
    sums = sa.func.sum(sa.func.coalesce(row.transactions, 1)), sa.func.sum(row.money)
    query = tables.finished(tables.descriptors, key).with_only_columns(row[key], row.currency, *sums)
    query = query.where(tables.runs.c.kind == tables.BATCH, *conditions).group_by(row[key], row.currency)
    return _by_key(connection.execute(query))


@cached_until(stored.last_batch)
def _batch_totals_by_merchant(connection: sa.Connection) -> dict[str, list[Total]]:
    return batch_totals(connection, "merchant_id")


def stakes_of_merchants(connection: sa.Connection, ids: Collection[str]) -> dict[str, Stake]:
    """Return what batch runs and the service found for some merchants, and for those merged into them."""
    rulings, in_batch = all_rulings(connection), _batch_totals_by_merchant(connection)
    sources = {id_: rulings.sources(id_) for id_ in ids}
    wanted = [source for some in sources.values() for source in some]
    groups = signatures.c.entity_id, transactions.c.currency
    query = sa.select(*groups, sa.func.count(), MONEY).where(transactions.c.signature == signatures.c.signature)
    live = _by_key(connection.execute(query.where(bulk.among(connection, groups[0], wanted)).group_by(*groups)))
    return {
        id_: Stake().add(total for source in some for found in (in_batch, live) for total in found.get(source, ()))
        for id_, some in sources.items()
    }


def _by_key(rows: Iterable[Any]) -> dict[str, list[Total]]:
    totals = defaultdict[str, list[Total]](list)
    for key, currency, count, money in rows:
        totals[key].append((currency or "", int(count), money))
    return dict(totals)
