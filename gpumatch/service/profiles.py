"""Profiles: entities, facilitators and locations, with their details."""

from functools import lru_cache
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from gpumatch.catalog.merchants import find_merchants
from gpumatch.catalog.service_tables import connections, profiles
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import STRING
from gpumatch.merchants.answers.ids import ids_of_named
from gpumatch.merchants.settings import Settings

ENTITY, FACILITATOR, LOCATION = "entity", "facilitator", "location"
DETAILS = ("logo", "website", "category", "address", "city", "region", "postcode", "lat", "lon")


def profile_id(kind: str, name: str) -> str:
    """For a facilitator or a location. It starts with f or l, where an entity's starts with m."""
    merchant_id: str = ids_of_named(pa.array([name], STRING))[0].as_py()
    return kind[0] + merchant_id[1:]


def plain_postcode(postcode: str | None) -> str | None:
    return "".join(filter(str.isalnum, postcode or "")).upper() or None


def survivor_of(connection: sa.Connection, id_: str) -> str:
    """The facilitator or location that an id stands for now."""
    while merged_into := connection.scalar(sa.select(profiles.c.merged_into).where(profiles.c.id == id_)):
        id_ = merged_into
    return id_


def brands_of(merchant_ids: Any, settings: Settings) -> pa.Table:
    """Each one's row of the brand table, or nulls."""
    found = _brand_ids(settings).find(merchant_ids)
    return settings.brands().table.take(pa.array(found, mask=found < 0))


@lru_cache(8)
def _brand_ids(settings: Settings) -> StringIndex:
    return StringIndex(ids_of_named(settings.brands().table["name"]))


def read_profile(connection: sa.Connection, id_: str, settings: Settings | None = None) -> dict[str, Any] | None:
    """With the ids of its `parents`. A merged id gives the survivor, and an entity without a row has version 0."""
    if not (id_.isascii() and id_.isalnum()):
        return None
    merchant = find_merchants(connection, [id_]).get(id_)
    query = sa.select(profiles).where(
        profiles.c.id == (merchant.merchant_id if merchant else survivor_of(connection, id_))
    )
    profile = dict(connection.execute(query).mappings().first() or {})
    profile.pop("merged_into", None)
    if merchant:
        blank = dict.fromkeys(DETAILS) | {"kind": ENTITY, "source": "catalog", "is_temporary": False, "version": 0}
        (brand,) = brands_of(pa.array([merchant.merchant_id], STRING), settings or Settings()).to_pylist()
        blank |= {detail: brand.get(detail) or None for detail in DETAILS}
        profile = blank | profile | {"id": merchant.merchant_id, "name": merchant.merchant_name}
    if not profile:
        return None
    parents = sa.select(connections.c.parent_id).where(connections.c.profile_id == profile["id"])
    return profile | {"parents": sorted(connection.scalars(parents))}
