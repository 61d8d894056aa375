"""The endpoints that enrich transactions, and that show profiles and accounts."""

import asyncio
import datetime
import json
from decimal import Decimal
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from pydantic import BaseModel

from gpumatch.errors import InputError
from gpumatch.service import accounts
from gpumatch.service.enricher import Enrichment
from gpumatch.service.profiles import read_profile
from gpumatch.service.refusals import found
from gpumatch.service.transaction import LONGEST, MOST_TRANSACTIONS, read_transactions

EXAMPLE = {"descriptor": "SQ *LUNA BAKERY", "postcode": "97204"}
FULL_EXAMPLE = {"descriptor": "NETFLIX.COM", "amount": "15.49", "date": "2026-01-31", "account": "a1", "id": "t1"}
NETFLIX = "mw0dgynmp1bfbde07"
_TRANSACTION = {
    "type": "object",
    "required": ["descriptor"],
    "additionalProperties": False,
    "properties": {name: {"type": ["string", "number", "null"], "maxLength": most} for name, most in LONGEST.items()},
}
_BODY = {
    "schema": {"anyOf": [_TRANSACTION, {"type": "array", "items": _TRANSACTION, "maxItems": MOST_TRANSACTIONS}]},
    "examples": {"one": {"value": EXAMPLE}, "batch": {"value": [EXAMPLE, FULL_EXAMPLE]}},
}
_ENRICH = {
    "requestBody": {"required": True, "content": {"application/json": _BODY}},
    "parameters": [{"name": "record", "in": "query", "schema": {"type": "boolean", "default": True}}],
}
_QUERIES = {b"": True, b"record=true": True, b"record=false": False}
_DECODER = json.JSONDecoder(parse_float=Decimal, parse_constant=str)
Account = Annotated[str, Path(pattern=r"^[^\x00]+$", examples=[FULL_EXAMPLE["account"]])]


class Named(BaseModel):
    id: str
    name: str


class Enriched(BaseModel):
    status: Literal["SETTLED", "PENDING", "SCRAPER", "REVIEWED"]
    name: str
    confidence: float
    entity: Named | None
    facilitator: Named | None
    location: Named | None
    merchant_category: str | None
    merchant_website: str | None
    merchant_town: str | None
    merchant_region: str | None


class _DirectRoute(APIRoute):
    """A route whose endpoint reads its own request, which is quicker than FastAPI's search for parameters."""

    def get_route_handler(self) -> Any:
        return self.endpoint


def router(enrichment: Enrichment) -> APIRouter:
    router, catalog = APIRouter(prefix="/v1", tags=["Enrichment"]), enrichment.catalog

    async def enrich(request: Request) -> Response:
        """Answer one transaction, or a list. Unless `record` is false, it is stored whole before it is answered.

        An amount is positive for a purchase. A repeated `id` is answered but stored only once, and another transaction
        under the same `id` is a 409.
        """
        if (record := _QUERIES.get(request.scope["query_string"])) is None:
            raise InputError("the only parameter is record=true or record=false")
        try:
            given = _DECODER.decode((await request.body()).decode())
        except (ValueError, ArithmeticError, RecursionError):
            raise InputError("the body is not JSON in UTF-8") from None
        if len(listed := given if isinstance(given, list) else [given]) > MOST_TRANSACTIONS:
            raise InputError(f"a request may have {MOST_TRANSACTIONS:,} transactions")
        steps = enrichment.steps(read_transactions(listed), record)
        while True:
            try:
                future = next(steps)
            except StopIteration as end:
                return JSONResponse(end.value if isinstance(given, list) else end.value[0])
            await asyncio.wrap_future(future)

    documented: dict[str, Any] = {"response_model": Enriched | list[Enriched], "openapi_extra": _ENRICH}
    router.add_api_route("/enrich", enrich, methods=["POST"], route_class_override=_DirectRoute, **documented)

    @router.get("/profiles/{id}")
    def profile(id: Annotated[str, Path(examples=[NETFLIX])]) -> dict[str, Any]:
        """Return an entity, facilitator or location. An id that was merged away gives the profile that took it in."""
        with catalog.reading() as connection:
            return found(read_profile(connection, id, enrichment.settings), "profile")

    @router.get("/transactions/{id:path}")
    def transaction(id: Annotated[str, Path(pattern=r"^[^\x00]+$", examples=[FULL_EXAMPLE["id"]])]) -> dict[str, Any]:
        """Return a transaction's status, with the account's totals and averages at its merchant and in its category."""
        return found(accounts.figures(catalog, id), "transaction")

    @router.get("/accounts/{account:path}/feed")
    def feed(
        account: Account,
        limit: Annotated[int, Query(ge=1, le=1000)] = 100,
        offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    ) -> dict[str, Any]:
        """Return the account's transactions, newest first, each with its figures and its location's coordinates."""
        rows = accounts.feed(catalog, account)
        return {"total": len(rows), "transactions": rows[offset : offset + limit].to_pylist()}

    @router.get("/accounts/{account:path}/subscriptions")
    def subscriptions(account: Account, as_of: datetime.date | None = None) -> list[dict[str, Any]]:
        """Return the account's recurring charges, as they stand today or on the day `as_of`."""
        return accounts.subscriptions(catalog, account, as_of or datetime.date.today())

    return router
