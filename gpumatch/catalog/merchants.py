"""The catalog's merchants as the rulings leave them."""

import re
from collections.abc import Collection
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from gpumatch.catalog import stored
from gpumatch.catalog.rulings import all_rulings, is_merchant_id
from gpumatch.compute.partitions import concatenate
from gpumatch.compute.string_index import hash_strings
from gpumatch.compute.text import STRING
from gpumatch.errors import InputError
from gpumatch.merchants.rules.matching import ID_PATTERN, name_ids
from gpumatch.merchants.rules.rule import PATTERNS


class Merchant(NamedTuple):
    """A merchant's present id and display name."""

    merchant_id: str
    merchant_name: str


def find_merchants(connection: sa.Connection, ids: Collection[str]) -> dict[str, Merchant]:
    """Return the merchant that each id stands for now, which a merge can change. Unknown ids are left out."""
    rulings = all_rulings(connection)
    current = {id_: rulings.current(id_) for id_ in ids if id_.isalnum() and id_.isascii() and is_merchant_id(id_)}
    found = stored.merchant_names(connection, pa.array(current.values(), STRING)).to_pylist()
    named = ((id_, now, rulings.names.get(now, name)) for (id_, now), name in zip(current.items(), found, strict=True))
    return {id_: Merchant(now, name) for id_, now, name in named if name is not None}


def merchant_of(connection: sa.Connection, merchant_id: str) -> Merchant:
    """Return the merchant that an id stands for now, and refuse an unknown id."""
    if merchant_id not in (found := find_merchants(connection, [merchant_id])):
        hint = "" if re.match(ID_PATTERN, merchant_id) else "; give its id, which `gpumatch catalog merchants` lists"
        raise InputError(f"the catalog has no merchant {merchant_id!r}{hint}")
    return found[merchant_id]


def list_merchants(connection: sa.Connection) -> pa.Table:
    """Return every merchant that has descriptors, with how many and the first of them, the largest first."""
    return by_merchant(all_rulings(connection).overlay(stored.answers_where(connection)))


def by_merchant(answers: pa.Table) -> pa.Table:
    """Return each merchant's id and name, how many descriptors it has and the first of them, the largest first."""
    figures = [("merchant_name", "min"), ("descriptor", "count"), ("descriptor", "min")]
    merchants = answers.group_by("merchant_id").aggregate(figures).filter(pc.field("merchant_id").is_valid())
    merchants = merchants.rename_columns(["merchant_id", "merchant_name", "descriptors", "example"])
    return merchants.sort_by([("descriptors", "descending"), ("example", "ascending")])


def descriptors_of(connection: sa.Connection, merchant_id: str) -> pa.Table:
    """Return the stored answers that have a merchant's current id."""
    rulings = all_rulings(connection)
    ids = set(rulings.sources(merchant_id))
    assigned = [entry for entry in rulings.entries if entry.merchant_id in ids]
    if any(entry.action in PATTERNS for entry in assigned):
        answers = stored.answers_where(connection)
    else:
        names = [entry.text for entry in assigned if entry.action == "name"]
        texts = [entry.text for entry in assigned if entry.action in ("exact", "order")]
        owned = stored.owned_by(connection, hash_strings(pa.array([*ids, *names], STRING)))
        given = stored.with_digests(connection, stored.descriptor_digests(pa.array(texts, STRING)))
        answers = stored.distinct(concatenate([owned, given]), "descriptor")
    return rulings.overlay(answers).filter(pc.field("merchant_id") == merchant_id).sort_by("descriptor")


def descriptors_named(connection: sa.Connection, ids: pa.Array) -> pa.Table:
    """Return the stored answers of some cleaned names, given the names' ids, whichever merchants have them."""
    answers = stored.owned_by(connection, hash_strings(ids))
    return all_rulings(connection).overlay(answers.filter(pc.is_in(name_ids(answers["words"]), ids)))
