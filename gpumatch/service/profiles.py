"""Profiles: entities, facilitators and locations, with their details."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, Literal

import pyarrow as pa
import sqlalchemy as sa

from gpumatch.catalog import bulk
from gpumatch.catalog.merchants import find_merchants
from gpumatch.catalog.rulings import all_rulings
from gpumatch.catalog.service_tables import connections, profiles
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import STRING
from gpumatch.merchants.rules.matching import id_of_named
from gpumatch.merchants.settings import Settings

ENTITY, FACILITATOR, LOCATION = "entity", "facilitator", "location"
DETAILS = ("logo", "website", "category", "address", "city", "region", "postcode", "lat", "lon")
Profile = dict[str, Any]


def profile_id(kind: str, name: str) -> str:
    """Return the id of a facilitator or a location. It starts with f or l, where an entity's starts with m."""
    return kind[0] + id_of_named(name)[1:]


def kind_of(id_: str) -> str:
    return {"f": FACILITATOR, "l": LOCATION}.get(id_[:1], ENTITY)


def plain_postcode(postcode: str | None) -> str | None:
    return "".join(filter(str.isalnum, postcode or "")).upper() or None


def brands_of(merchant_ids: Any, settings: Settings) -> pa.Table:
    """Return each merchant's row of the brand table, or nulls."""
    found = _brand_ids(settings).find(merchant_ids)
    return settings.brands().table.take(pa.array(found, mask=found < 0))


@lru_cache(8)
def _brand_ids(settings: Settings) -> StringIndex:
    return StringIndex(settings.brands().table["merchant_id"])


def read_profile(connection: sa.Connection, id_: str, settings: Settings) -> Profile | None:
    """Return a profile with the ids of its `parents`. A merged id gives the survivor."""
    for profile in read_profiles(connection, [id_], settings):
        return profile | {"parents": connected(connection, profile["id"], "parents")}
    return None


def read_profiles(connection: sa.Connection, ids: Iterable[str], settings: Settings) -> list[Profile]:
    """Return the profiles that exist among some ids. A detail is a person's, or else a lookup's or the brand's."""
    rulings = all_rulings(connection)
    wanted = pa.array(dict.fromkeys(rulings.current(id_) for id_ in ids if id_.isascii() and id_.isalnum()), STRING)
    if not len(wanted):
        return []
    query = profiles.select().where(bulk.among(connection, profiles.c.id, wanted))
    rows = {row["id"]: dict(row) for row in connection.execute(query).mappings()}
    merchants, listed = find_merchants(connection, wanted.to_pylist()), []
    for id_, brand in zip(wanted.to_pylist(), brands_of(wanted, settings).to_pylist(), strict=True):
        row, kind = rows.get(id_, {}), kind_of(id_)
        if kind == ENTITY:
            name = merchants[id_].merchant_name if id_ in merchants else None
        else:
            name = rulings.names.get(id_, row.get("name"))
        if name is None:
            continue
        source = "review" if ("create", id_) in rulings.latest else row.get("source", "catalog")
        is_temporary = row.get("is_temporary", False) and ("confirm", id_) not in rulings.latest
        profile = {"id": id_, "kind": kind, "name": name, "source": source, "is_temporary": is_temporary}
        for detail in DETAILS:
            if (ruled := rulings.detail(id_, detail)) is not None:
                profile[detail] = float(ruled) if ruled and detail in ("lat", "lon") else ruled or None
            else:
                profile[detail] = row[detail] if row.get(detail) is not None else brand.get(detail) or None
        listed.append(profile)
    return listed


def connected(connection: sa.Connection, id_: str, side: Literal["parents", "children"]) -> list[str]:
    """Return the ids of the profiles that one belongs to, or of those that belong to it."""
    rulings, own = all_rulings(connection), int(side == "children")
    ends = connections.c.profile_id, connections.c.parent_id
    found = connection.execute(sa.select(*ends).where(ends[own].in_(rulings.sources(id_))))
    links = {(rulings.current(child), rulings.current(parent)): True for child, parent in found} | rulings.links
    return sorted({pair[1 - own] for pair, is_linked in links.items() if is_linked and pair[own] == id_} - {id_})
