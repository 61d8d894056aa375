"""The lookup job: ask providers about what matched nothing, and pass it on to review.

The providers are the catalog's places, then the brand table of every country, and then a web search if the user names
a server. Fees and transfers are never looked up.
"""

import logging
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from gpumatch.catalog import Catalog, bulk, stored, tables
from gpumatch.catalog.service_tables import connections, profiles, signatures
from gpumatch.compute.text import STRING
from gpumatch.merchants.settings import Settings
from gpumatch.service.overlay import read_charges
from gpumatch.service.profiles import BRAND_DETAILS, DETAILS, ENTITY, LOCATION, profile_id
from gpumatch.service.providers import NOBODY, BrandTable, Finding, Places, Provider, UnavailableError
from gpumatch.service.signatures import PENDING, REVIEWED, SCRAPER, Known, insert_missing, read_known, update_known

FOUND, NOT_FOUND, WAITING = "found", "not found", "waiting"
UNCONFIRMED = 0.3
"""This is the confidence in a name that nobody found."""
SECONDS_PER_COMMIT = 0.5
"""What was found is stored this often, since a web search takes seconds and the job may be cut short."""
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
    findings: dict[str, Finding | None] = {}
    stored_at = time.monotonic()
    for row in {some.known.signature: some.known for some in charges if some.known.status != REVIEWED}.values():
        finding, is_unknown = _ask(working, row), row.status == SCRAPER
        if not finding and is_unknown and len(working) < len(providers):
            counts[WAITING] += 1
            continue
        counts[FOUND if finding else NOT_FOUND] += 1
        # A name that nobody finds is proposed as a merchant of its own, as in a batch run.
        findings[row.signature] = finding or (Finding(NOBODY, row.name, UNCONFIRMED, {}) if is_unknown else None)
        if time.monotonic() > stored_at + SECONDS_PER_COMMIT:
            _store(catalog, findings)
            findings, stored_at = {}, time.monotonic()
    if findings:
        _store(catalog, findings)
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


def _store(catalog: Catalog, findings: dict[str, Finding | None]) -> None:
    """Give some signatures their findings, unless another process has looked them up meanwhile."""
    with catalog.reading() as connection:
        named = _merchants_named(connection, [finding.name for finding in findings.values() if finding])
    with catalog.writing() as connection:
        rows = read_known(connection, bulk.among(connection, signatures.c.signature, list(findings)), _AWAITS)
        for at, row in enumerate(rows):
            if finding := findings[row.signature]:
                rows[at] = _with_finding(connection, row, finding, named[finding.name])
        update_known(connection, [row._replace(awaits_lookup=False) for row in rows])


def _with_finding(connection: sa.Connection, row: Known, finding: Finding, named_id: str | None) -> Known:
    """Return a row with its finding, and add the profiles that it needs. A merchant may have that name already."""
    told = "Nobody found it." if finding.source == NOBODY else f"The {finding.source} gave {finding.name}."
    row = row._replace(status=PENDING, evidence=f"{row.evidence} {told}".strip())
    own_id = None if row.rival_id == row.matched_id else row.matched_id  # not the one that it was too far from
    if not row.entity_id and (matched := named_id or own_id):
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


def _merchants_named(connection: sa.Connection, names: list[str]) -> dict[str, str | None]:
    """Return the id of the first merchant that has each name. No index finds them, so ask for many at once."""
    digests, digest = stored.name_digests(pa.array(names, STRING)).tolist(), tables.merchants.c.digest
    query = tables.finished(tables.merchants, "digest", "merchant_id").where(bulk.among(connection, digest, digests))
    ids = {row.digest: row.merchant_id for row in connection.execute(query.order_by(tables.runs.c.revision.desc()))}
    return dict(zip(names, map(ids.get, digests), strict=True))


def _add_temporary(connection: sa.Connection, id_: str, kind: str, finding: Finding, known: Mapping[str, Any]) -> None:
    """Add a profile that stays temporary until a person accepts it."""
    profile = id_, kind, finding.name, finding.source, True, *map(known.get, DETAILS)
    insert_missing(connection, profiles, ("id", "kind", "name", "source", "is_temporary", *DETAILS), [profile])
