"""Everything that awaits a person, in the order of what a ruling is expected to put right.

That is the chance of a mistake times the money that it moves, in one currency, or times its transactions. It counts
the service's transactions, and those of the batch run that first stored each descriptor.
"""

from collections import Counter
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import BaseModel, Field

from gpumatch.catalog import bulk
from gpumatch.catalog.merchants import find_merchants
from gpumatch.catalog.service_tables import AMOUNT_PLACES, profiles, transactions
from gpumatch.jobs.places.search import LARGEST_PAGE
from gpumatch.jobs.places_directory import Directory
from gpumatch.merchants.rules.matching import display_name
from gpumatch.service.providers import NOBODY
from gpumatch.service.review.doubts import Doubt
from gpumatch.service.signing import letters

Row = dict[str, Any]
EXAMPLES = 5
KINDS = {"signature": "signature", "correction": "signature", "name": "merge", "merge": "merge", "pair": "place"}
_KEY, _SHOWN = sa.bindparam("key", "", sa.Text), ("descriptor", "date", "amount", "currency")
_LATEST = sa.select(*transactions.c[_SHOWN]).filter_by(signature=_KEY).order_by(transactions.c.number.desc())
_EXAMPLES = bulk.Query(lambda among: _LATEST.where(among(transactions.c.descriptor)).limit(EXAMPLES))
_UNFOUND = bulk.Query(lambda _: sa.select(profiles.c.id).filter_by(id=_KEY, source=NOBODY))


class Wanted(BaseModel):
    """The part of the queue that is asked for."""

    kind: Literal["signature", "merge", "place"] | None = None
    q: str = Field(default="", max_length=500, pattern=r"^[^\x00]*$", description="Part of a descriptor or a name")
    order: Literal["money", "transactions"] = "money"
    currency: str | None = Field(default=None, description="By default the one that most items have")
    limit: int = Field(default=50, ge=1, le=LARGEST_PAGE)
    offset: int = Field(default=0, ge=0, le=10**9)


def choose_page(doubts: list[Doubt], directory: Directory, wanted: Wanted) -> tuple[Row, list[Doubt]]:
    """Return the queue's totals, and the doubts of one page. Pairs of place records move no money, and come last."""
    currencies = [name for name, _ in Counter(name for doubt in doubts for name in doubt.stake.money).most_common()]
    currency = next(iter(currencies), "") if wanted.currency is None else wanted.currency
    if sought := letters(wanted.q):
        doubts = [doubt for doubt in doubts if any(sought in letters(name) for name in doubt.names)]

    def place_in_queue(doubt: Doubt) -> tuple[float, float, str]:
        money = doubt.stake.money.get(currency, 0) if wanted.order == "money" else 0
        return -doubt.chance * money, -doubt.chance * doubt.stake.transactions, doubt.key

    ranked = sorted((doubt for doubt in doubts if wanted.kind in (None, KINDS[doubt.question])), key=place_in_queue)
    page = ranked[wanted.offset : wanted.offset + wanted.limit]
    pairs = directory.doubts(wanted.limit, max(wanted.offset - len(ranked), 0), wanted.q)
    counts = Counter(signature=0, merge=0, place=pairs["total"])
    counts.update(KINDS[doubt.question] for doubt in doubts)
    for pair in pairs["pairs"][: wanted.limit - len(page)] if wanted.kind in (None, "place") else ():
        key = " ".join(pair[side][part] for side in ("left", "right") for part in ("source", "id"))
        page.append(Doubt("pair", key, abs(pair["same_place"] - pair["probability"]), pair, []))
    total = counts[wanted.kind] if wanted.kind else counts.total()
    return {"counts": dict(counts), "total": total, "currencies": currencies, "currency": currency}, page


def describe(connection: sa.Connection, page: list[Doubt]) -> list[Row]:
    """Return each doubt as the page shows it, with its evidence and its candidates."""
    items: list[Row] = [
        {"kind": KINDS[doubt.question], "question": doubt.question, "key": f"{doubt.question} {doubt.key}"}
        | {"chance_wrong": round(doubt.chance, 3), **vars(doubt.stake), **_DESCRIBE[doubt.question](connection, doubt)}
        for doubt in page
    ]
    found = find_merchants(connection, {id_ for item in items for id_ in item["candidates"] if id_})
    for item in items:
        listed: dict[str, Row] = {}
        for id_, role in item["candidates"].items():
            if id_ in found:
                current_id, name = found[id_]
                listed.setdefault(current_id, {"id": current_id, "name": name, "role": role})
        item["candidates"] = list(listed.values())
    return items


def _signature(connection: sa.Connection, doubt: Doubt) -> Row:
    row = doubt.facts["row"]
    latest = _EXAMPLES.rows(connection, list(set(doubt.names)), key=row.signature)
    examples = [
        {"descriptor": descriptor, "date": date, "amount": amount and amount / 10**AMOUNT_PLACES, "currency": currency}
        for descriptor, date, amount, currency in latest
    ]
    candidates = {row.entity_id: "proposed"}
    candidates.setdefault(row.matched_id, "a batch run's answer")
    candidates.setdefault(row.rival_id, "runner-up")
    shown = ("signature", "name", "name_id", "city", "region", "postcode", "mcc", "scope", "confidence", "evidence")
    return {name: getattr(row, name) for name in (*shown, "entity_id", "facilitator_id", "location_id")} | {
        "title": doubt.names[0],
        "is_found": bool(row.entity_id) and not _UNFOUND.rows(connection, key=row.entity_id),
        "examples": examples,
        "candidates": candidates,
    }


def _name(_: sa.Connection, doubt: Doubt) -> Row:
    return {name: doubt.facts[name] for name in ("words", "name_id", "confidence")} | {
        "title": display_name(doubt.facts["name"]),
        "evidence": "A batch run joined this name to the merchant, but was not sure.",
        "examples": [{"descriptor": text} for text in doubt.facts["descriptors"][:EXAMPLES]],
        "candidates": {doubt.facts["merchant_id"]: "joined to"},
    }


def _correction(_: sa.Connection, doubt: Doubt) -> Row:
    facts = doubt.facts
    into = facts["into_name"] if facts["into_id"] else f"no merchant ({facts['into_type']})"
    return {
        "title": facts["descriptor"],
        "correction": doubt.key,
        "into": into,
        "descriptors": facts["descriptors"][:LARGEST_PAGE],
        "descriptor_count": len(facts["descriptors"]),
        "confidence": facts["probability"],
        "evidence": f"The catalog has this as {facts['merchant_name'] or 'no merchant'}, but it now reads as {into}.",
        "candidates": {facts["merchant_id"]: "at present"},
    }


def _merge(_: sa.Connection, doubt: Doubt) -> Row:
    pair = doubt.facts
    return {
        "title": doubt.names[0],
        "confidence": pair["probability"],
        "evidence": f"{pair['reason'].capitalize()}. An example is {pair['descriptor']}.",
        "candidates": {pair["merchant_id"]: "would go", pair["into_id"]: "would stay"},
    }


def _pair(_: sa.Connection, doubt: Doubt) -> Row:
    pair = doubt.facts
    return {name: pair[name] for name in ("left", "right", "distance_m", "same_place")} | {
        "title": pair["left"]["name"] or pair["left"]["id"],
        "confidence": pair["probability"],
        "evidence": f"They are {'one place' if pair['same_place'] else 'two places'} at present.",
        "candidates": {},
    }


_DESCRIBE = {"signature": _signature, "name": _name, "correction": _correction, "merge": _merge, "pair": _pair}
