"""Finding places by text, category, area and distance, with a scan of their listings."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.arrow import EMPTY, with_columns
from gpumatch.compute.folding import fold
from gpumatch.compute.text import STRING, Text
from gpumatch.errors import InputError
from gpumatch.places.identity import spelled
from gpumatch.places.ledger import LISTED_FIELDS
from gpumatch_kernels.primitives import Array

EARTH_RADIUS = 6_371_000
LARGEST_PAGE = 200
MOST_WORDS = 20
_SPACE, _COMMA = pa.scalar(" ", STRING), pa.scalar(",", STRING)
_UNSPACED_SCRIPTS = "\u0e00"
"""The scripts from Thai on are written without spaces."""


@dataclass(frozen=True)
class PlaceQuery:
    text: str | None = None
    """Each of its words must start a word of the name, address, city or category."""
    category: str | None = None
    box: tuple[float, float, float, float] | None = None
    """Its sides are given as south, west, north and east."""
    near: tuple[float, float] | None = None
    radius_m: float | None = None

    def __post_init__(self) -> None:
        for lat, lon in filter(None, (self.near, self.box and self.box[:2], self.box and self.box[2:])):
            if not (abs(lat) <= 90 and abs(lon) <= 180):
                raise InputError(f"{lat}, {lon} is not a latitude and longitude")
        if self.box and self.box[0] > self.box[2]:
            raise InputError("a box is south, west, north, east")
        if self.radius_m is not None and not (self.near and self.radius_m >= 0):
            raise InputError("a radius needs a point to be near, and cannot be negative")
        if (self.text or "").strip() and not _words(self.text):
            raise InputError("the text to search for has no letters or digits")
        if len(_words(self.text)) > MOST_WORDS:
            raise InputError(f"a search takes at most {MOST_WORDS} words")


def page_of(limit: int, offset: int) -> slice:
    if not 1 <= limit <= LARGEST_PAGE or offset < 0:
        raise InputError(f"limit must be from 1 to {LARGEST_PAGE}, and offset at least 0")
    return slice(offset, offset + limit)


def searchable(places: pa.Table) -> pa.Table:
    """Return the ledger's places, with the text that is searched. Retired places are `gone`."""
    texts = {field: _folded(places[field]) for field in LISTED_FIELDS}
    words = pc.binary_join_element_wise(EMPTY, *texts.values(), _SPACE)
    listed = pc.replace_substring_regex(_folded(places["category"], _keeping_commas), " ?, ?", ",")
    categories = pc.binary_join_element_wise(EMPTY, listed, EMPTY, _COMMA)
    gone = places["successor"].is_valid()
    return with_columns(
        places, words=words, name_bytes=pc.binary_length(texts["name"]), categories=categories, gone=gone
    )


def search(listings: pa.Table, query: PlaceQuery, page: slice) -> dict[str, Any]:
    """Return a page of places, the nearest or else the best named first. Ties go by id, so pages never overlap."""
    for word in _words(query.text):
        listings = listings.filter(pc.match_substring(listings["words"], word))
    if query.category is not None:
        wanted = _folded(pa.array([query.category]))[0].as_py()
        listings = listings.filter(pc.match_substring(listings["categories"], f",{wanted},"))
    lat, lon = to_numpy(listings["lat"]), to_numpy(listings["lon"])
    is_inside, cost = np.ones(len(listings), bool), np.zeros(len(listings))
    if query.box:
        south, west, north, east = query.box
        is_between = (lon >= west) & (lon <= east) if west <= east else (lon >= west) | (lon <= east)
        is_inside &= (lat >= south) & (lat <= north) & is_between
    if query.near:
        cost = _metres(lat, lon, *query.near)
        is_inside &= cost <= (np.inf if query.radius_m is None else query.radius_m)
    elif query.text:
        ends = to_numpy(listings["name_bytes"])
        outside = sum(to_numpy(pc.find_substring(listings["words"], word)) > ends for word in _words(query.text))
        cost = ends + outside * (ends.max(initial=0) + 1)
    found = pa.table({"cost": cost, "place": listings["place"], "row": np.arange(len(listings))}).filter(is_inside)
    order = [("cost", "ascending"), ("place", "ascending")]
    best = found.take(pc.select_k_unstable(found, min(page.stop, len(found)), order)) if len(found) else found
    rows = best["row"][page].to_pylist()
    return {"total": len(found), "places": [_listed(listings, row, cost[row] if query.near else None) for row in rows]}


def with_words(rows: pa.Table, columns: list[str], text: str) -> pa.Table:
    """Return the rows in which each word of the text starts a word of one of some columns."""
    for word in _words(text)[:MOST_WORDS]:
        words = pc.binary_join_element_wise(EMPTY, *(_folded(rows[name]) for name in columns), _SPACE)
        rows = rows.filter(pc.match_substring(words, word))
    return rows


def _listed(listings: pa.Table, row: int, metres: float | None) -> dict[str, Any]:
    one = listings.slice(row, 1)
    listed = one.select(["slug", *LISTED_FIELDS, "lat", "lon"]).to_pylist()[0]
    distance = {} if metres is None else {"distance_m": round(float(metres), 1)}
    return {"place_id": spelled(to_numpy(one["place"]))[0].as_py(), **listed, **distance}


def _words(text: str | None) -> list[str]:
    """Return the text's words, with a space before each unless its script is written without spaces."""
    words = _folded(pa.array([text], STRING))[0].as_py().split()
    return [word if word[0] >= _UNSPACED_SCRIPTS else f" {word}" for word in words]


def _folded(texts: Any, respell: Any = fold) -> pa.Array:
    return Text.of(texts).translate(respell).to_arrow()


def _keeping_commas(character: str) -> str:
    return character if character == "," else fold(character)


def _metres(lat: Array, lon: Array, from_lat: float, from_lon: float) -> Array:
    """Return the distances from a point, by the haversine formula."""
    north, east = np.radians(lat - from_lat), np.radians(lon - from_lon)
    chord = np.sin(north / 2) ** 2 + np.cos(np.radians(lat)) * np.cos(np.radians(from_lat)) * np.sin(east / 2) ** 2
    metres: Array = 2 * EARTH_RADIUS * np.arcsin(np.sqrt(np.minimum(chord, 1)))
    return metres
