"""A transaction's category, website, town and region, as a batch run gives them.

A signature stores what does not depend on the transaction's MCC or on rulings. Those are applied to each answer.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from gpumatch.catalog import Catalog, bulk
from gpumatch.catalog.live import LiveMatcher
from gpumatch.catalog.service_tables import progress, signatures
from gpumatch.compute.arrow import with_columns
from gpumatch.compute.device import CPU
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.compute.text import STRING
from gpumatch.merchants.enrichment.categories import CATEGORIES, CODES
from gpumatch.merchants.enrichment.details import find_details
from gpumatch.merchants.enrichment.listed import Listed
from gpumatch.merchants.enrichment.subjects import Subjects
from gpumatch.merchants.reading.record import MERCHANT
from gpumatch.merchants.rows.counting import as_counts
from gpumatch.merchants.rules.log import Rulings
from gpumatch.merchants.settings import Settings
from gpumatch.service.signatures import Answer, Known
from gpumatch.service.signing import PLACE_PARTS, Signed
from gpumatch.service.view import current_signer

STORED = ("category", "website", "line_town", "line_region", "is_category_listed")
"""The fields of a signature that hold its details."""
ROWS_AT_ONCE = 5_000
_WITH_WEBSITE = sa.select(*signatures.c["entity_id", "website"]).where(signatures.c.website.is_not(None)).distinct()
_WEBSITES = bulk.Query(lambda among: _WITH_WEBSITE.where(among(signatures.c.entity_id)))
REMEMBERED_ENTITIES = 1 << 14


def with_stored_details(answers: pa.Table, signed: Sequence[Signed], settings: Settings) -> pa.Table:
    """Return a catalog's answers with the STORED columns, given each one's signature."""
    places = {part: pa.array([one.place[at] for one in signed], STRING) for at, part in enumerate(PLACE_PARTS)}
    return _with_details(with_columns(answers, **places), settings)


def _with_details(answers: pa.Table, settings: Settings) -> pa.Table:
    no_codes = pa.nulls(len(answers), pa.int32())
    subjects = Subjects.of_table(with_columns(answers, mcc_low=no_codes, mcc_high=no_codes), CPU)
    (details,) = Runner().fetch(find_details(Runner(), Parts([subjects]), settings))
    return with_columns(answers, **dict(zip(STORED, [*details.as_strings(), details.is_listed], strict=True)))


def with_known_websites(connection: sa.Connection, answers: pa.Table) -> pa.Table:
    """Give the answers that have no website the one that another signature of their merchant has."""
    rows = list(zip(answers["merchant_id"].to_pylist(), answers["website"].to_pylist(), strict=True))
    if not (ids := list({id_ for id_, website in rows if id_ and not website})):
        return answers
    known = dict(_WEBSITES.rows(connection, ids))
    return with_columns(answers, website=pa.array([website or known.get(id_) for id_, website in rows], STRING))


def fill_in_details(catalog: Catalog, settings: Settings) -> None:
    """Find the details of the signatures that an earlier version stored. It is safe to interrupt."""
    with catalog.reading() as connection:
        if not connection.scalar(sa.select(progress.c.lacks_details)):
            return
        rows = bulk.read(connection, sa.select(*signatures.c["signature", "descriptor"]).order_by("descriptor"))
        signer = current_signer(connection, settings)
    live, update = LiveMatcher(catalog, settings), signatures.update().filter_by(signature=sa.bindparam("key"))
    for start in range(0, len(rows), ROWS_AT_ONCE):
        part = rows.slice(start, ROWS_AT_ONCE)
        descriptors = part["descriptor"].to_pylist()
        answers = live.before_rulings(descriptors, None, remember=False)
        details = with_stored_details(answers, signer.sign_all(descriptors), settings).select(STORED)
        with catalog.writing() as connection:
            connection.execute(update, details.append_column("key", part["signature"]).to_pylist())
    with catalog.writing() as connection:
        connection.execute(progress.update().values(lacks_details=False))


class Detailer:
    """It gives the last four fields of an answer. Threads can share one."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._listed = settings, Listed.of(settings, CPU)
        self._of_entity = lru_cache(REMEMBERED_ENTITIES)(self._find_for_entity)
        self._of_code = lru_cache(CODES)(self._find_for_code)

    def fields(self, found: Known, ruled: Known, mcc: str | None, rulings: Rulings) -> Answer:
        """Return the details of a transaction whose signature was `found`, and is `ruled` with the rulings over it."""
        category, website, is_listed = found.category, found.website, found.is_category_listed
        is_moved = ruled.entity_id not in (None, found.matched_id)
        if is_moved or (ruled.entity_name != found.entity_name and not is_listed):
            category, brands_website, is_listed = self._of_entity(ruled.entity_id, ruled.entity_name)
            website = brands_website or (None if found.is_category_listed else website)
        if mcc and not is_listed and (ruled.entity_id or found.matched_id):
            decided, suggested = self._of_code(mcc)
            category = decided or category or suggested
        if rulings.entries and (id_ := ruled.entity_id or found.matched_id):
            if (ruled_website := rulings.detail(id_, "website")) is not None:
                website = ruled_website
            if (ruled_category := rulings.detail(id_, "category")) is not None:
                category = self._listed.ruled_categories.get(ruled_category.lower(), category)
        return {
            "merchant_category": category or None,
            "merchant_website": website or None,
            "merchant_town": found.line_town,
            "merchant_region": found.line_region,
        }

    def _find_for_entity(self, id_: str | None, name: str | None) -> tuple[Any, ...]:
        """Return the category and website that an entity has whatever the descriptor, and whether it is listed."""
        texts = dict.fromkeys(("product", "facilitator", "town", "region", "domain"), "")
        texts |= {"merchant_id": id_ or "", "merchant_name": name or "", "merchant_type": MERCHANT}
        columns = {column: pa.array([text], STRING) for column, text in texts.items()}
        answers = with_columns(as_counts(pa.chunked_array([[""]], STRING)), **columns)
        (row,) = _with_details(answers, self._settings).to_pylist()
        return row["category"], row["website"], row["is_category_listed"]

    def _find_for_code(self, mcc: str) -> list[str | None]:
        """Return the category that an MCC decides, and the one that it suggests."""
        counts = as_counts(pa.chunked_array([[""]], STRING), codes=pa.chunked_array([[mcc]], STRING))
        codes = counts["mcc_low"].fill_null(-1).to_numpy()
        return [CATEGORIES[category] if category >= 0 else None for (category,) in self._listed.by_codes(codes, codes)]
