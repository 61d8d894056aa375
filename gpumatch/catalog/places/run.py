"""A batch run on the catalog's places. It stages its work in short transactions, and one more makes it count."""

import logging
import secrets
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from gpumatch.catalog import Catalog
from gpumatch.catalog.places import tables
from gpumatch.catalog.places.ledger import (
    OVERTAKEN,
    CatalogRecordStore,
    LedgerChanges,
    LedgerSummary,
    load,
    matcher_of,
    save_summary,
    summary_of,
)
from gpumatch.catalog.places.posts import replay, store_within
from gpumatch.catalog.places.rulings import add_rulings, rulings_after
from gpumatch.compute.arrays import to_numpy
from gpumatch.errors import GpumatchError, OutputError
from gpumatch.places.config import PlaceSettings
from gpumatch.places.feeds import Feed
from gpumatch.places.intake import Intake, take_changes, take_snapshots, with_every_record, with_findings
from gpumatch.places.ledger import DELETIONS, TABLES, Ledger
from gpumatch.places.matching import NORMALIZED_FORMAT
from gpumatch.places.record_store import BLOCK_ROWS, unpacked
from gpumatch.places.rulings import PlaceRulings
from gpumatch.places.sources import SourceReader
from gpumatch_kernels.primitives import Array

MOST_CHANGES = 0.25
"""Once the changes pass this share of the base, or MOST_SEGMENTS, the ledger is written afresh."""
MOST_SEGMENTS = 2000
DELETED_AT_ONCE = 50


class PlacesRun:
    """A run goes through `take`, `commit` and `confirm`. Starting one stops any other from finishing.

    Its files are moved into place between the last two. Until `confirm`, the catalog still owes its changes to the
    reader of those files, so the next run writes them if this one is killed.
    """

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
        self._is_rewritten, self._stored_rows = False, self.stored.summary.stored_rows

    def take(self, feeds: Sequence[Feed], max_shrink: float, are_changes: bool) -> Intake:
        """Store the new and changed records of some snapshots, or of some files of changes."""
        ledger, summary = self.stored.ledger, self.stored.summary
        # Once most stored rows are replaced or deleted, the rest are stored anew so that the old blocks can go.
        stores_all = not are_changes and summary.stored_rows > 2 * len(ledger.records)
        reader = SourceReader(self._settings.config)
        if are_changes:
            intake = with_findings(take_changes(ledger, self.store, reader.read(feeds)), reader)
        else:
            intake = take_snapshots(ledger, self.store, reader, feeds, stores_all=stores_all)
        self._stored_rows = len(ledger.records) if stores_all else summary.stored_rows + len(intake.arrivals)
        if len(ledger.records) and summary.matcher != matcher_of(self._settings):
            logging.getLogger("gpumatch").info("The matcher or its settings changed, so every record is matched again")
            intake = with_every_record(intake)
            self._rewrite(replace(intake.ledger, normalized=ledger.normalized.slice(0, 0)))
        elif self._is_fragmented() or summary.normalized_format != NORMALIZED_FORMAT:
            self._rewrite(intake.ledger)
        self._draft.is_base = not self._segments
        for deletions in self.unwritten_deletions():
            self.keep(DELETIONS, deletions)
        return replace(intake, max_shrink=max_shrink)

    def has_new_config(self) -> bool:
        """Tell whether the config differs from the last run's, which may change any place."""
        return self.stored.summary.config != self._settings.config.written

    def unwritten_places(self) -> Array:
        """Return the places that have changed since a run last wrote its files."""
        places = self.stored.ledger.places
        return to_numpy(places["place"].filter(to_numpy(places["version"]) > self.stored.summary.run_version))

    def unwritten_deletions(self) -> Iterator[pa.Table]:
        """Yield the `source` and `id` of the records that have been deleted since a run last wrote its files."""
        return (unpacked(self.store.get(segment.block)) for segment in self._segments if segment.name == DELETIONS)

    def commit(self, ledger: Ledger, recent: PlaceRulings, model: str | None, published: str | None) -> None:
        """Make the run count, and apply again what was posted or ruled while it ran."""
        summary = LedgerSummary(
            stored_rows=self._stored_rows,
            run_version=self.stored.summary.run_version,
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
            is_replaced = (tables.segments.c.id > last_kept) | (tables.segments.c.name == DELETIONS)
            connection.execute(tables.segments.delete().where(is_replaced))
            self._draft.commit(connection, summary, ledger)
            connection.execute(tables.head.update().values(model=model))
            meanwhile, _ = rulings_after(connection, self.stored.last_ruling)
            add_rulings(connection, recent.without(meanwhile), "review file")
            replay(connection, self._last_post, meanwhile)
            self.store.added.clear()

    def confirm(self, ledger: Ledger) -> None:
        """Note that the run's files are in place, with every change up to this ledger's."""
        written = [segment["block"] for segment in self._draft.segments if segment["name"] == DELETIONS]
        with self._catalog.writing() as connection:
            summary = summary_of(connection.execute(sa.select(tables.head.c.summary)).scalar_one())
            if summary.run_claim == self._claim:
                save_summary(connection, replace(summary, run_version=ledger.version))
                connection.execute(tables.segments.delete().where(tables.segments.c.block.in_(written)))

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
