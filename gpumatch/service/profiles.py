"""Profiles: entities, facilitators and locations, with their details."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, Literal

import sqlalchemy as sa

from gpumatch.catalog import bulk
from gpumatch.catalog.merchants import find_merchants
from gpumatch.catalog.rulings import all_rulings
from gpumatch.catalog.service_tables import connections, profiles
from gpumatch.merchants.rules.matching import id_of_named
from gpumatch.merchants.settings import Settings

ENTITY, FACILITATOR, LOCATION = "entity", "facilitator", "location"
BRAND_DETAILS = ("logo", "website", "category")
DETAILS = (*BRAND_DETAILS, "address", "city", "region", "postcode", "lat", "lon")
Profile = dict[str, Any]


def profile_id(kind: str, name: str) -> str:
    """Return the id of a facilitator or a location. It starts with f or l, where an entity's starts with m."""
    return kind[0] + id_of_named(name)[1:]


def kind_of(id_: str) -> str:
    """Return the kind of profile that an id is of."""
    return {"f": FACILITATOR, "l": LOCATION}.get(id_[:1], ENTITY)


def plain_postcode(postcode: str | None) -> str | None:
    """Return a postcode in upper case and without spaces."""
    return "".join(filter(str.isalnum, postcode or "")).upper() or None


@lru_cache(8)
def brands_by_id(settings: Settings) -> dict[str, Profile]:
    """Return each brand's name and BRAND_DETAILS by its merchant id. Of two brands with one id, the first counts."""
    brands = settings.brands().table.select(["merchant_id", "name", *BRAND_DETAILS]).to_pylist()
    by_id: dict[str, Profile] = {}
    for brand in brands:
        by_id.setdefault(brand["merchant_id"], brand)
    return by_id


def read_profile(connection: sa.Connection, id_: str, settings: Settings) -> Profile | None:
    """Return a profile with the ids of its `parents`. A merged id gives the survivor."""
    for profile in read_profiles(connection, [id_], settings):
        return profile | {"parents": connected(connection, profile["id"], "parents")}
    return None


def read_profiles(connection: sa.Connection, ids: Iterable[str], settings: Settings) -> list[Profile]:
    """Return the profiles that exist among some ids. A detail is a person's, or else a lookup's or the brand's."""
    rulings = all_rulings(connection)
    wanted = list(dict.fromkeys(rulings.current(id_) for id_ in ids if id_.isascii() and id_.isalnum()))
    if not wanted:
        return []
    query = profiles.select().where(bulk.among(connection, profiles.c.id, wanted))
    rows = {row["id"]: dict(row) for row in connection.execute(query).mappings()}
    merchants, listed = find_merchants(connection, wanted), []
    for id_ in wanted:
        row, brand, kind = rows.get(id_, {}), brands_by_id(settings).get(id_, {}), kind_of(id_)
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
    rulings, ends = all_rulings(connection), (connections.c.profile_id, connections.c.parent_id)
    own, other = (0, 1) if side == "parents" else (1, 0)
    found = connection.execute(sa.select(*ends).where(ends[own].in_(rulings.sources(id_))))
    links = {(rulings.current(child), rulings.current(parent)): True for child, parent in found} | rulings.links
    return sorted({pair[other] for pair, is_linked in links.items() if is_linked and pair[own] == id_} - {id_})
