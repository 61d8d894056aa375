"""How the endpoints refuse: a status, and one line in `detail`."""

from collections.abc import Callable
from typing import Any, TypeVar

from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from gpumatch.catalog.decisions import RulingConflictError
from gpumatch.errors import InputError, OutputError
from gpumatch.service.transaction import DuplicateIdError

T = TypeVar("T")
STATUSES = {InputError: 422, RulingConflictError: 409, DuplicateIdError: 409, OutputError: 503}
_OF_ANY_REQUEST = {
    "401": "It needs another token",
    "403": "It came from another site's page, or under another host's name",
    "404": "There is no such thing",
    "422": "A field is bad or unknown",
    "503": "The catalog cannot be used",
}
_OF_A_CHANGE = {
    "400": "The body cannot be read",
    "409": "It conflicts with what is stored",
    "413": "The body is over 1 MiB",
    "415": "The body is not sent as JSON",
}
_FIELD_NAMES = {"lat": "latitude", "lon": "longitude"}


def found(answer: T | None, what: str) -> T:
    """Return an answer, or refuse with a 404 if there is none."""
    if not answer:
        raise HTTPException(404, f"there is no such {what}")
    return answer


def add_refusals(app: FastAPI) -> None:
    for error, status in STATUSES.items():
        app.add_exception_handler(error, _answer_with(status, str))
    app.add_exception_handler(RequestValidationError, _answer_with(422, _first_fault))


def declare_refusals(document: dict[str, Any]) -> None:
    """Add the refusals to an OpenAPI document, in place of FastAPI's own form of a 422."""
    schemas = document["components"]["schemas"]
    del schemas["HTTPValidationError"], schemas["ValidationError"]
    schemas["Refusal"] = {"type": "object", "required": ["detail"], "properties": {"detail": {"type": "string"}}}
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Refusal"}}}
    for operations in document["paths"].values():
        for method, operation in operations.items():
            for status, meaning in (_OF_ANY_REQUEST | ({} if method == "get" else _OF_A_CHANGE)).items():
                operation["responses"][status] = {"description": meaning, "content": content}


def _answer_with(status: int, describe: Callable[[Any], str]) -> Callable[[Request, Exception], JSONResponse]:
    return lambda _, error: JSONResponse({"detail": describe(error).encode(errors="replace").decode()}, status)


def _first_fault(error: RequestValidationError) -> str:
    """Return a sentence about the first bad field, such as "latitude should be less than or equal to 90"."""
    fault = error.errors()[0]
    field = next(part for part in reversed(fault["loc"]) if isinstance(part, str))
    problem = {
        "missing": "is missing",
        "extra_forbidden": "is not a field",
        "string_too_short": "may not be empty",
        "string_pattern_mismatch": "holds a character that it may not",
        "float_parsing": "should be a number",
    }.get(fault["type"])
    _, should, rest = fault["msg"].partition(" should ")
    name = _FIELD_NAMES.get(field, field)
    return f"{name} {problem}" if problem else f"{name}{should}{rest}" if should else f"{name}: {fault['msg']}"
