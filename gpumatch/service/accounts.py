"""An account's transactions, with the figures and subscriptions that the report defines."""

import datetime
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from gpumatch import insights
from gpumatch.catalog import Catalog, bulk
from gpumatch.catalog.service_tables import AMOUNT_PLACES, profiles, signatures, transactions

Row = dict[str, Any]
_given, _known = transactions.c, signatures.c
_JOINED = transactions.join(signatures, _known.signature == _given.signature)
_ROWS = (
    sa.select(*_given["id", "descriptor", "account", "date", "amount", "currency", "mcc"], _known.status)
    .add_columns(_known.entity_id.label("merchant_id"))
    .add_columns(sa.func.coalesce(_known.entity_name, _known.name).label("merchant_name"))
    .add_columns(_known.location_id, profiles.c.lat, profiles.c.lon)
    .select_from(_JOINED.outerjoin(profiles, profiles.c.id == _known.location_id))
    .order_by(_given.number)
)
_OPTIONS: dict[str, Any] = {"purchases": "positive"}


def feed(catalog: Catalog, account: str) -> pa.Table:
    """Newest first."""
    with catalog.reading() as connection:
        rows = _with_peers(connection, _given.account == account)
    return insights.feed(rows, account, **_OPTIONS) if len(rows) else rows


def subscriptions(catalog: Catalog, account: str, as_of: datetime.date) -> list[Row]:
    with catalog.reading() as connection:
        rows = _read(connection, _given.account == account)
    found: list[Row] = insights.subscriptions(rows, as_of=as_of, **_OPTIONS).to_pylist() if len(rows) else []
    return found


def figures(catalog: Catalog, id_: str) -> Row | None:
    """Of the transaction that came with this id."""
    with catalog.reading() as connection:
        account = sa.select(_given.account).where(_given.id == id_).correlate(None).scalar_subquery()
        rows = _with_peers(connection, sa.or_(_given.id == id_, _given.account == account))
    if not len(rows):
        return None
    row: Row = insights.per_transaction(rows, **_OPTIONS).slice(rows["id"].index(id_).as_py(), 1).to_pylist()[0]
    return row


def _with_peers(connection: sa.Connection, is_own: sa.ColumnElement[bool]) -> pa.Table:
    """Some rows, and all others at their merchants, among which an amount is ranked."""
    merchants = sa.select(_known.entity_id).select_from(_JOINED).where(is_own).correlate(None)
    peers = sa.select(_given.number).select_from(_JOINED).where(_known.entity_id.in_(merchants))
    return _read(connection, _given.number.in_(sa.union(sa.select(_given.number).where(is_own), peers)))


def _read(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> pa.Table:
    rows = bulk.read(connection, _ROWS.where(condition))
    amounts = pc.multiply(rows["amount"].cast(pa.decimal128(19)), Decimal(1).scaleb(-AMOUNT_PLACES))
    for name, values in (
        ("amount", amounts.cast(pa.decimal128(18, AMOUNT_PLACES))),
        ("date", rows["date"].cast("date32")),
    ):
        rows = rows.set_column(rows.column_names.index(name), name, values)
    return rows
