"""The catalog's merchants as the rulings leave them."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from gpumatch.catalog import bulk, stored, tables
from gpumatch.catalog.rulings import PATTERNS, all_rulings, read_rulings, rulings_about
from gpumatch.compute.partitions import concatenate
from gpumatch.compute.string_index import hash_strings
from gpumatch.compute.text import STRING, as_strings
from gpumatch.errors import InputError
from gpumatch.merchants.rules.rule import ASSIGNMENTS

_ruling = tables.rulings.c


class Merchant(NamedTuple):
    merchant_id: str
    merchant_name: str


def find_merchants(connection: sa.Connection, ids: Collection[str]) -> dict[str, Merchant]:
    """The merchant that each id stands for now, which for a merged one has another id. Unknown ids are left out."""
    rulings = rulings_about(connection, ids=[id_ for id_ in ids if id_.isalnum() and id_.isascii()])
    current = {id_: rulings.current(id_) for id_ in ids if id_ in rulings.names}
    return {id_: Merchant(now, rulings.names[now]) for id_, now in current.items()}


def merchant_of(connection: sa.Connection, merchant_id: str) -> Merchant:
    if merchant_id not in (found := find_merchants(connection, [merchant_id])):
        raise InputError(f"the catalog has no merchant {merchant_id!r}")
    return found[merchant_id]


def search_merchants(connection: sa.Connection, text: str, limit: int = 20) -> list[Merchant]:
    """Those whose name, or a former one, holds the text, and the one whose id it is. The shortest names come first."""
    text = text.replace("\0", "")
    merchant, renames = tables.merchants.c, sa.select(_ruling.merchant_id).where(_ruling.action == "rename")
    named = tables.finished(tables.merchants, "merchant_id").order_by(sa.func.length(merchant.merchant_name))
    ids = [
        text,
        *connection.scalars(renames.where(_ruling.text.icontains(text, autoescape=True)).limit(limit)),
        *connection.scalars(named.where(merchant.merchant_name.icontains(text, autoescape=True)).limit(4 * limit)),
    ]
    return sorted(set(find_merchants(connection, ids).values()), key=lambda m: (len(m.merchant_name), m))[:limit]


def list_merchants(connection: sa.Connection) -> pa.Table:
    """Every merchant that has descriptors, with how many and the first of them, the largest first."""
    return by_merchant(all_rulings(connection).overlay()(stored.answers_where(connection)))


def by_merchant(answers: pa.Table) -> pa.Table:
    answers = answers.select(["merchant_id", "merchant_name", "descriptor"]).filter(answers["merchant_id"].is_valid())
    answers = answers.sort_by("descriptor")
    numbers = as_strings(answers["merchant_id"]).dictionary_encode().indices.to_numpy()
    _, firsts, sizes = np.unique(numbers, return_index=True, return_counts=True)
    merchants = answers.take(firsts).rename_columns({"descriptor": "example"}).add_column(2, "descriptors", [sizes])
    return merchants.take(np.argsort(-sizes, kind="stable"))


def descriptors_of(connection: sa.Connection, merchant_id: str) -> pa.Table:
    """The answers that have a merchant's current id."""
    answers = possible_members(connection, [merchant_id])
    answers = rulings_about(connection, answers).overlay()(answers)
    return answers.filter(pc.equal(answers["merchant_id"], merchant_id)).sort_by("descriptor")


def possible_members(connection: sa.Connection, merchant_ids: Iterable[str]) -> pa.Table:
    """The stored answers that these merchants had, or that rulings can have given them."""
    ids, more = set[str](), set(merchant_ids)
    while more := more - ids:
        ids |= more
        into = bulk.among(connection, _ruling.other_id, pa.array(more, STRING))
        more = {ruling.merchant_id for ruling in read_rulings(connection, into, _ruling.action == "merge").values()}
    owners = pa.array(ids, STRING)
    query = sa.select(_ruling.action, _ruling.digest).where(
        _ruling.action.in_(ASSIGNMENTS), _ruling.undone_at.is_(None)
    )
    assigned = bulk.read(connection, query.where(bulk.among(connection, _ruling.merchant_id, owners)))
    if set(assigned["action"].unique().to_pylist()) & set(PATTERNS):
        return stored.answers_where(connection)
    digests = assigned["digest"].to_numpy()
    owned = stored.owned_by(connection, np.concatenate([hash_strings(owners), digests]))
    return stored.distinct(concatenate([owned, stored.with_digests(connection, digests)]), "descriptor")
