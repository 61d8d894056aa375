"""Pairs that a person should look at."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.arrow import with_columns
from gpumatch.places.digests import cell_digests
from gpumatch.places.intake import Intake
from gpumatch.places.ledger import DOUBTS, SHOWN_FIELDS, SIDES, Ledger, entries, removals
from gpumatch.places.relinking import Relinked
from gpumatch.places.rulings import PAIR_COLUMNS, PlaceRulings
from gpumatch.places.tables import among, as_text, conformed, positions_in
from gpumatch_kernels.primitives import Array

REVIEW = pa.schema(
    [*(field for field in DOUBTS if field.name not in ("pair", *SIDES, "gone")), ("decision", pa.string())]
)


def revise(doubts: pa.Table, relinked: Relinked, intake: Intake) -> tuple[pa.Table, pa.Table]:
    """The removals of doubts that are over, and the pairs that must be described for the first time or again."""
    raised = relinked.doubts
    raised = with_columns(raised, pair=cell_digests(raised["left"]) + cell_digests(raised["right"]))
    if not len(doubts):
        return doubts, raised

    def sides_among(records: Array) -> Array:
        return among(np.concatenate([doubts[side] for side in SIDES]), records).reshape(2, -1)

    was_matched = sides_among(np.append(relinked.scope, intake.deleted)).all(axis=0)
    is_over = (was_matched | sides_among(intake.deleted).any(axis=0)) & ~among(doubts["pair"], raised["pair"])
    is_outdated = sides_among(to_numpy(intake.arrivals["record"])).any(axis=0) & ~is_over
    at = positions_in(raised["pair"], doubts["pair"])
    is_known = np.append(~is_outdated, False)[at]
    is_known &= np.append(doubts["same_place"], False)[at] == to_numpy(raised["same_place"])
    carried = doubts.filter(is_outdated & ~among(doubts["pair"], raised["pair"])).select(raised.column_names)
    to_describe = pa.concat_tables([raised.filter(~is_known), carried.cast(raised.schema)])
    return removals(DOUBTS, doubts["pair"].filter(is_over)), to_describe


def shown(ledger: Ledger, records: pa.Table, cells: pa.Table) -> pa.Table:
    """What a reviewer sees of the records that are in doubt."""
    is_wanted = records["is_in_doubt"]
    records = records.filter(is_wanted)
    cells = cells.select([name for name in SHOWN_FIELDS if name in cells.column_names]).filter(is_wanted)
    cells = with_columns(cells, source=ledger.source_names(records), id=records["id"])
    return pa.table({"record": records["record"], **{name: as_text(cells, name) for name in SHOWN_FIELDS}})


def describe(pairs: pa.Table, shown_records: Sequence[pa.Table]) -> pa.Table:
    if not len(pairs):
        return DOUBTS.empty_table()
    records = pa.concat_tables(shown_records)
    sides = {side: records.take(positions_in(pairs[side], records["record"])) for side in SIDES}
    return entries(DOUBTS, pairs, **{f"{side}_{name}": sides[side][name] for side in SIDES for name in SHOWN_FIELDS})


def review_of(ledger: Ledger, carried: PlaceRulings) -> pa.Table:
    """The likeliest pairs first, and then any rulings that have nowhere else to be kept."""
    decided = [
        {**dict(zip(PAIR_COLUMNS, (*left, *right), strict=True)), "decision": "accept" if accepted else "reject"}
        for (left, right), accepted in carried.pairs.items()
    ]
    return pa.concat_tables([conformed(ledger.ranked_doubts(), REVIEW), pa.Table.from_pylist(decided, REVIEW)])
