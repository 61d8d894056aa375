"""The rulings, laid over what the service found. No ruling changes a stored signature, so an undo is exact."""

from collections.abc import Collection
from typing import Any, NamedTuple

import sqlalchemy as sa

from gpumatch.catalog import bulk
from gpumatch.catalog.rulings import all_rulings
from gpumatch.catalog.service_tables import AMOUNT_PLACES, signatures, transactions
from gpumatch.merchants.rules.log import Rulings
from gpumatch.merchants.rules.matching import Assignments
from gpumatch.merchants.rules.rule import PATTERNS
from gpumatch.service.profiles import ENTITY, FACILITATOR, LOCATION, kind_of
from gpumatch.service.signatures import PENDING, REVIEWED, SETTLED, Known, read_known
from gpumatch.service.signing import tidy_text

_given, _found = transactions.c, signatures.c
MONEY = sa.func.sum(sa.func.abs(sa.cast(_given.amount, sa.Float))) / 10**AMOUNT_PLACES
"""This is the money that some transactions move. Refunds count by their size."""


def with_rulings(rulings: Rulings, row: Known, tidied: str) -> Known:
    """Return a signature's row as the rulings leave it for one of its descriptors, as `tidy_text` spells that."""
    if not rulings.entries:
        return row._replace(location_id=None) if row.location_id and not row.location_name else row
    latest, current, overlay = rulings.latest, rulings.current, rulings.overlay
    ruled: dict[str, Any] = {}
    entity_id = row.entity_id
    assignment, of_signature = overlay.assignments.find_one(tidied, row.name_id), latest.get((ENTITY, row.signature))
    if assignment >= 0 or of_signature:
        entity_id = of_signature.merchant_id if of_signature and assignment < 0 else overlay.target_ids[assignment]
        ruled = {"status": REVIEWED, "confidence": 1.0, "awaits_lookup": False}
    elif row.batch_stage and _has_no_doubt_left(rulings, row):
        ruled = {"status": PENDING if row.location_id else SETTLED, "confidence": 1.0}
    if of_signature and (scope := latest.get(("scope", row.signature))):
        ruled["scope"] = scope.other_id

    has_moved = row.location_of and current(row.location_of) != current(entity_id or "")
    ids = {ENTITY: entity_id, FACILITATOR: row.facilitator_id, LOCATION: None if has_moved else row.location_id}
    ids |= {kind: one.merchant_id for kind in (FACILITATOR, LOCATION) if (one := latest.get((kind, row.signature)))}
    for kind, found_id in ids.items():
        id_ = current(found_id or "")
        name = rulings.names.get(id_, getattr(row, f"{kind}_name")) if id_ else None  # none if its creation was undone
        ruled[f"{kind}_id"], ruled[f"{kind}_name"] = name and id_, name
    return row._replace(**ruled)


def _has_no_doubt_left(rulings: Rulings, row: Known) -> bool:
    """Return whether a batch run would now be sure, after a merge or a ruling on the merchant and its rival."""
    if row.entity_id in rulings.merged:
        return True
    if not (row.entity_id and row.rival_id) or row.batch_stage == "fuzzy":
        return False
    rival_id = rulings.current(row.rival_id)
    return rival_id == row.entity_id or (row.entity_id, rival_id) in rulings.separated


class Charges(NamedTuple):
    """The stored transactions that share a signature, a descriptor and a currency."""

    descriptor: str
    tidied: str
    currency: str
    transactions: int
    money: float | None
    known: Known
    """This is their signature's row, with the rulings laid over it."""


def read_charges(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Charges]:
    """Return the charges for which some conditions on the signatures and transactions hold."""
    groups = _given.signature, _given.descriptor, sa.func.coalesce(_given.currency, sa.literal_column("''"))
    query = sa.select(*groups, sa.func.count(), MONEY).where(_given.signature == _found.signature, *conditions)
    totals = connection.execute(query.group_by(*groups).order_by(*groups)).all()
    is_wanted = bulk.among(connection, _found.signature, list({row.signature for row in totals}))
    found, rulings = {row.signature: row for row in read_known(connection, is_wanted)}, all_rulings(connection)
    charges = []
    for signature, descriptor, *figures in totals:
        tidied = tidy_text(descriptor)
        charges.append(Charges._make((descriptor, tidied, *figures, with_rulings(rulings, found[signature], tidied))))
    return charges


def may_belong_to(connection: sa.Connection, ids: Collection[str]) -> sa.ColumnElement[bool]:
    """Return a condition that holds at least for the transactions of some profiles, and can mostly use an index."""
    rulings = all_rulings(connection)
    sources = {source for id_ in ids for source in rulings.sources(id_)}
    aimed = [entry for entry in rulings.entries if entry.merchant_id in sources]
    fitting = []
    if patterns := [(entry.action, entry.text) for entry in aimed if entry.action in PATTERNS]:
        texts = bulk.read(connection, sa.select(_given.descriptor).distinct())
        fitting = texts["descriptor"].filter(Assignments(patterns).find(texts)[0] >= 0).to_pylist()
    exact = [entry.text.replace(" ", "") for entry in aimed if entry.action == "exact"]
    squeezed = sa.func.upper(sa.func.replace(_given.descriptor, " ", ""), type_=sa.Text)
    wanted: list[tuple[Any, Collection[str]]] = [
        *((_found[f"{kind}_id"], sources) for kind in {kind_of(id_) for id_ in sources}),
        (_found.name_id, [entry.text for entry in aimed if entry.action == "name"]),
        (_found.signature, [entry.text for entry in aimed if entry.action in (ENTITY, FACILITATOR, LOCATION)]),
        (_given.descriptor, fitting),
        (squeezed, [spelling for text in exact for spelling in (text.upper(), text.encode().upper().decode())]),
    ]  # SQLite's `upper` changes only ASCII letters
    return sa.or_(sa.false(), *(bulk.among(connection, key, list(some)) for key, some in wanted if some))


def charges_of(connection: sa.Connection, id_: str) -> list[Charges]:
    """Return the charges that have a profile now."""
    charges = read_charges(connection, may_belong_to(connection, [id_]))
    return [some for some in charges if getattr(some.known, f"{kind_of(id_)}_id") == id_]
