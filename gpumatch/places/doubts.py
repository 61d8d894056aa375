"""Pairs that a person should look at."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.arrow import with_columns
from gpumatch.places.digests import cell_digests
from gpumatch.places.intake import Intake
from gpumatch.places.ledger import DOUBTS, SHOWN_FIELDS, SIDES, Ledger, entries, removals
from gpumatch.places.matching.columns import RecordColumns, RecordPairs
from gpumatch.places.relinking import Relinked
from gpumatch.places.rulings import PAIR_COLUMNS, PlaceRulings
from gpumatch.places.tables import among, as_text, conformed, positions_in
from gpumatch_kernels.primitives import Array

REVIEW = pa.schema(
    [*(field for field in DOUBTS if field.name not in ("pair", *SIDES, "gone")), ("decision", pa.string())]
)


def revise(doubts: pa.Table, relinked: Relinked, intake: Intake) -> tuple[pa.Table, pa.Table]:
    """Return the removals of doubts that are over, and the pairs that must be described, perhaps anew."""
    raised = relinked.doubts
    raised = with_columns(raised, pair=cell_digests(raised["left"]) + cell_digests(raised["right"]))
    if not len(doubts):
        return doubts, raised

    def sides_among(records: Array) -> Array:
        return among(np.concatenate([doubts[side] for side in SIDES]), records).reshape(2, -1)

    is_raised_again = among(doubts["pair"], raised["pair"])
    was_matched = sides_among(np.append(relinked.scope, intake.deleted)).all(axis=0)
    is_over = (was_matched | sides_among(intake.deleted).any(axis=0)) & ~is_raised_again
    is_outdated = sides_among(to_numpy(intake.arrivals["record"])).any(axis=0) & ~is_over
    at = positions_in(raised["pair"], doubts["pair"])
    is_known = np.append(~is_outdated, False)[at]
    is_known &= np.append(doubts["same_place"], False)[at] == to_numpy(raised["same_place"])
    carried = doubts.filter(is_outdated & ~is_raised_again).select(raised.column_names)
    to_describe = pa.concat_tables([raised.filter(~is_known), carried.cast(raised.schema)])
    return removals(DOUBTS, doubts["pair"].filter(is_over)), to_describe


def shown(ledger: Ledger, records: pa.Table, cells: pa.Table) -> pa.Table:
    """Return what a reviewer sees of some records, with each one's key, place and coordinates."""
    cells = with_columns(cells, source=ledger.source_names(records), id=records["id"])
    texts = {name: as_text(cells, name) for name in SHOWN_FIELDS}
    return with_columns(records.select(["record", "place", "lat", "lon"]), **texts)


def distances(records: pa.Table, left: Array, right: Array) -> pa.Array:
    """Return the whole metres between pairs of rows, with null where one has no coordinates."""
    return pa.array(RecordPairs(RecordColumns(records), left, right).metres.round(), from_pandas=True)


def describe(pairs: pa.Table, shown_records: Sequence[pa.Table]) -> pa.Table:
    """Return the pairs as entries of the ledger's doubts, with both records' fields."""
    if not len(pairs):
        return DOUBTS.empty_table()
    records = pa.concat_tables(shown_records)
    rows = {side: positions_in(pairs[side], records["record"]) for side in SIDES}
    fields = {f"{side}_{name}": records[name].take(rows[side]) for side in SIDES for name in SHOWN_FIELDS}
    return entries(DOUBTS, pairs, **fields, distance_m=distances(records, *rows.values()))


def review_of(ledger: Ledger, carried: PlaceRulings) -> pa.Table:
    """Return the review file: the likeliest pairs first, and then any rulings that have nowhere else to be kept."""
    decided = [
        {**dict(zip(PAIR_COLUMNS, (*left, *right), strict=True)), "decision": "accept" if accepted else "reject"}
        for (left, right), accepted in carried.pairs.items()
    ]
    return pa.concat_tables([conformed(ledger.ranked_doubts(), REVIEW), pa.Table.from_pylist(decided, REVIEW)])
