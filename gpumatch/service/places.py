"""The places API. Its examples work on a catalog of examples/places."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Path, Query
from pydantic import BaseModel, Field

from gpumatch.errors import InputError
from gpumatch.jobs.places.search import LARGEST_PAGE, MOST_WORDS
from gpumatch.jobs.places_directory import Directory
from gpumatch.service.refusals import found

RECORD = "/records/{source}/{record_id:path}"
NOT_FOUND: dict[int | str, dict[str, Any]] = {404: {"description": "There is no such place or record"}}


def _example(value: Any) -> dict[str, Any]:
    """Swagger UI fills its form from these, and not from a schema's `examples`."""
    return {"openapi_examples": {"example": {"value": value}}}


Source = Annotated[str, Path(description="The provider, as batch runs name it", **_example("yellow"))]
RecordId = Annotated[str, Path(description="The provider's own id", **_example("102"))]
WORDS = f"Up to {MOST_WORDS} words, each of which must start a word of the name, address, city or category"
UPDATE = {"name": "Luna Bakery", "address": "48 W Oak Street", "city": "Austin", "phone": "512-555-0188"}


class Reference(BaseModel):
    source: str
    id: str


class Record(Reference):
    score: float = Field(description="The probability that it belongs to the place")


class Value(BaseModel):
    value: Any
    rule: str = Field(description="The merge rule that chose it")
    records: list[Reference] = Field(description="Where it came from")


class Place(BaseModel):
    place_id: str
    slug: str
    fields: dict[str, Value]
    records: list[Record]


class Listing(BaseModel):
    place_id: str
    slug: str
    name: str | None
    address: str | None
    city: str | None
    category: str | None
    lat: float | None
    lon: float | None
    distance_m: float | None = None


class Page(BaseModel):
    total: int
    next_offset: int | None = Field(description="Null on the last page")
    places: list[Listing]


def _numbers(name: str, text: str | None, count: int) -> tuple[float, ...] | None:
    try:
        numbers = tuple(map(float, text.split(","))) if text else None
    except ValueError:
        numbers = ()
    if numbers is not None and len(numbers) != count:
        raise InputError(f"{name} must be {count} numbers with commas between them")
    return numbers


def router(directory: Directory) -> APIRouter:
    routes = APIRouter(prefix="/v1/places", tags=["places"])

    @routes.get("", response_model=Page, summary="Search places")
    def search(
        q: Annotated[str | None, Query(max_length=500, description=WORDS, **_example("luna"))] = None,
        category: Annotated[str | None, Query(max_length=500, description="A whole one", **_example("Bakery"))] = None,
        box: Annotated[str | None, Query(description="south,west,north,east", **_example("30,-98,31,-97"))] = None,
        near: Annotated[str | None, Query(description="lat,lon", **_example("30.267,-97.747"))] = None,
        radius_m: Annotated[float | None, Query(description="Metres from `near`", **_example(500))] = None,
        limit: Annotated[int, Query(ge=1, le=LARGEST_PAGE)] = 20,
        offset: Annotated[int, Query(ge=0)] = 0,
    ) -> Any:
        """Nearest first with `near`, and otherwise the best match of the name first."""
        area = {"box": _numbers("box", box, 4), "near": _numbers("near", near, 2), "radius_m": radius_m}
        page = directory.search(text=q, category=category, limit=limit, offset=offset, **area)
        return page | {"next_offset": offset + limit if offset + limit < page["total"] else None}

    @routes.get(RECORD, response_model=Place, responses=NOT_FOUND, summary="Get a place by a provider's own id")
    def place_of(source: Source, record_id: RecordId) -> Any:
        return found(directory.place_of(source, record_id), "record")

    @routes.get("/{place}", response_model=Place, responses=NOT_FOUND, summary="Get a place by its id or slug")
    def place(place: Annotated[str, Path(**_example("the-luna-bakery-austin-57m23n8tjx2d"))]) -> Any:
        """Return a place. An id or slug that was merged away gives the place that took it in."""
        return found(directory.place(place), "place")

    @routes.post(RECORD, response_model=Place, summary="Add or replace a provider's record")
    def update(source: Source, record_id: RecordId, fields: Annotated[dict[str, Any], Body(**_example(UPDATE))]) -> Any:
        """Send the whole record. It is matched and merged before the reply, which is its place."""
        return found(directory.update(source, record_id, fields), "record")

    @routes.delete(RECORD, status_code=204, responses=NOT_FOUND, summary="Delete a provider's record")
    def delete(source: Source, record_id: Annotated[str, Path(**_example("105"))]) -> None:
        found(directory.delete(source, record_id), "record")

    return routes
