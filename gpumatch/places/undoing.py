"""Taking a ruling on a pair back exactly.

Matching the records again would not do: word weights drift, and a split cannot know which ids its parts once had. So a
ruling keeps the state of the records that it matched, which is put back if nothing has touched them since.
"""

import hashlib
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.arrow import with_columns
from gpumatch.places.ledger import DOUBTS, SIDES, Ledger
from gpumatch.places.relinking import Relinked
from gpumatch.places.rulings import PlaceRulings
from gpumatch.places.tables import among, rows_among

_DOUBT = pa.schema([DOUBTS.field(name) for name in (*SIDES, "probability", "same_place")])


@dataclass(frozen=True)
class RestorePoint:
    """The state before a ruling, as plain lists for JSON. The records are in ascending order."""

    records: list[int]
    places: list[int]
    scores: list[float]
    doubts: list[dict[str, int | float | bool]]
    fingerprint: str
    """This is a digest of the state straight after the ruling."""

    @staticmethod
    def of(before: Ledger, relinked: Relinked, rulings: PlaceRulings) -> "RestorePoint":
        """Return the point to go back to from `relinked`. `rulings` include the new one."""
        entries = rows_among(before.records, "record", relinked.scope).sort_by("record")
        doubts = rows_among(rows_among(before.doubts, "left", relinked.scope), "right", relinked.scope)
        records, places, scores = (entries[name].to_pylist() for name in ("record", "place", "score"))
        fingerprint = _fingerprint(before.amended({"records": relinked.records}), records, rulings)
        return RestorePoint(records, places, scores, doubts.select(_DOUBT.names).to_pylist(), fingerprint)

    def restored(self, ledger: Ledger, rulings: PlaceRulings) -> Relinked | None:
        """Return the changes that put the state back, or None if the records or their rulings have changed since."""
        if _fingerprint(ledger, self.records, rulings) != self.fingerprint:
            return None
        entries = rows_among(ledger.records, "record", self.records).sort_by("record")
        now, before = to_numpy(entries["place"]), np.array(self.places, np.int64)
        created = np.flatnonzero(~among(now, before))
        created = created[np.unique(now[created], return_index=True)[1]]
        return Relinked(
            records=with_columns(entries, place=before, score=np.array(self.scores, np.float32)),
            scope=to_numpy(entries["record"]),
            doubts=pa.Table.from_pylist(self.doubts, _DOUBT),
            altered=np.append(now, before),
            retired=pa.table({"place": now[created], "successor": before[created]}),
        )


def _fingerprint(ledger: Ledger, records: list[int], rulings: PlaceRulings) -> str:
    """Return a digest of the places that these records are in, and of the rulings on them."""
    entries = ledger.records.select(["record", "place", "matched_digest"])
    members = rows_among(entries, "place", rows_among(entries, "record", records)["place"]).sort_by("record")
    ruled = [rulings.records(accepted) for accepted in (True, False)]
    touching = [sorted(pairs[np.isin(pairs, records).any(axis=1)].tolist()) for pairs in ruled]
    return hashlib.sha256(repr([members.to_pydict(), touching]).encode()).hexdigest()
