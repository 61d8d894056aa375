"""The page's files, and the endpoints that it calls."""

from pathlib import Path
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from fastapi import APIRouter, Body, Query
from fastapi.responses import FileResponse, RedirectResponse
from pydantic import BaseModel, Field

from gpumatch.catalog import Catalog, tables
from gpumatch.catalog.decisions import LARGEST_NUMBER, Desk
from gpumatch.catalog.rulings import last_ruling
from gpumatch.jobs.places_directory import Directory
from gpumatch.merchants.enrichment.categories import CATEGORIES
from gpumatch.merchants.settings import Settings
from gpumatch.service.profiles import read_profile
from gpumatch.service.refusals import found
from gpumatch.service.review.answers import RuleOnCorrection, RuleOnName, RuleOnRecords, RuleOnSignature, Undo
from gpumatch.service.review.browsing import MOST_LISTED, read_history, with_members
from gpumatch.service.review.doubts import read_doubts
from gpumatch.service.review.edits import Connect, Create, Edit, KeepApart, Merge, Split
from gpumatch.service.review.fields import Change, Key, Line, Strict
from gpumatch.service.review.queue import Row, Wanted, choose_page, describe
from gpumatch.service.review.reach import reach_of_name, reach_of_signature, without_rulings
from gpumatch.service.review.search import search_profiles

DATA = Path(__file__).parent / "data"
Answer = RuleOnSignature | RuleOnName | RuleOnCorrection | RuleOnRecords
Action = Answer | Create | Edit | Merge | KeepApart | Split | Connect | Undo
Part = Annotated[str, Query(max_length=500, pattern=r"^[^\x00]*$")]
EXAMPLE = {
    "who": "Ana",
    "seen": {"ruling": 0},
    "change": {"action": "create", "kind": "entity", "name": "Kestrel Gym", "details": {"website": "kestrel.example"}},
}


class Seen(BaseModel):
    ruling: int = Field(ge=0, le=LARGEST_NUMBER, description="The last one when the person looked")


class Request(Strict):
    who: Line
    seen: Seen = Field(description="From the reply that the person was looking at")
    change: Action = Field(discriminator="action")


class Saved(BaseModel):
    number: int = Field(description="Of the ruling, for `undo`")
    summary: str
    can_undo: bool
    created: str | None = Field(description="The id of the profile that it made")


def router(catalog: Catalog, directory: Directory, settings: Settings) -> APIRouter:
    routes = APIRouter(tags=["review"])
    routes.add_api_route("/", lambda: RedirectResponse("review/"), include_in_schema=False)
    for file in DATA.iterdir():
        routes.add_api_route(f"/review/{file.name.removesuffix('index.html')}", _serve(file), include_in_schema=False)

    @routes.get("/v1/review/queue", summary="List what awaits a person")
    def queue(wanted: Annotated[Wanted, Query()]) -> Row:
        with catalog.reading() as connection:
            seen, doubts = _seen(connection), read_doubts(connection)
        totals, page = choose_page(doubts, directory, wanted)  # holding two transactions could exhaust the pool
        with catalog.reading() as connection:
            return seen | totals | {"items": describe(connection, page)}

    @routes.get("/v1/review/reach", summary="List the descriptors that a ruling on a signature or a name would decide")
    def reach(name_id: Key, signature: Key | None = None) -> Row:
        with catalog.reading() as connection:
            own = reach_of_signature(connection, signature, settings)[1] if signature else []
            named = without_rulings(connection, reach_of_name(connection, name_id))
        reached = {"signature": own, "name": sorted({*own, *named})}
        return {way: {"count": len(texts), "descriptors": texts[:MOST_LISTED]} for way, texts in reached.items()}

    @routes.get("/v1/review/records", summary="Compare two records of places, and say what each ruling would do")
    def records(left_source: Key, left_id: Key, right_source: Key, right_id: Key) -> Row:
        return directory.compare((left_source, left_id), (right_source, right_id))

    @routes.get("/v1/review/categories", summary="List the categories that a merchant can have")
    def categories() -> list[str]:
        return list(CATEGORIES)

    @routes.get("/v1/review/profiles", summary="Search profiles")
    def profiles(
        q: Part = "",
        kind: Literal["entity", "facilitator", "location"] | None = None,
        limit: Annotated[int, Query(ge=1, le=1000)] = 20,
    ) -> Row:
        with catalog.reading() as connection:
            return search_profiles(connection, q.strip(), kind, limit, settings)

    @routes.get("/v1/review/profiles/{profile_id}", summary="Get a profile with its members and connections")
    def profile(profile_id: str, containing: Part = "") -> Row:
        with catalog.reading() as connection:
            alone = found(read_profile(connection, profile_id, settings), "profile")
            return _seen(connection) | with_members(connection, alone, containing, settings)

    @routes.get("/v1/review/history", summary="List who ruled what")
    def history(limit: Annotated[int, Query(ge=1, le=5000)] = 100) -> Row:
        with catalog.reading() as connection:
            return _seen(connection) | {"changes": read_history(connection, limit)}

    @routes.post("/v1/review/changes", summary="Make or undo a ruling")
    def make_change(request: Annotated[Request, Body(openapi_examples={"create": {"value": EXAMPLE}})]) -> Saved:
        entry = tables.rulings.c
        with catalog.writing() as connection:
            desk = Desk(connection, request.who, request.seen.ruling)
            number = request.change.apply(Change(desk, directory, settings))
            rows = connection.execute(tables.rulings.select().where(entry.number == number).order_by(entry.id)).all()
        created = next((row.merchant_id for row in rows if row.action == "create"), None)
        return Saved(number=number, summary=rows[0].summary, can_undo=rows[0].action != "undo", created=created)

    return routes


def _seen(connection: sa.Connection) -> Row:
    return {"seen": {"ruling": last_ruling(connection)}}


def _serve(file: Path) -> Any:
    return lambda: FileResponse(file)
