"""An account's transactions, with the figures and subscriptions that the report defines."""

import datetime
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from gpumatch import insights
from gpumatch.catalog import Catalog, bulk
from gpumatch.catalog.service_tables import AMOUNT_PLACES, signatures, transactions
from gpumatch.compute.arrow import with_columns
from gpumatch.compute.text import STRING
from gpumatch.merchants.settings import Settings
from gpumatch.service.overlay import may_belong_to, read_charges
from gpumatch.service.profiles import read_profiles

Row = dict[str, Any]
_given = transactions.c
_ROWS = (
    sa.select(*_given["id", "descriptor", "account", "date", "amount", "currency", "mcc", "signature"])
    .where(signatures.c.signature == _given.signature)
    .order_by(_given.number)
)


def feed(catalog: Catalog, account: str) -> pa.Table:
    """Return an account's transactions with their figures, the newest first."""
    with catalog.reading() as connection:
        rows = _with_peers(connection, _given.account == account)
    return insights.feed(rows, account, purchases="positive") if len(rows) else rows


def subscriptions(catalog: Catalog, account: str, as_of: datetime.date) -> list[Row]:
    """Return an account's recurring charges as they stand on a day."""
    with catalog.reading() as connection:
        rows = _read(connection, _given.account == account)
    return list(insights.subscriptions(rows, as_of=as_of, purchases="positive").to_pylist()) if len(rows) else []


def figures(catalog: Catalog, id_: str) -> Row | None:
    """Return the figures of the transaction that came with this id."""
    with catalog.reading() as connection:
        account = sa.select(_given.account).where(_given.id == id_).correlate(None).scalar_subquery()
        rows = _with_peers(connection, sa.or_(_given.id == id_, _given.account == account))
    if not len(rows):
        return None
    at = rows["id"].index(id_).as_py()
    return dict(insights.per_transaction(rows, purchases="positive").slice(at, 1).to_pylist()[0])


def _with_peers(connection: sa.Connection, is_own: sa.ColumnElement[bool]) -> pa.Table:
    """Return some rows, and all others at their merchants, among which an amount is ranked."""
    merchants = {some.known.entity_id for some in read_charges(connection, is_own) if some.known.entity_id}
    numbers = sa.select(_given.number).where(signatures.c.signature == _given.signature).correlate(None)
    wanted = sa.union(numbers.where(is_own), numbers.where(may_belong_to(connection, merchants)))
    return _read(connection, _given.number.in_(wanted))


def _read(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> pa.Table:
    """Return some transactions, each with its status, merchant and location as the rulings leave them."""
    rows = bulk.read(connection, _ROWS.where(condition))
    known = {(some.known.signature, some.descriptor): some.known for some in read_charges(connection, condition)}
    shops = {row.location_id for row in known.values() if row.location_id}
    located = {shop["id"]: shop for shop in read_profiles(connection, shops, Settings())}
    answers = [known[key] for key in zip(rows["signature"].to_pylist(), rows["descriptor"].to_pylist(), strict=True)]
    shop_of = [located.get(row.location_id, {}) for row in answers]
    amounts = pc.multiply(rows["amount"].cast(pa.decimal128(19)), Decimal(1).scaleb(-AMOUNT_PLACES))
    return with_columns(
        rows.drop_columns("signature"),
        date=rows["date"].cast("date32"),
        amount=amounts.cast(pa.decimal128(18, AMOUNT_PLACES)),
        status=pa.array([row.status for row in answers], STRING),
        merchant_id=pa.array([row.entity_id for row in answers], STRING),
        merchant_name=pa.array([row.entity_name or row.name for row in answers], STRING),
        location_id=pa.array([row.location_id for row in answers], STRING),
        lat=pa.array([shop.get("lat") for shop in shop_of], pa.float64()),
        lon=pa.array([shop.get("lon") for shop in shop_of], pa.float64()),
    )
