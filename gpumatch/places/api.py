"""Resolving records that are in memory."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from gpumatch.compute.partitions import Runner
from gpumatch.places.config import PlaceSettings, load_config
from gpumatch.places.doubts import review_of
from gpumatch.places.feeds import feed_of_table
from gpumatch.places.intake import take_snapshots
from gpumatch.places.ledger import Ledger
from gpumatch.places.matching import load_model
from gpumatch.places.pipeline import Pipeline, links_of, places_schema
from gpumatch.places.record_store import LocalRecordStore
from gpumatch.places.results import plain
from gpumatch.places.row_numbers import by_content, with_row_numbers
from gpumatch.places.rulings import PlaceRulings, read_rulings
from gpumatch.places.sources import SourceReader
from gpumatch.places.tables import as_table, conformed


@dataclass(frozen=True)
class Resolved:
    """The tables that `gpumatch places` writes."""

    links: pa.Table
    places: pa.Table
    review: pa.Table


def resolve(
    records: Any,
    *,
    config: str | os.PathLike[str] | Mapping[str, Any] | None = None,
    distinct_sources: bool = False,
    model: str | os.PathLike[str] | None = None,
    rulings: Any = None,
) -> Resolved:
    """Match and merge business records.

    `records` is an Arrow, pandas or Polars table, or a dict from each source's name to its table. `config` is a TOML
    file or a dict of the same shape, and `rulings` a review table whose `decision` column has been filled in.
    """
    is_by_source = isinstance(records, Mapping) and not any(
        isinstance(rows, list) and not _are_rows(rows) for rows in records.values()
    )
    by_source = records if is_by_source else {"records": records}
    feeds = [feed_of_table(str(source), as_table(table)) for source, table in by_source.items()]
    settings = PlaceSettings(
        load_config(config), distinct_sources, load_model(None if model is None else os.fspath(model))
    )
    decided = PlaceRulings() if rulings is None else read_rulings("the rulings", as_table(rulings))
    runner, store = Runner(), LocalRecordStore()

    intake = take_snapshots(Ledger(), store, SourceReader(settings.config), feeds)
    settings.config.warn_of_strays(intake.ledger.sources, intake.ledger.fields.names)
    decided = by_content(decided, intake, store, read_last_links=lambda: None)
    schema = places_schema(intake.ledger)
    merged = [schema.empty_table()]
    pipeline = Pipeline(runner, settings, decided, store, LocalRecordStore(), merged.append)
    ledger = pipeline.run(intake, decided, stale=None).ledger
    links = links_of(ledger, with_row_numbers(ledger.records, intake))
    return Resolved(links, conformed(pa.concat_tables(merged), plain(schema)), review_of(ledger, decided))


def _are_rows(values: list[Any]) -> bool:
    return all(isinstance(value, Mapping) for value in values)
