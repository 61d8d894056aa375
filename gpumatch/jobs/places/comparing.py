"""What a reviewer needs to rule on two records: their places, and what each ruling would do to those."""

from typing import Any

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from gpumatch.catalog.places.ledger import StoredPlaces
from gpumatch.catalog.places.posts import relinked_by, store_within
from gpumatch.compute.arrays import to_numpy
from gpumatch.places.doubts import distances, shown
from gpumatch.places.identity import spelled
from gpumatch.places.ledger import SHOWN_FIELDS, SIDES
from gpumatch.places.record_store import fetch
from gpumatch.places.rulings import Reference, keys_of, pair_of
from gpumatch.places.tables import positions_in, rows_among
from gpumatch_kernels.primitives import Array


def comparison(connection: sa.Connection, stored: StoredPlaces, one: Reference, other: Reference) -> dict[str, Any]:
    """Describe two records of the catalog, as `Directory.compare` says. Both rulings are tried on the real matcher."""
    ledger, pair = stored.ledger, pair_of(one, other)
    trials = {accepted: relinked_by(connection, stored, pair, accepted) for accepted in (True, False)}
    asked = rows_among(ledger.records, "record", keys_of(pair))
    members = rows_among(ledger.records, "place", asked["place"], *(trial.altered for trial in trials.values()))
    schema = pa.schema([field for field in ledger.fields if field.name in SHOWN_FIELDS])
    ((members, cells),) = fetch(store_within(connection), members, schema, len(members))
    records = shown(ledger, members, cells).sort_by([("source", "ascending"), ("id", "ascending")])
    ends, places = positions_in(keys_of([one, other]), records["record"]), to_numpy(records["place"])

    answer: dict[str, Any] = {
        "distance_m": distances(records, ends[:1], ends[1:])[0].as_py(),
        "same_place": bool(places[ends[0]] == places[ends[1]]),
    }
    for side, row in zip(SIDES, ends, strict=True):
        others = np.setdiff1d(np.flatnonzero(places == places[row]), row)
        answer[side] = {"place_id": _place_id(places[row]), "records": _listed(records, np.append(row, others))}
    for accepted, trial in trials.items():
        changed = positions_in(records["record"], trial.records["record"])
        after = np.where(changed < 0, places, np.append(to_numpy(trial.records["place"]), 0)[changed])
        is_obeyed = bool(after[ends[0]] == after[ends[1]]) == accepted
        answer["if_accepted" if accepted else "if_rejected"] = _effect(records, places, after) | {
            "is_obeyed": is_obeyed
        }
    return answer


def _effect(records: pa.Table, before: Array, after: Array) -> dict[str, Any]:
    """Return the records of each place that would join several, and the parts of each that would come apart."""
    joined = [place for place in np.unique(after) if len(np.unique(before[after == place])) > 1]
    split = []
    for place in np.unique(before):
        parts = [np.flatnonzero((before == place) & (after == part)) for part in np.unique(after[before == place])]
        if len(parts) > 1:
            split.append({"place_id": _place_id(place), "parts": [_listed(records, rows) for rows in parts]})
    return {"joined": [_listed(records, np.flatnonzero(after == place)) for place in joined], "split": split}


def _listed(records: pa.Table, rows: Array) -> list[dict[str, Any]]:
    listed: list[dict[str, Any]] = records.select(SHOWN_FIELDS).take(rows).to_pylist()
    return listed


def _place_id(place: int) -> str:
    return str(spelled(np.array([place]))[0])
