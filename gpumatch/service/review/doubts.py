"""The questions about merchants that await a person. A charge is part of only one of them."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from gpumatch.catalog import bulk, stored, tables
from gpumatch.catalog.corrections import open_corrections
from gpumatch.catalog.database import cached_until
from gpumatch.catalog.merchants import find_merchants
from gpumatch.catalog.proposals import PROPOSALS, ever_proposed, unsettled
from gpumatch.catalog.rulings import all_rulings
from gpumatch.catalog.service_tables import signatures
from gpumatch.compute.text import STRING
from gpumatch.merchants.answers.overviews import NEAR, SURE
from gpumatch.merchants.rules.matching import name_ids
from gpumatch.service.overlay import read_charges
from gpumatch.service.review.stakes import Stake, Total, batch_totals, stakes_of_merchants
from gpumatch.service.signatures import PENDING

NEAR_MISS = "a batch run nearly joined them"
_JOINING_STAGES = ("fuzzy", "brand")


@dataclass
class Doubt:
    """One question of the queue."""

    question: str
    """It is signature, name, merge, correction or pair."""
    key: str
    chance: float
    """This is the chance that the present answer is wrong."""
    facts: dict[str, Any]
    names: list[str]
    """A search finds it by these descriptors and names."""
    stake: Stake = field(default_factory=Stake)


class _BatchDoubts(NamedTuple):
    answers: pa.Table
    totals: dict[str, list[Total]]


@cached_until(stored.last_batch)
def _found_by_batch_runs(connection: sa.Connection) -> _BatchDoubts:
    row = tables.descriptors.c
    is_doubtful = (row.stage.in_(_JOINING_STAGES) & (row.confidence < SURE)) | (row.rival_probability >= NEAR)
    answers = stored.answers_where(connection, is_doubtful, tables.runs.c.kind == tables.BATCH).sort_by("descriptor")
    answers = answers.append_column("name_id", name_ids(answers["words"]))
    return _BatchDoubts(answers, batch_totals(connection, "descriptor", is_doubtful))


def read_doubts(connection: sa.Connection) -> list[Doubt]:
    """Return the open questions. A pending charge is asked about alone only if no batch run's doubt covers it."""
    found, rulings = _found_by_batch_runs(connection), all_rulings(connection)
    answers = rulings.overlay(found.answers).filter(pc.field("merchant_id").is_valid())
    corrections = _corrections(connection)
    answers = answers.filter(~pc.field("descriptor").isin(pa.array(corrections, STRING)))
    names, merges = _names(answers, found), _merges(connection, answers)
    by_signature, by_text = dict[str, Doubt](), dict[str, Doubt]()
    for descriptor, tidied, currency, count, money, row in read_charges(connection, signatures.c.status == PENDING):
        if row.status != PENDING:
            continue
        pair = frozenset((row.entity_id, rulings.current(row.rival_id))) if row.rival_id else None
        if row.batch_stage and row.batch_stage != "fuzzy" and pair in merges and not row.location_id:
            continue
        if not (doubt := corrections.get(descriptor) or names.get((row.name_id, row.entity_id or ""))):
            # A ruling on one signature decides its descriptors in every other postcode too.
            doubt = by_signature.get(row.signature) or by_text.get(tidied)
            doubt = doubt or Doubt("signature", row.signature, 1 - row.confidence, {"row": row}, [descriptor])
            by_signature[row.signature] = by_text[tidied] = doubt
        doubt.stake.add([(currency, count, money)])
        doubt.names += [descriptor, row.entity_name or ""]
    doubts = (doubt for some in (by_signature, corrections, names, merges) for doubt in some.values())
    return list({(doubt.question, doubt.key): doubt for doubt in doubts}.values())


def correction_key(row: dict[str, Any]) -> str:
    """Return a key that the corrections which would make the same move have in common."""
    return f"{row['merchant_id'] or 'none'} {row['into_id'] or row['into_type']}"


def _corrections(connection: sa.Connection) -> dict[str, Doubt]:
    """Return the doubt of each descriptor that is now read otherwise. Those that would make the same move share one."""
    if not len(rows := open_corrections(connection)):
        return {}
    is_listed = bulk.among(connection, tables.descriptors.c.digest, stored.descriptor_digests(rows["descriptor"]))
    totals, by_key, doubts = batch_totals(connection, "descriptor", is_listed), dict[str, Doubt](), {}
    for row in rows.to_pylist():
        names = [row["merchant_name"] or "", row["into_name"] or ""]
        first = Doubt("correction", correction_key(row), row["probability"], row | {"descriptors": []}, names)
        doubt = doubts[row["descriptor"]] = by_key.setdefault(first.key, first)
        doubt.facts["descriptors"].append(row["descriptor"])
        doubt.names.append(row["descriptor"])
        doubt.stake.add(totals.get(row["descriptor"], ()))
    return doubts


def _names(answers: pa.Table, found: _BatchDoubts) -> dict[tuple[str, str], Doubt]:
    """Return a doubt for each cleaned name that a run joined to a merchant without being sure."""
    joined = answers.filter(pc.field("first_stage").isin(_JOINING_STAGES) & (pc.field("confidence") < SURE))
    doubts: dict[tuple[str, str], Doubt] = {}
    columns = ["name_id", "merchant_id", "merchant_name", "words", "name", "descriptor", "confidence"]
    for answer in joined.select(columns).to_pylist():
        if (key := (answer["name_id"], answer["merchant_id"])) not in doubts:
            facts = answer | {"descriptors": []}
            doubts[key] = Doubt("name", " ".join(key), 1 - answer["confidence"], facts, [answer["merchant_name"]])
        doubts[key].facts["descriptors"].append(answer["descriptor"])
        doubts[key].names.append(answer["descriptor"])
        doubts[key].stake.add(found.totals.get(answer["descriptor"], ()))
    return doubts


def _merges(connection: sa.Connection, answers: pa.Table) -> dict[frozenset[str | None], Doubt]:
    """Return a doubt for each pair of merchants that a run proposed to merge, or nearly joined."""
    near = answers.filter((pc.field("first_stage") != "fuzzy") & (pc.field("rival_probability") >= NEAR))
    reason = pa.repeat(pa.scalar(NEAR_MISS, STRING), len(near))
    misses = [near["merchant_id"], near["rival_id"], near["rival_probability"], reason, near["descriptor"]]
    proposed = pa.concat_tables([ever_proposed(connection), pa.table(misses, schema=PROPOSALS)])
    pairs = unsettled(proposed, all_rulings(connection)).to_pylist()
    merchants = find_merchants(connection, {pair[side] for pair in pairs for side in ("merchant_id", "into_id")})
    stakes, doubts = stakes_of_merchants(connection, merchants), {}
    for pair in pairs:
        if {*(ids := (pair["merchant_id"], pair["into_id"]))} <= merchants.keys():
            names = [*(merchants[id_].merchant_name for id_ in ids), pair["descriptor"]]
            stake = min((stakes[id_] for id_ in ids), key=lambda stake: stake.transactions)  # the smaller would move
            doubts[frozenset(ids)] = Doubt("merge", " ".join(ids), pair["probability"], pair, names, stake)
    return doubts
