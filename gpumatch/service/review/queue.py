"""Everything that awaits a person, in one order."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from gpumatch.catalog import bulk, staging, stored, tables
from gpumatch.catalog.merchants import find_merchants
from gpumatch.catalog.proposals import PROPOSALS, ever_proposed, unsettled
from gpumatch.catalog.rulings import all_rulings
from gpumatch.catalog.service_tables import AMOUNT_PLACES, profiles, signatures, transactions
from gpumatch.compute.text import STRING
from gpumatch.merchants.answers.casing import title_case
from gpumatch.merchants.answers.overviews import NEAR, SURE
from gpumatch.merchants.words.data_files import DataFiles
from gpumatch.merchants.words.lexicon import Lexicon
from gpumatch.service.review.journal import Row
from gpumatch.service.signatures import PENDING

Kind = Literal["signature", "merge", "place"]
EXAMPLES = 5
NEAR_MISS = "a batch run nearly joined them"
_JOINING_STAGES = ("fuzzy", "brand")


@dataclass
class Stake:
    """The enriched transactions that a decision affects. Refunds count as money too."""

    transactions: int = 0
    money: dict[str, float] = field(default_factory=dict)
    """By currency, which is empty where the caller gave none."""


@dataclass
class Doubt:
    kind: Kind
    stake: Stake
    describe: Callable[[], Row]
    """Only called for the few that are shown."""
    descriptors: int = 1


def read_queue(
    connection: sa.Connection, place_doubts: Row, kind: Kind | None, order: str, currency: str | None, limit: int
) -> Row:
    """Money is compared in one currency, by default the one that most doubts have."""
    doubts = [*_signatures(connection), *_merges(connection)]
    counts = {"signature": 0, "merge": 0, **Counter(doubt.kind for doubt in doubts), "place": place_doubts["total"]}
    doubts += [Doubt("place", Stake(), partial(_describe_pair, pair)) for pair in place_doubts["pairs"]]
    currencies = [name for name, _ in Counter(name for doubt in doubts for name in doubt.stake.money).most_common()]
    if currency is None:
        currency = currencies[0] if currencies else ""

    def weight(doubt: Doubt) -> tuple[float, int, int]:
        money = doubt.stake.money.get(currency, 0) if order == "money" else 0
        return money, doubt.stake.transactions, doubt.descriptors

    ranked = sorted((doubt for doubt in doubts if kind in (None, doubt.kind)), key=weight, reverse=True)
    items = [{"kind": doubt.kind, **vars(doubt.stake), **doubt.describe()} for doubt in ranked[:limit]]
    ids = {candidate["id"] for item in items for candidate in item.get("candidates", ())}
    found = find_merchants(connection, ids)
    for item in items:
        candidates: dict[str, Row] = {}
        for candidate in item.get("candidates", ()):
            if merchant := found.get(candidate["id"]):
                candidates.setdefault(merchant[0], candidate | {"id": merchant[0], "name": merchant[1]})
        item["candidates"] = list(candidates.values())
        item.setdefault("title", item["candidates"] and item["candidates"][0]["name"])
    return {"counts": counts, "currencies": currencies, "currency": currency, "items": items}


def _stakes(connection: sa.Connection, key: str, condition: sa.ColumnElement[bool]) -> defaultdict[str, Stake]:
    """For each value of a column of the signatures."""
    groups = signatures.c[key], transactions.c.currency
    money = sa.func.sum(sa.func.abs(sa.cast(transactions.c.amount, sa.Float)))
    query = sa.select(*groups, sa.func.count(), money).where(transactions.c.signature == signatures.c.signature)
    stakes = defaultdict[str, Stake](Stake)
    for value, currency, count, amount in connection.execute(query.where(condition).group_by(*groups)):
        stakes[value].transactions += count
        if amount is not None:
            stakes[value].money[currency or ""] = amount / 10**AMOUNT_PLACES
    return stakes


def _signatures(connection: sa.Connection) -> Iterator[Doubt]:
    is_pending = signatures.c.status == PENDING
    stakes = _stakes(connection, "signature", is_pending)
    for signature in connection.scalars(sa.select(signatures.c.signature).where(is_pending).order_by("signature")):
        yield Doubt("signature", stakes[signature], partial(_describe_signature, connection, signature))


def _describe_signature(connection: sa.Connection, signature: str) -> Row:
    row = connection.execute(signatures.select().filter_by(signature=signature)).one()._asdict()
    latest = sa.select(*transactions.c["descriptor", "date", "amount", "currency"]).filter_by(signature=signature)
    examples = [
        example._asdict() | {"amount": example.amount and example.amount / 10**AMOUNT_PLACES}
        for example in connection.execute(latest.order_by(transactions.c.number.desc()).limit(EXAMPLES))
    ]
    # The lookup job proposes what nobody found as an entity made from the descriptor alone.
    is_guess = sa.select(profiles.c.id).filter_by(id=row["entity_id"], source="descriptor", is_temporary=True)
    is_found = bool(row["entity_id"]) and not connection.scalar(is_guess)
    roles = {"entity_id": "proposed", "matched_id": "a batch run's answer", "rival_id": "runner-up"}
    shown = ("signature", "name", "city", "region", "postcode", "mcc", "scope", "confidence", "evidence")
    return {name: row[name] for name in (*shown, "entity_id", "facilitator_id", "location_id")} | {
        "question": "signature",
        "key": f"signature {signature}",
        "title": row["descriptor"],
        "is_found": is_found,
        "examples": examples,
        "candidates": [{"id": row[column], "role": role} for column, role in roles.items() if row[column]],
    }


def _merges(connection: sa.Connection) -> Iterator[Doubt]:
    """What a batch run's review file asks, and the catalog's proposals. A ruling leaves neither doubt nor rival."""
    row, run = tables.descriptors.c, tables.runs.c
    is_doubtful = (row.stage.in_(_JOINING_STAGES) & (row.confidence < SURE)) | (row.rival_probability >= NEAR)
    rulings = all_rulings(connection)
    answers = rulings.overlay()(stored.answers_where(connection, is_doubtful, run.kind == staging.BATCH))
    answers = answers.filter(answers["merchant_id"].is_valid()).sort_by("descriptor")
    stage = pc.field("first_stage")

    def stakes(key: str, values: Any) -> defaultdict[str, Stake]:
        return _stakes(connection, key, bulk.among(connection, signatures.c[key], values.unique()))

    joined = answers.filter(stage.isin(_JOINING_STAGES) & (pc.field("confidence") < SURE))
    names, by_words = defaultdict[tuple[str, str], list[Row]](list), stakes("words", joined["words"])
    for answer in joined.select(["words", "merchant_id", "name", "descriptor", "confidence"]).to_pylist():
        names[answer["words"], answer["merchant_id"]].append(answer)
    for (words, _), members in names.items():
        yield Doubt("merge", by_words[words], partial(_describe_name, members), len(members))

    near = answers.filter((stage != "fuzzy") & (pc.field("rival_probability") >= NEAR))
    reason = pa.repeat(pa.scalar(NEAR_MISS, STRING), len(near))
    misses = [near["merchant_id"], near["rival_id"], near["rival_probability"], reason, near["descriptor"]]
    pairs = unsettled(pa.concat_tables([ever_proposed(connection), pa.table(misses, schema=PROPOSALS)]), rulings)
    by_entity = stakes("entity_id", pairs["merchant_id"])
    for pair in pairs.to_pylist():
        yield Doubt("merge", by_entity[pair["merchant_id"]], partial(_describe_merge, pair))


def _describe_name(members: list[Row]) -> Row:
    first = members[0]
    return {
        "question": "name",
        "key": f"name {first['words']} {first['merchant_id']}",
        "title": title_case(pa.array([first["name"]], STRING), Lexicon.of(DataFiles()))[0].as_py(),
        "words": first["words"],
        "confidence": first["confidence"],
        "evidence": "A batch run joined this name to the entity, but was not sure.",
        "examples": [{"descriptor": member["descriptor"]} for member in members[:EXAMPLES]],
        "candidates": [{"id": first["merchant_id"], "role": "joined to"}],
    }


def _describe_merge(pair: Row) -> Row:
    return {
        "question": "merge",
        "key": f"merge {pair['merchant_id']} {pair['into_id']}",
        "confidence": pair["probability"],
        "evidence": f"{pair['reason'].capitalize()}. An example is {pair['descriptor']}.",
        "candidates": [{"id": pair["merchant_id"], "role": "would go"}, {"id": pair["into_id"], "role": "would stay"}],
    }


def _describe_pair(pair: Row) -> Row:
    left, right = pair["left"], pair["right"]
    return {
        "question": "pair",
        "key": f"pair {left['source']} {left['id']} {right['source']} {right['id']}",
        "title": left["name"] or left["id"],
        "confidence": pair["probability"],
        "evidence": f"They are {'one place' if pair['same_place'] else 'two places'} at present.",
        "left": left,
        "right": right,
    }
