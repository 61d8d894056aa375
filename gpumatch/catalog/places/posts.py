"""Small changes to places, each matched, merged and stored in one transaction."""

import tempfile
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from gpumatch.catalog.places import tables
from gpumatch.catalog.places.ledger import CatalogRecordStore, LedgerChanges, StoredPlaces, load
from gpumatch.catalog.places.rulings import add_rulings, restore_point
from gpumatch.compute.partitions import Runner
from gpumatch.compute.trees import Trees
from gpumatch.places.config import PlaceSettings, load_config
from gpumatch.places.intake import take_changes
from gpumatch.places.matching import load_model
from gpumatch.places.pipeline import Keep, Pipeline
from gpumatch.places.record_store import LocalRecordStore, packed, unpacked
from gpumatch.places.relinking import Relinked
from gpumatch.places.rulings import Pair, PlaceRulings
from gpumatch.places.undoing import RestorePoint

NO_PLACES = np.empty(0, np.int64)


def store_within(connection: sa.Connection) -> CatalogRecordStore:
    return CatalogRecordStore(lambda: nullcontext(connection), lambda: nullcontext(connection))


def apply(connection: sa.Connection, stored: StoredPlaces, posts: Iterable[pa.Table], recent: PlaceRulings) -> None:
    """Apply some rows for `take_changes`, and the `recent` rulings, which the catalog has but does not obey yet."""
    draft = LedgerChanges(store_within(connection))
    intake = take_changes(stored.ledger, draft.store, posts)
    outcome = _pipeline(connection, stored, recent, draft.keep).run(intake, recent, stale=NO_PLACES)
    add_rulings(connection, outcome.recent - (stored.rulings | recent), "gpumatch")
    stored_rows = stored.summary.stored_rows + len(intake.arrivals)
    draft.commit(connection, replace(stored.summary, stored_rows=stored_rows), outcome.ledger)


def relinked_by(connection: sa.Connection, stored: StoredPlaces, pair: Pair, accepted: bool | None) -> Relinked:
    """Return what a ruling on a pair would do, and change nothing. One that takes the last back undoes it exactly."""
    point = restore_point(connection, pair, accepted)
    if point and (restored := point.restored(stored.ledger, stored.rulings)):
        return restored
    ruling, intake = PlaceRulings({pair: accepted}), take_changes(stored.ledger, LocalRecordStore(), [])
    return _pipeline(connection, stored, ruling, keep=None).match(intake, ruling)[0]


def rule_on_pair(connection: sa.Connection, stored: StoredPlaces, pair: Pair, accepted: bool | None, who: str) -> None:
    """Add a ruling on a pair, with the state that it replaces, and obey it."""
    ruling, relinked = PlaceRulings({pair: accepted}), relinked_by(connection, stored, pair, accepted)
    add_rulings(connection, ruling, who, RestorePoint.of(stored.ledger, relinked, stored.rulings | ruling))
    draft = LedgerChanges(store_within(connection))
    intake = take_changes(stored.ledger, draft.store, [])
    outcome = _pipeline(connection, stored, ruling, draft.keep).merge(intake, relinked, ruling, stale=NO_PLACES)
    draft.commit(connection, stored.summary, outcome.ledger)


def _pipeline(connection: sa.Connection, stored: StoredPlaces, recent: PlaceRulings, keep: Keep | None) -> Pipeline:
    """Return a pipeline with the settings of the last batch run."""
    model = _model_in(connection.scalar(sa.select(tables.head.c.model)))
    settings = PlaceSettings(load_config(stored.summary.config), stored.summary.distinct_sources, model)
    store = store_within(connection)
    return Pipeline(Runner(), settings, stored.rulings | recent, store, LocalRecordStore(), keep=keep)


def note(connection: sa.Connection, post: pa.Table) -> None:
    """Keep a post for any batch run that is under way, which did not see it."""
    connection.execute(tables.posts.insert(), {"data": memoryview(packed(post))})


def replay(connection: sa.Connection, last_post: int, recent: PlaceRulings) -> None:
    """Apply again what was posted during a batch run, over that run's result."""
    query = sa.select(tables.posts.c.data).where(tables.posts.c.id > last_post).order_by(tables.posts.c.id)
    posts = (unpacked(pa.py_buffer(data)) for data in connection.scalars(query))
    latest = {(post["source"][0].as_py(), post["id"][0].as_py()): post for post in posts}
    connection.execute(tables.posts.delete())
    if latest or recent:
        apply(connection, load(connection, store_within(connection)), latest.values(), recent)


@lru_cache(1)
def _model_in(text: str | None) -> Trees:
    if text is None:
        return load_model()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        path.write_text(text)
        return load_model(path)
