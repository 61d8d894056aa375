"""The catalog's places, one at a time: look them up, search them, update them and rule on them."""

import json
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from gpumatch.catalog import Catalog
from gpumatch.catalog.decisions import RulingConflictError
from gpumatch.catalog.places.ledger import StoredPlaces, load
from gpumatch.catalog.places.posts import apply, note, rule_on_pair, store_within
from gpumatch.catalog.places.rulings import add_rulings
from gpumatch.compute.arrays import to_numpy
from gpumatch.errors import InputError
from gpumatch.jobs.places.comparing import comparison
from gpumatch.jobs.places.search import PlaceQuery, page_of, search, searchable, with_words
from gpumatch.places.config import load_config
from gpumatch.places.identity import followed, number_of, spelled
from gpumatch.places.intake import DELETED
from gpumatch.places.ledger import SHOWN_FIELDS, SIDES, amended
from gpumatch.places.merger import MERGED_FROM
from gpumatch.places.pipeline import merger_for
from gpumatch.places.posted import posted_record
from gpumatch.places.record_store import fetch
from gpumatch.places.rulings import PlaceRulings, Reference, keys_of, pair_of, value_of
from gpumatch.places.tables import rows_among
from gpumatch_kernels.primitives import Array

Answer = dict[str, Any]


class Directory:
    """Threads can share one, and it sees what other processes write. Its answers are ready for JSON."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._lock = threading.Lock()
        self._stored = StoredPlaces()
        self._searched = self._stored.summary
        self._listings = searchable(self._stored.ledger.places)

    def place(self, id_or_slug: str) -> Answer | None:
        """Return a place. An id or slug that was merged away leads to the place that took it in."""
        with self._reading() as (connection, stored):
            places, number = stored.ledger.places, number_of(id_or_slug)
            found = places["place"].filter(pc.equal(places["slug"], id_or_slug)) if number is None else [number]
            return _detail(connection, stored, followed(np.array(found, np.int64), stored.ledger.retired_places()))

    def place_of(self, source: str, id_: str) -> Answer | None:
        with self._reading() as (connection, stored):
            return _detail(connection, stored, _places_of(stored, (source, id_)))

    def search(self, *, limit: int = 20, offset: int = 0, **wanted: Any) -> Answer:
        """Return a page of places. `wanted` are the fields of a `PlaceQuery`."""
        query, page = PlaceQuery(**wanted), page_of(limit, offset)
        with self._reading(), self._lock:
            summary, places = self._stored.summary, self._stored.ledger.places
            if summary.run_claim != self._searched.run_claim:
                self._listings = amended(self._listings.slice(0, 0), searchable(places))
            elif summary.version != self._searched.version:
                changed = places.filter(pc.greater(places["version"], self._searched.version))
                self._listings = amended(self._listings, searchable(changed))
            self._searched, listings = summary, self._listings
        return search(listings, query, page)

    def doubts(self, limit: int = 20, offset: int = 0, text: str = "") -> Answer:
        """Return a page of the pairs for review, the likeliest first. `probability` is that of being one place.

        Each word of `text` must start a word of a name or an address in the pair.
        """
        with self._reading() as (_, stored):
            doubts = stored.ledger.ranked_doubts()
        doubts = with_words(doubts, [f"{side}_{name}" for side in SIDES for name in ("name", "address")], text)
        pairs = [
            {side: {name: row[f"{side}_{name}"] for name in SHOWN_FIELDS} for side in SIDES}
            | {"probability": round(row["probability"], 4), "same_place": row["same_place"]}
            | {"distance_m": row["distance_m"]}
            for row in doubts[page_of(limit, offset)].to_pylist()
        ]
        return {"total": len(doubts), "pairs": pairs}

    def compare(self, one: Reference, other: Reference) -> Answer:
        """Return two records, and what a ruling on them would do.

        `left` and `right` each have a `place_id` and its `records`, with the one that was asked for first.
        `if_accepted` and `if_rejected` list the records that would be `joined` and the places that would `split`, and
        `is_obeyed` is false if earlier rulings would overrule this one.
        """
        with self._reading() as (connection, stored):
            return comparison(connection, stored, *_known(stored, one, other))

    def update(self, source: str, id_: str, fields: Mapping[str, Any]) -> Answer | None:
        """Add or replace a provider's record, and return its place. The source's next snapshot replaces it in turn."""
        with self._writing() as (connection, stored):
            record = posted_record(source, id_, fields, load_config(stored.summary.config), stored.ledger.fields)
            _post(connection, stored, record)
        return self.place_of(source, id_)

    def delete(self, source: str, id_: str) -> bool:
        """Delete a record, and return whether there was one."""
        with self._writing() as (connection, stored):
            if is_known := bool(len(_places_of(stored, (source, id_)))):
                _post(connection, stored, pa.table({"source": [source], "id": [id_], DELETED: [True]}))
        return is_known

    def rule_pair(
        self,
        one: Reference,
        other: Reference,
        accepted: bool | None,
        author: str,
        *,
        replace: bool = False,
        connection: sa.Connection | None = None,
    ) -> None:
        """Rule that two records are one place or two. `connection` is a writing transaction to join.

        None withdraws a ruling, and to reverse one takes `replace`. Going back to what stood before the last ruling
        restores the places, ids and scores of that time, unless those records have changed since.
        """
        with self._writing(connection) as (connection, stored):
            pair = pair_of(*_known(stored, one, other))
            _check_conflict(stored.rulings.pairs.get(pair), accepted, replace)
            if stored.rulings.pairs.get(pair) != accepted:
                rule_on_pair(connection, stored, pair, accepted, author)

    def rule_value(
        self, place_id: str, field: str, value: str, accepted: bool | None, author: str, *, replace: bool = False
    ) -> None:
        """Rule on a value. If accepted it wins while a record of the place has it, and if rejected it never does."""
        with self._writing() as (connection, stored):
            ruled = value_of(place_id, field, value)
            if field not in stored.ledger.fields.names:
                raise InputError(f"places have no field {field!r}")
            if not len(rows_among(stored.ledger.places, "place", [ruled[0]])):
                raise InputError(f"there is no place {place_id}")
            _check_conflict(stored.rulings.values.get(ruled), accepted, replace)
            if recent := PlaceRulings(values={ruled: accepted}) - stored.rulings:
                add_rulings(connection, recent, author)
                apply(connection, stored, [], recent)

    @contextmanager
    def _reading(self) -> Iterator[tuple[sa.Connection, StoredPlaces]]:
        with self._catalog.reading() as connection:
            yield connection, self._refreshed(connection)

    @contextmanager
    def _writing(self, joined: sa.Connection | None = None) -> Iterator[tuple[sa.Connection, StoredPlaces]]:
        """Start or join a transaction. A joined one may be rolled back, so what it sees is not remembered."""
        with nullcontext(joined) if joined else self._catalog.writing() as connection:
            stored = load(connection, store_within(connection), self._stored) if joined else self._refreshed(connection)
            if not stored.summary.version:
                raise InputError("the catalog has no places yet; fill it with gpumatch places --catalog")
            yield connection, stored

    def _refreshed(self, connection: sa.Connection) -> StoredPlaces:
        """Load what is new. A transaction's first read is under the lock, so that none sees an older state."""
        with self._lock:
            self._stored = load(connection, store_within(connection), self._stored)
            return self._stored


def _post(connection: sa.Connection, stored: StoredPlaces, post: pa.Table) -> None:
    note(connection, post)
    apply(connection, stored, [post], PlaceRulings())


def _known(stored: StoredPlaces, *references: Reference) -> list[Reference]:
    """Return the references as tuples, or refuse one that names no record."""
    for source, id_ in references:
        if not len(_places_of(stored, (source, id_))):
            raise InputError(f"source {source!r} has no record {id_!r}")
    return [(source, id_) for source, id_ in references]


def _check_conflict(standing: bool | None, accepted: bool | None, replace: bool) -> None:
    if not replace and {standing, accepted} == {True, False}:
        raise RulingConflictError(f"this has already been {'accepted' if standing else 'rejected'}")


def _places_of(stored: StoredPlaces, reference: Reference) -> Array:
    return to_numpy(
        rows_among(stored.ledger.records.select(["record", "place"]), "record", keys_of([reference]))["place"]
    )


def _detail(connection: sa.Connection, stored: StoredPlaces, places: Array) -> Answer | None:
    """Return a place, merged afresh from its records by the code that writes places.parquet."""
    ledger = stored.ledger
    members = rows_among(ledger.records.select([*MERGED_FROM, "position", "score"]), "place", places)
    if not len(members):
        return None
    ((members, cells),) = fetch(store_within(connection), members, ledger.fields, len(members))
    merger = merger_for(ledger, load_config(stored.summary.config), stored.rulings, ledger.retired_places())
    (merged,) = merger.merge(members, cells).to_pylist()
    fields: Answer = {}
    for origin in merged["provenance"] or []:
        for name in origin["fields"]:
            entry = fields.setdefault(name, {"value": merged[name], "rule": origin["rule"], "records": []})
            entry["records"].append({"source": origin["source"], "id": origin["id"]})
    scores = to_numpy(members["score"]).astype(np.float64).round(4)
    records = pa.table({"source": ledger.source_names(members), "id": members["id"], "score": scores})
    answer = {
        "place_id": spelled(places)[0].as_py(),
        "slug": rows_among(ledger.places.select(["place", "slug"]), "place", places)["slug"][0].as_py(),
        "fields": {name: fields[name] for name in ledger.fields.names if name in fields},
        "records": records.sort_by([("source", "ascending"), ("id", "ascending")]).to_pylist(),
    }
    ready: Answer = json.loads(json.dumps(answer, default=str), parse_constant=lambda _: None)
    return ready
