"""The providers that the lookup job asks about a name without using the network."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from rapidfuzz import fuzz, process

from gpumatch.catalog import Catalog
from gpumatch.errors import GpumatchError
from gpumatch.jobs.places_directory import Directory
from gpumatch.merchants.settings import Settings
from gpumatch.service.matching import is_same_shop
from gpumatch.service.profiles import DETAILS, brands_by_id, plain_postcode
from gpumatch.service.signatures import Known
from gpumatch.service.signing import letters, tokens

SHORTEST_NAME = 5
"""A name with fewer letters is like too many others."""
SEARCHED_WORDS = 2
NOBODY = "descriptor"
"""This is the source of a profile that no provider found, and that has only its descriptor's name."""


@dataclass(frozen=True)
class Finding:
    """What a provider knows of a name."""

    source: str
    name: str
    confidence: float
    details: Mapping[str, Any]
    place_id: str | None = None
    """It is given if the finding is the very shop that was paid."""


class UnavailableError(GpumatchError):
    """A provider could not answer, which is not the same as finding nothing."""


Provider = Callable[[Known], Finding | None]


@lru_cache(8)
class BrandTable:
    """It finds any country's brands, with up to a letter in ten wrong. That is safe because a person sees them."""

    def __init__(self, settings: Settings) -> None:
        self._brands = list(brands_by_id(settings).values())
        self._names = [letters(brand["name"]) for brand in self._brands]

    def __call__(self, row: Known) -> Finding | None:
        if row.entity_id or len(name := letters(row.name)) < SHORTEST_NAME:
            return None
        if not (best := process.extractOne(name, self._names, scorer=fuzz.ratio, score_cutoff=90)):
            return None
        brand = self._brands[best[2]]
        return Finding("brand table", brand["name"], 0.6, {detail: brand.get(detail) or None for detail in DETAILS})


class Places:
    """It finds the only place of a name in the postcode, or else in the town, or else anywhere."""

    def __init__(self, catalog: Catalog) -> None:
        self._directory = Directory(catalog)

    def __call__(self, row: Known) -> Finding | None:
        name, postcode = row.entity_name or row.name, plain_postcode(row.postcode)
        if not row.entity_id and len(letters(name)) < SHORTEST_NAME:
            return None
        words = tokens(name)[:SEARCHED_WORDS] + tokens(row.city or "")[:SEARCHED_WORDS]
        listed = self._directory.search(text=" ".join(words), limit=200)["places"] if words else []
        places = [self._details(at["place_id"]) for at in listed if at["name"] and is_same_shop(name, at["name"])]
        places = [place for place in places if not postcode or place["postcode"] == postcode]
        if len(places) != 1:
            return None
        (place,) = places
        details = {detail: place.get(detail) for detail in DETAILS}
        if postcode or row.city:
            return Finding("places", place["name"], 0.8, details, place["id"])
        return Finding("places", place["name"], 0.6, details)

    def _details(self, place_id: str) -> dict[str, Any]:
        place = self._directory.place(place_id) or {"fields": {}}
        values = {name: field["value"] for name, field in place["fields"].items()}
        values = {name: ", ".join(value) if isinstance(value, list) else value for name, value in values.items()}
        return values | {"id": place_id, "postcode": plain_postcode(values.get("postcode"))}
