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
from gpumatch.compute.partitions import Runner
from gpumatch.compute.trees import Trees
from gpumatch.errors import InputError
from gpumatch.places.config import PlaceSettings, load_config
from gpumatch.places.intake import take_changes
from gpumatch.places.matching import NORMALIZED_FORMAT, load_model
from gpumatch.places.pipeline import Pipeline
from gpumatch.places.record_store import MemoryRecordStore, packed, unpacked
from gpumatch.places.rulings import PlaceRulings


def store_within(connection: sa.Connection) -> CatalogRecordStore:
    return CatalogRecordStore(lambda: nullcontext(connection), lambda: nullcontext(connection))


def apply(connection: sa.Connection, stored: StoredPlaces, posts: Iterable[pa.Table], recent: PlaceRulings) -> None:
    """Each post is a row for `take_changes`. `recent` are rulings in the catalog that its places do not obey yet."""
    if stored.summary.normalized_format != NORMALIZED_FORMAT:
        raise InputError("the catalog's places are from another version of gpumatch; run gpumatch places on it first")
    store = store_within(connection)
    intake = take_changes(stored.ledger, store, posts)
    model = _model_in(connection.scalar(sa.select(tables.head.c.model)))
    settings = PlaceSettings(load_config(stored.summary.config), stored.summary.distinct_sources, model)
    draft = LedgerChanges(store)
    pipeline = Pipeline(Runner(), settings, stored.rulings | recent, store, MemoryRecordStore(), keep=draft.keep)
    ledger = pipeline.run(intake, recent, stale=np.empty(0, np.int64)).ledger
    draft.commit(connection, replace(stored.summary, shelved=stored.summary.shelved + len(intake.arrivals)), ledger)


def note(connection: sa.Connection, post: pa.Table) -> None:
    """For a batch run that is under way, which did not see it."""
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
