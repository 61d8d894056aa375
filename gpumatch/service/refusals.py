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


def found(answer: T | None, what: str) -> T:
    if not answer:
        raise HTTPException(404, f"there is no such {what}")
    return answer


def add_refusals(app: FastAPI) -> None:
    for error, status in STATUSES.items():
        app.add_exception_handler(error, _answer_with(status, str))
    app.add_exception_handler(RequestValidationError, _answer_with(422, _first_fault))


def _answer_with(status: int, describe: Callable[[Any], str]) -> Callable[[Request, Exception], JSONResponse]:
    return lambda _, error: JSONResponse({"detail": describe(error).encode(errors="replace").decode()}, status)


def _first_fault(error: RequestValidationError) -> str:
    fault = error.errors()[0]
    return f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"
