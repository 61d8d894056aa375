"""Storing transactions and their new signatures, a group of requests in one commit."""

import time
from typing import Any, NamedTuple

import sqlalchemy as sa

from gpumatch.catalog import Catalog, bulk
from gpumatch.catalog.service_tables import transactions
from gpumatch.service.signatures import Known, add_known
from gpumatch.service.transaction import DuplicateIdError, Transaction

_COLUMNS = ("id", "descriptor", "mcc", "amount", "currency", "date", "account", "signature")
_WITH_IDS = bulk.Query(lambda among: sa.select(*transactions.c[_COLUMNS]).where(among(transactions.c.id)))
Row = tuple[Any, ...]
"""It holds the _COLUMNS."""


class SignedRequest(NamedTuple):
    """One request's transactions, the signature of each, and the rows of the signatures that are not stored yet."""

    transactions: list[Transaction]
    signatures: list[str]
    new: dict[str, Known]


def record_requests(catalog: Catalog, requests: list[SignedRequest]) -> list[list[str] | Exception]:
    """Store each request whole or not at all, and return the signatures that its transactions are under."""
    replies: list[list[str] | Exception] = []
    added: list[Row] = []
    new: list[Known] = []
    ids = [one.id for request in requests for one in request.transactions if one.id]
    with catalog.writing() as connection:
        by_id = {row[0]: row for row in _WITH_IDS.rows(connection, ids)} if ids else {}
        for request in requests:
            try:
                signatures, rows = _without_repeats(request, by_id)
            except DuplicateIdError as error:
                replies.append(error)
                continue
            replies.append(signatures)
            added += rows
            by_id |= {row[0]: row for row in rows if row[0]}
            new += [request.new[signature] for signature in request.new.keys() & signatures]
        add_known(connection, new)
        if added:
            now = time.time()
            bulk.insert_tuples(connection, transactions, [*_COLUMNS, "received_at"], [(*row, now) for row in added])
    return replies


def _without_repeats(request: SignedRequest, by_id: dict[str, Row]) -> tuple[list[str], list[Row]]:
    """Return every transaction's signature, and the rows of those that were not sent before."""
    signatures, rows = [], dict[str | int, Row]()
    for place, (one, signature) in enumerate(zip(request.transactions, request.signatures, strict=True)):
        row = one.id, one.payee.descriptor, one.payee.mcc, one.amount, one.currency, one.date, one.account, signature
        first = by_id[one.id] if one.id in by_id else rows.setdefault(one.id or place, row)
        if first is not row and first[:-1] != row[:-1]:
            raise DuplicateIdError(f"the id {one.id!r} belongs to another transaction")
        signatures.append(first[-1])
    return signatures, list(rows.values())
