"""Merges of known merchants, which only a person may make."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from gpumatch.catalog import bulk, stored, tables
from gpumatch.catalog.merchants import find_merchants
from gpumatch.catalog.rulings import all_rulings
from gpumatch.compute.arrays import best_in_group, to_numpy
from gpumatch.compute.text import STRING, as_strings
from gpumatch.merchants.grouping.groups import JOIN
from gpumatch.merchants.rules.log import Rulings

PROPOSALS = pa.schema(
    {"merchant_id": STRING, "into_id": STRING, "probability": pa.float64(), "reason": STRING, "descriptor": STRING}
)
BRIDGE, REFIT = "a new name fits both", "they would now be grouped together"


def bridges(connection: sa.Connection, answers: pa.Table) -> pa.Table:
    """Propose a merge wherever a new descriptor joined one known merchant, and would have joined another."""
    would_join = pc.greater_equal(answers["rival_probability"], JOIN)
    torn = answers.filter(pc.and_(would_join, pc.equal(answers["stage"], "fuzzy")))
    for column in ("merchant_id", "rival_id"):
        torn = torn.filter(stored.any_names(connection, torn[column]).is_valid())
    return _as_proposals(torn["rival_id"], torn["merchant_id"], torn["rival_probability"], BRIDGE, torn["descriptor"])


def regrouped(held: pa.Table, fresh: pa.Table) -> pa.Table:
    """Propose to merge the merchants that a fresh run groups together, into the one with its id or the largest."""
    held = held.filter(held["merchant_id"].is_valid()).sort_by("descriptor")
    fresh = stored.look_up(fresh, "descriptor", held["descriptor"])
    has_group = fresh["merchant_id"].is_valid()
    held, fresh = held.filter(has_group), fresh.filter(has_group)
    merchant, group = (to_numpy(as_strings(t["merchant_id"]).dictionary_encode().indices) for t in (held, fresh))
    confidence = to_numpy(fresh["confidence"])

    # A merchant that the fresh run spreads over several groups is left alone.
    weakest, sizes = best_in_group(merchant, confidence), np.bincount(merchant)
    is_torn = np.bincount(merchant, group != group[weakest][merchant]) > 0
    whole = weakest[~is_torn]
    has_other_id = to_numpy(pc.not_equal(held["merchant_id"], fresh["merchant_id"]))
    leaders = whole[best_in_group(group[whole], has_other_id[whole], -sizes[merchant[whole]])]
    leader = leaders[np.searchsorted(group[leaders], group[whole])]
    rows, into = whole[whole != leader], leader[whole != leader]
    ids, probability = held["merchant_id"], np.minimum(confidence[rows], confidence[into])
    return _as_proposals(ids.take(rows), ids.take(into), probability, REFIT, held["descriptor"].take(rows))


def _as_proposals(ids: pa.Array, into: pa.Array, probability: pa.Array, reason: str, examples: pa.Array) -> pa.Table:
    reasons = pa.repeat(pa.scalar(reason, STRING), len(ids))
    return pa.table([ids, into, np.round(probability, 3), reasons, examples], schema=PROPOSALS)


def unsettled(proposals: pa.Table, rulings: Rulings, earlier: pa.Table | None = None) -> pa.Table:
    """Return each pair of today's merchants once, the likeliest first, unless ruled on or proposed `earlier`."""

    def pair_of(row: dict[str, str]) -> tuple[str, str]:
        return rulings.current(row["merchant_id"]), rulings.current(row["into_id"])

    seen, kept = {frozenset(pair) for pair in rulings.separated}, []
    seen.update(frozenset(pair_of(row)) for row in (earlier.to_pylist() if earlier else ()))
    for row in proposals.sort_by([("probability", "descending"), ("descriptor", "ascending")]).to_pylist():
        source, target = pair_of(row)
        if source != target and (pair := frozenset((source, target))) not in seen:
            seen.add(pair)
            kept.append(row | {"merchant_id": source, "into_id": target})
    return pa.Table.from_pylist(kept, PROPOSALS)


def ever_proposed(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> pa.Table:
    """Return the proposals of finished runs that meet some conditions, whether or not they have been ruled on."""
    query = tables.finished(tables.proposals, *PROPOSALS.names).where(*conditions)
    return bulk.read(connection, query).drop_columns("revision")


def open_proposals(connection: sa.Connection) -> pa.Table:
    """Return the proposals that await a ruling, with both merchants' names."""
    proposals = unsettled(ever_proposed(connection), all_rulings(connection))
    for at, side in ((1, "merchant"), (3, "into")):
        ids = proposals[f"{side}_id"].to_pylist()
        found = find_merchants(connection, ids)
        names = pa.array([found[id_].merchant_name for id_ in ids], STRING)
        proposals = proposals.add_column(at, f"{side}_name", names)
    return proposals
