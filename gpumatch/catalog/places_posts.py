"""Small changes to places, each matched, merged and stored in one transaction."""

import json
import tempfile
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from gpumatch.catalog import places_tables as tables
from gpumatch.catalog.places import CatalogShelf, Draft, Stored, load
from gpumatch.engine.partitions import Runner
from gpumatch.engine.trees import Trees
from gpumatch.errors import InputError
from gpumatch.places.config import Settings, load_config
from gpumatch.places.intake import take_records
from gpumatch.places.matching import NORMALIZED_FORMAT, load_model
from gpumatch.places.pipeline import Pipeline
from gpumatch.places.rulings import Reference, Rulings, keys_of
from gpumatch.places.shelf import MemoryShelf, packed, unpacked
from gpumatch.places.tables import among

Posts = Mapping[Reference, pa.Table | None]
"""A record's new row, as a `Reader` gives it, or None to delete it."""


def shelf_within(connection: sa.Connection) -> CatalogShelf:
    return CatalogShelf(lambda: nullcontext(connection), lambda: nullcontext(connection))


def apply(connection: sa.Connection, stored: Stored, posts: Posts, recent: Rulings) -> None:
    """`recent` are rulings that have been added to the catalog, and that its places do not obey yet."""
    if stored.summary.normalized_format != NORMALIZED_FORMAT:
        raise InputError("the catalog's places are from another version of gpumatch; run gpumatch places on it first")
    shelf = shelf_within(connection)
    intake = take_records(stored.ledger, shelf, [rows for rows in posts.values() if rows is not None])
    deleted = keys_of(reference for reference, rows in posts.items() if rows is None)
    intake = replace(
        intake, deleted=deleted[among(deleted, stored.ledger.records["record"])] if len(deleted) else deleted
    )

    model = _model_in(connection.scalar(sa.select(tables.head.c.model)))
    settings = Settings(load_config(stored.summary.config), stored.summary.distinct_sources, model)
    draft = Draft(shelf)
    pipeline = Pipeline(Runner(), settings, stored.rulings | recent, shelf, MemoryShelf(), keep=draft.keep)
    ledger, _ = pipeline.run(intake, recent, stale=np.empty(0, np.int64))
    draft.commit(connection, replace(stored.summary, shelved=stored.summary.shelved + len(intake.arrivals)), ledger)


def note(connection: sa.Connection, posts: Posts) -> None:
    """For a batch run that is under way, which did not see them."""
    for reference, rows in posts.items():
        block = None if rows is None else shelf_within(connection).put(packed(rows))
        connection.execute(tables.posts.insert().values(reference=json.dumps(reference), block=block))


def replay(connection: sa.Connection, last_post: int, recent: Rulings) -> None:
    """Apply again what was posted during a batch run, over that run's result."""
    shelf, posts = shelf_within(connection), {}
    for row in connection.execute(
        sa.select(tables.posts).where(tables.posts.c.id > last_post).order_by(tables.posts.c.id)
    ).all():
        source, id_ = json.loads(row.reference)
        posts[source, id_] = None if row.block is None else unpacked(shelf.get(row.block))
    connection.execute(tables.posts.delete())
    if posts or recent:
        apply(connection, load(connection, shelf), posts, recent)


@lru_cache(1)
def _model_in(text: str | None) -> Trees:
    if text is None:
        return load_model()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        path.write_text(text)
        return load_model(path)
