"""A batch run on the catalog's places. It stages its work in short transactions, and one more makes it count."""

import logging
import secrets
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import sqlalchemy as sa

from gpumatch.catalog import Catalog
from gpumatch.catalog.places import tables
from gpumatch.catalog.places.ledger import (
    OVERTAKEN,
    CatalogRecordStore,
    LedgerChanges,
    LedgerSummary,
    add_rulings,
    load,
    matcher_of,
    rulings_after,
)
from gpumatch.catalog.places.posts import replay, store_within
from gpumatch.compute.arrays import to_numpy
from gpumatch.errors import GpumatchError, OutputError
from gpumatch.places.config import PlaceSettings
from gpumatch.places.intake import Intake, take_changes, take_snapshots, with_every_record
from gpumatch.places.ledger import TABLES, Ledger
from gpumatch.places.record_store import BLOCK_ROWS
from gpumatch.places.rulings import PlaceRulings
from gpumatch.places.sources import Feed, SourceReader
from gpumatch_kernels.primitives import Array

MOST_CHANGES = 0.25
"""As a share of the base. Past this, or MOST_SEGMENTS, the ledger is written afresh."""
MOST_SEGMENTS = 2000
DELETED_AT_ONCE = 50


class PlacesRun:
    """Starting one stops any other from finishing."""

    def __init__(self, catalog: Catalog, settings: PlaceSettings) -> None:
        self._catalog, self._settings, self._claim = catalog, settings, secrets.token_hex(8)
        self.store = CatalogRecordStore(catalog.reading, catalog.writing)
        self._draft = LedgerChanges(self.store)
        self.keep = self._draft.keep
        with catalog.writing() as connection:
            connection.execute(tables.head.update().values(claim=self._claim))
            earlier_blocks = connection.scalars(sa.select(tables.blocks.c.id)).all()
        with catalog.reading() as connection:
            self.stored = load(connection, store_within(connection))
            self._segments = connection.execute(sa.select(tables.segments)).all()
            self._last_post = connection.scalar(sa.select(sa.func.max(tables.posts.c.id))) or 0
        in_use = np.flatnonzero(np.bincount(to_numpy(self.stored.ledger.records["position"]) // BLOCK_ROWS))
        self._delete(sorted(set(earlier_blocks) - set(in_use.tolist()) - {row.block for row in self._segments}))
        self._is_rewritten, self._shelved = False, self.stored.summary.shelved

    def take(self, feeds: Sequence[Feed], max_shrink: float, are_changes: bool) -> Intake:
        ledger, summary = self.stored.ledger, self.stored.summary
        reshelve = not are_changes and summary.shelved > 2 * len(ledger.records)
        reader = SourceReader(self._settings.config, lasting_ids=True)
        if are_changes:
            intake = take_changes(ledger, self.store, reader.read(feeds))
        else:
            intake = take_snapshots(ledger, self.store, reader, feeds, max_shrink, reshelve)
        self._shelved = len(ledger.records) if reshelve else summary.shelved + len(intake.arrivals)
        if is_rematched := len(ledger.records) and summary.matcher != matcher_of(self._settings):
            logging.getLogger("gpumatch").info(
                "The model or --distinct-sources changed, so every record is matched again"
            )
            intake = with_every_record(intake)
        if is_rematched or self._is_fragmented():
            self._rewrite(intake.ledger)
        self._draft.is_base = not self._segments
        return intake

    def stale_places(self) -> Array | None:
        """Those that posts have changed since the last batch run, or None if a new config may change any."""
        summary, places = self.stored.summary, self.stored.ledger.places
        if summary.config != self._settings.config.written:
            return None
        return to_numpy(places["place"].filter(to_numpy(places["version"]) > summary.run_version))

    def commit(self, ledger: Ledger, recent: PlaceRulings, model: str | None, published: str | None) -> None:
        summary = LedgerSummary(
            shelved=self._shelved,
            run_version=ledger.version,
            run_claim=self._claim,
            config=dict(self._settings.config.written),
            distinct_sources=self._settings.distinct_sources,
            matcher=matcher_of(self._settings),
            published=published or self.stored.summary.published,
            is_published=published is not None,
        )
        with self._catalog.writing() as connection:
            if connection.scalar(sa.select(tables.head.c.claim)) != self._claim:
                raise OutputError(OVERTAKEN)
            last_kept = 0 if self._is_rewritten else self.stored.last_segment
            connection.execute(tables.segments.delete().where(tables.segments.c.id > last_kept))
            self._draft.commit(connection, summary, ledger)
            connection.execute(tables.head.update().values(model=model))
            meanwhile, _ = rulings_after(connection, self.stored.last_ruling)
            add_rulings(connection, recent.without(meanwhile), "review file")
            replay(connection, self._last_post, meanwhile)
            self.store.added.clear()

    def abandon(self) -> None:
        """Free what was staged. If that fails, the next run does it."""
        with suppress(GpumatchError):
            self._delete(self.store.added)

    def _is_fragmented(self) -> bool:
        base, changes = ([row.rows for row in self._segments if row.is_base == flag] for flag in (True, False))
        return len(changes) > MOST_SEGMENTS or bool(sum(changes) > MOST_CHANGES * sum(base))

    def _rewrite(self, ledger: Ledger) -> None:
        self._is_rewritten = self._draft.is_base = True
        for name in TABLES:
            self.keep(name, getattr(ledger, name))

    def _delete(self, blocks: Sequence[int]) -> None:
        for start in range(0, len(blocks), DELETED_AT_ONCE):
            with self._catalog.writing() as connection:
                connection.execute(
                    tables.blocks.delete().where(tables.blocks.c.id.in_(blocks[start:][:DELETED_AT_ONCE]))
                )
