"""The web application: its routers and its documentation."""

from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from gpumatch.jobs.places_directory import Directory
from gpumatch.service import places, routes
from gpumatch.service.access import Guard, Tokens
from gpumatch.service.enricher import Enrichment
from gpumatch.service.refusals import add_refusals, declare_refusals
from gpumatch.service.review import routes as review

DATA = Path(__file__).parent / "data"


def create_app(enrichment: Enrichment, tokens: Tokens | None = None) -> FastAPI:
    """Return the application. Without tokens, it answers only under a loopback name."""
    app = FastAPI(title="gpumatch", version=version("gpumatch"), docs_url=None, redoc_url=None)
    app.add_middleware(Guard, tokens=tokens)
    add_refusals(app)

    @app.get("/health", summary="Answer without doing anything")
    async def health() -> dict[str, str]:
        return {}

    # Routes are tried in order, so the one that is called most comes first.
    catalog, directory = enrichment.catalog, Directory(enrichment.catalog)
    app.include_router(routes.router(enrichment))
    app.include_router(places.router(directory))
    app.include_router(review.router(catalog, directory, enrichment.settings))
    _add_docs(app)
    return app


def _add_docs(app: FastAPI) -> None:
    """Serve Swagger UI from this server, with no inline script."""
    app.add_api_route("/docs", lambda: FileResponse(DATA / "docs.html"), include_in_schema=False)
    app.add_api_route("/docs/start.js", lambda: FileResponse(DATA / "docs.js"), include_in_schema=False)
    app.mount("/docs/assets", StaticFiles(packages=[("fastapi_offline", "static")]))
    declare_refusals(schema := app.openapi())
    schema.setdefault("components", {})["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    schema["security"] = [{"token": []}, {}]
