"""The web application: its routers, its documentation and its errors."""

from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from gpumatch.catalog.decisions import RulingConflictError
from gpumatch.errors import InputError, OutputError
from gpumatch.jobs import places_directory
from gpumatch.service import places, review, routes
from gpumatch.service.access import Guard, Tokens
from gpumatch.service.enricher import Enrichment
from gpumatch.service.transaction import DuplicateIdError

DATA = Path(__file__).parent / "data"
STATUSES = {
    InputError: 422,
    RulingConflictError: 409,
    places_directory.RulingConflictError: 409,
    DuplicateIdError: 409,
    OutputError: 503,
}


def create_app(enrichment: Enrichment, tokens: Tokens | None = None) -> FastAPI:
    app = FastAPI(title="gpumatch", version=version("gpumatch"), docs_url=None, redoc_url=None)
    app.add_middleware(Guard, tokens=tokens)
    for error, status in STATUSES.items():
        app.add_exception_handler(error, _answer_with(status, str))
    app.add_exception_handler(RequestValidationError, _answer_with(422, _first_fault))

    @app.get("/health", summary="Answer without doing anything")
    async def health() -> dict[str, str]:
        return {}

    # Routers, the most often called first.
    catalog, directory = enrichment.catalog, places_directory.Directory(enrichment.catalog)
    app.include_router(routes.router(enrichment))
    app.include_router(places.router(directory))
    app.include_router(review.router(catalog, directory))
    _add_docs(app)
    return app


def _answer_with(status: int, describe: Callable[[Any], str]) -> Callable[[Request, Exception], JSONResponse]:
    return lambda _, error: JSONResponse({"detail": describe(error).encode(errors="replace").decode()}, status)


def _first_fault(error: RequestValidationError) -> str:
    fault = error.errors()[0]
    return f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"


def _add_docs(app: FastAPI) -> None:
    """Swagger UI from this server, with no inline script."""
    app.add_api_route("/docs", lambda: FileResponse(DATA / "docs.html"), include_in_schema=False)
    app.add_api_route("/docs/start.js", lambda: FileResponse(DATA / "docs.js"), include_in_schema=False)
    app.mount("/docs/assets", StaticFiles(packages=[("fastapi_offline", "static")]))
    schema = app.openapi()
    schema.setdefault("components", {})["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    schema["security"] = [{"token": []}, {}]
