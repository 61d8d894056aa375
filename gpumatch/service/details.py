"""A transaction's category, website, town and region, as a batch run gives them.

A signature stores what does not depend on the transaction's MCC or on rulings. Those are applied to each answer.
"""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gpumatch.catalog import stored
from gpumatch.compute.device import CPU
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.merchants.enrichment.categories import CATEGORIES, CODES
from gpumatch.merchants.enrichment.details import find_details
from gpumatch.merchants.enrichment.listed import Listed
from gpumatch.merchants.enrichment.subjects import Subjects
from gpumatch.merchants.reading.record import MERCHANT
from gpumatch.merchants.rows.counting import NO_MCC
from gpumatch.merchants.rules.log import Rulings
from gpumatch.merchants.settings import Settings
from gpumatch.service.signatures import Answer, Known

REMEMBERED_ENTITIES = 1 << 14
_CATEGORY_OR_NONE = (*CATEGORIES, None)
"""Position -1 gives None."""


class StoredDetails(NamedTuple):
    """The fields of a signature that hold its details."""

    category: str | None
    website: str | None
    line_town: str | None
    line_region: str | None
    is_category_listed: bool


def stored_details(answers: pa.Table, settings: Settings) -> list[StoredDetails]:
    """Return the details that a catalog's answers have when no MCC is given."""
    subjects, no_codes = Subjects.of_table(answers, CPU), np.full(len(answers), NO_MCC, np.int32)
    subjects = replace(subjects, descriptors=replace(subjects.descriptors, mcc_low=no_codes, mcc_high=no_codes))
    (found,) = Runner().fetch(find_details(Runner(), Parts([subjects]), settings))
    texts = (text.to_arrow().to_pylist() for text in (found.website, found.town, found.region))
    rows = zip(found.category.tolist(), *texts, found.is_listed.tolist(), strict=True)
    return [
        StoredDetails(_CATEGORY_OR_NONE[category], website or None, town or None, region or None, is_listed)
        for category, website, town, region, is_listed in rows
    ]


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
            category, brands_website, *_, is_listed = self._of_entity(ruled.entity_id, ruled.entity_name)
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

    def _find_for_entity(self, id_: str | None, name: str | None) -> StoredDetails:
        """Return the details that an entity has whatever the descriptor."""
        blank = pa.table({"descriptor": [""]})
        answers = stored.as_answers(blank, merchant_id=id_, merchant_name=name, merchant_type=MERCHANT)
        return stored_details(answers, self._settings)[0]

    def _find_for_code(self, mcc: str) -> list[str | None]:
        """Return the category that an MCC decides, and the one that it suggests."""
        codes = np.array([int(mcc) or NO_MCC])
        return [_CATEGORY_OR_NONE[category] for (category,) in self._listed.by_codes(codes, codes)]
