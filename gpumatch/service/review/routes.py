"""The page's files, and the endpoints that it calls."""

from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from fastapi.responses import FileResponse, RedirectResponse
from pydantic import Field

from gpumatch.catalog import Catalog
from gpumatch.jobs.places.search import LARGEST_PAGE
from gpumatch.jobs.places_directory import Directory
from gpumatch.service.review.browsing import read_history, search_profiles, whole_profile
from gpumatch.service.review.edits import Connect, Create, Edit, KeepApart, Merge, Split
from gpumatch.service.review.fields import Line, Strict
from gpumatch.service.review.journal import Change, Row, Seen, seen_now
from gpumatch.service.review.queue import Kind, read_queue
from gpumatch.service.review.verdicts import Decide, DecideName, DecidePair, Undo, UndoRuling

DATA = Path(__file__).parent / "data"
Action = Decide | DecideName | DecidePair | Create | Edit | Merge | KeepApart | Split | Connect | Undo | UndoRuling
Limit = Annotated[int, Query(ge=1, le=LARGEST_PAGE)]
Part = Annotated[str, Query(max_length=500, pattern=r"^[^\x00]*$")]


class Request(Strict):
    who: Line
    seen: Seen = Field(description="From the reply that the person was looking at")
    change: Action = Field(discriminator="action")


def router(catalog: Catalog, directory: Directory) -> APIRouter:
    routes = APIRouter(tags=["review"])
    routes.add_api_route("/", lambda: RedirectResponse("review/"), include_in_schema=False)
    for file in DATA.iterdir():
        routes.add_api_route(f"/review/{file.name.removesuffix('index.html')}", _serve(file), include_in_schema=False)

    @routes.get("/v1/review/queue", summary="List what awaits a person")
    def queue(
        kind: Kind | None = None,
        order: Literal["money", "transactions"] = "money",
        currency: str | None = None,
        limit: Limit = 50,
    ) -> Row:
        with catalog.reading() as connection:
            seen = seen_now(connection)
        pairs = directory.doubts(limit)  # in a transaction of its own: holding two at once could exhaust the pool
        with catalog.reading() as connection:
            return {"seen": seen} | read_queue(connection, pairs, kind, order, currency, limit)

    @routes.get("/v1/review/profiles", summary="Search profiles")
    def profiles(q: Part = "", kind: Literal["entity", "facilitator", "location"] | None = None) -> Row:
        with catalog.reading() as connection:
            return {"profiles": search_profiles(connection, q.strip(), kind, limit=12)}

    @routes.get("/v1/review/profiles/{profile_id}", summary="Get a profile with its members and connections")
    def profile(profile_id: str, containing: Part = "") -> Row:
        with catalog.reading() as connection:
            return whole_profile(connection, profile_id, containing)

    @routes.get("/v1/review/history", summary="List who did what")
    def history(limit: Annotated[int, Query(ge=1, le=5000)] = 100) -> Row:
        with catalog.reading() as connection:
            return {"seen": seen_now(connection), "changes": read_history(connection, limit)}

    @routes.post("/v1/review/changes", summary="Decide, edit or undo", responses={409: {"description": "A conflict"}})
    def make_change(request: Request) -> Row:
        with catalog.writing() as connection:
            change = Change(connection, directory, request.who, request.seen)
            summary = request.change.apply(change)
            number = change.finish(summary)
        return {"number": number, "summary": summary, "can_undo": change.can_undo, "created": change.created}

    return routes


def _serve(file: Path) -> Any:
    return lambda: FileResponse(file)
