"""The lookup job: ask providers about what matched nothing, and pass it on to review.

The providers are the catalog's places, then the brand table of every country, and then a web search if the user names
a server. Fees and transfers are never looked up.
"""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from gpumatch.catalog import Catalog, stored, tables
from gpumatch.catalog.service_tables import connections, profiles, signatures
from gpumatch.compute.text import STRING
from gpumatch.merchants.settings import Settings
from gpumatch.service.overlay import read_charges
from gpumatch.service.profiles import BRAND_DETAILS, DETAILS, ENTITY, LOCATION, profile_id
from gpumatch.service.providers import BrandTable, Finding, Places, Provider, UnavailableError
from gpumatch.service.signatures import PENDING, REVIEWED, SCRAPER, Known, insert_missing, read_known, update_known

FOUND, NOT_FOUND, WAITING = "found", "not found", "waiting"
UNCONFIRMED = 0.3
"""This is the confidence in a name that nobody found."""
_AWAITS = signatures.c.awaits_lookup == sa.true()
logger = logging.getLogger("gpumatch")


def providers_for(catalog: Catalog, settings: Settings, searxng: str | None = None) -> list[Provider]:
    """Return the providers to ask. Descriptors are private, so none leaves the machine unless a server is named."""
    local: list[Provider] = [Places(catalog), BrandTable(settings)]
    if not searxng:
        return local
    from gpumatch.service.web_search import WebSearch

    return [*local, WebSearch(searxng)]


def look_up(catalog: Catalog, providers: Sequence[Provider]) -> Counter[str]:
    """Look up what awaits it. Return how many signatures were found, were not, and wait for a provider."""
    working, counts = list(providers), Counter[str]()
    with catalog.reading() as connection:
        charges = read_charges(connection, _AWAITS)
    for row in {some.known.signature: some.known for some in charges if some.known.status != REVIEWED}.values():
        finding = _ask(working, row)
        if not finding and len(working) < len(providers) and row.status == SCRAPER:
            counts[WAITING] += 1
            continue
        with catalog.writing() as connection:
            for found in read_known(connection, signatures.c.signature == row.signature, _AWAITS):
                update_known(connection, _with_finding(connection, found, finding)._replace(awaits_lookup=False))
        counts[FOUND if finding else NOT_FOUND] += 1
    return counts


def _ask(working: list[Provider], row: Known) -> Finding | None:
    """Return the first provider's finding. One that is unavailable is dropped from the list."""
    for provider in list(working):
        try:
            if finding := provider(row):
                return finding
        except UnavailableError as error:
            logger.warning("%s", error)
            working.remove(provider)
    return None


def _with_finding(connection: sa.Connection, row: Known, finding: Finding | None) -> Known:
    """Return the row with its finding. Without one, it is proposed as a merchant of its own, as in a batch run."""
    if not finding and row.status != SCRAPER:
        return row
    told = f"The {finding.source} gave {finding.name}." if finding else "Nobody found it."
    finding = finding or Finding("descriptor", row.name, UNCONFIRMED, {})
    row = row._replace(status=PENDING, evidence=f"{row.evidence} {told}".strip())
    own_id = None if row.rival_id == row.matched_id else row.matched_id  # not the one that it was too far from
    if not row.entity_id and (matched := _named(connection, finding.name) or own_id):
        name = stored.merchant_names(connection, pa.array([matched], STRING))[0].as_py()
        row = row._replace(matched_id=matched, entity_id=matched, entity_name=name, confidence=finding.confidence)
        if matched == own_id:
            details = {detail: finding.details.get(detail) for detail in BRAND_DETAILS}
            _add_temporary(connection, matched, ENTITY, finding, details)
    if finding.place_id:
        location_id = profile_id(LOCATION, finding.place_id)
        row = row._replace(location_id=location_id, location_of=row.entity_id)
        _add_temporary(connection, location_id, LOCATION, finding, finding.details)
        if row.entity_id:
            insert_missing(connection, connections, ("profile_id", "parent_id"), [(location_id, row.entity_id)])
    return row


def _named(connection: sa.Connection, name: str) -> str | None:
    """Return the merchant that has this name already."""
    (digest,) = stored.name_digests(pa.array([name], STRING)).tolist()
    query = tables.finished(tables.merchants, "merchant_id").where(tables.merchants.c.digest == digest)
    merchant_id: str | None = connection.scalar(query.order_by(tables.runs.c.revision))
    return merchant_id


def _add_temporary(connection: sa.Connection, id_: str, kind: str, finding: Finding, known: Mapping[str, Any]) -> None:
    """Add a profile that stays temporary until a person accepts it."""
    profile = id_, kind, finding.name, finding.source, True, *map(known.get, DETAILS)
    insert_missing(connection, profiles, ("id", "kind", "name", "source", "is_temporary", *DETAILS), [profile])
