"""Storing transactions and their new signatures, a group of requests in one commit."""

import time
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from gpumatch.catalog import Catalog, bulk
from gpumatch.catalog.service_tables import transactions
from gpumatch.compute.text import STRING
from gpumatch.service.signatures import Known, add_known
from gpumatch.service.transaction import DuplicateIdError, Transaction

_GIVEN = ("id", "descriptor", "account", "amount", "currency", "date", "mcc")
_given = attrgetter(*_GIVEN)
Row = tuple[Any, ...]
"""What was given, and then the signature."""


@dataclass(frozen=True)
class SignedRequest:
    """One request's transactions, and the signature of each."""

    transactions: list[Transaction]
    signatures: list[str]
    new: dict[str, Known]
    """The signatures that are not stored yet."""


def record(catalog: Catalog, drafts: list[SignedRequest]) -> list[list[str] | Exception]:
    """Store each request whole or not at all, and return the signatures that its transactions are under."""
    replies: list[list[str] | Exception] = []
    added: list[Row] = []
    new: list[Known] = []
    with catalog.writing() as connection:
        by_id = _with_ids(connection, [one.id for draft in drafts for one in draft.transactions if one.id])
        for draft in drafts:
            try:
                signatures, rows = _without_repeats(draft, by_id)
            except DuplicateIdError as error:
                replies.append(error)
                continue
            replies.append(signatures)
            added += rows
            by_id |= {row[0]: row for row in rows if row[0]}
            new += [draft.new[signature] for signature in draft.new.keys() & signatures]
        add_known(connection, new)
        if added:
            columns, now = [*_GIVEN, "signature", "received_at"], time.time()
            bulk.insert_tuples(connection, transactions, columns, [(*row, now) for row in added])
    return replies


def _with_ids(connection: sa.Connection, ids: list[str]) -> dict[str, Row]:
    if not ids:
        return {}
    is_wanted = bulk.among(connection, transactions.c.id, pa.array(ids, STRING))
    query = sa.select(*transactions.c[_GIVEN], transactions.c.signature).where(is_wanted)
    return {row.id: tuple(row) for row in connection.execute(query)}


def _without_repeats(draft: SignedRequest, by_id: dict[str, Row]) -> tuple[list[str], list[Row]]:
    """Return every transaction's signature, and the rows of those that were not sent before."""
    signatures, rows = [], dict[str | int, Row]()
    for place, (one, signature) in enumerate(zip(draft.transactions, draft.signatures, strict=True)):
        row = (*_given(one), signature)
        first = by_id[one.id] if one.id in by_id else rows.setdefault(one.id or place, row)
        if first[:-1] != row[:-1]:
            raise DuplicateIdError(f"the id {one.id!r} belongs to another transaction")
        signatures.append(first[-1])
    return signatures, list(rows.values())
