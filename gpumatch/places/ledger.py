"""What one run leaves for the next: a few columns about each record, place and doubtful pair."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrow import with_columns
from gpumatch.compute.text import STRING
from gpumatch.places.matching import COMPARED, normalize
from gpumatch.places.tables import rows_not_among

# Each table's first column is its key. In a table of changes, a row that is `gone` removes that key.
RECORDS = pa.schema(
    {
        "record": pa.int64(),
        "source": pa.int32(),
        "id": STRING,
        "position": pa.int64(),  # in the record store
        "digest": pa.uint64(),  # of every cell
        "matched_digest": pa.uint64(),  # of the cells that the matcher reads
        "version": pa.int32(),  # in which it last changed
        "phone": pa.uint64(),  # a digest of the canonical number
        "lat": pa.float64(),
        "lon": pa.float64(),
        "bad_phone": pa.bool_(),
        "bad_coordinates": pa.bool_(),
        "place": pa.int64(),
        "score": pa.float32(),
        "gone": pa.bool_(),
    }
)
LISTED_FIELDS = ("name", "address", "city", "category")
PLACES = pa.schema(
    {
        "place": pa.int64(),
        "slug": STRING,
        **dict.fromkeys(LISTED_FIELDS, STRING),
        "lat": pa.float64(),
        "lon": pa.float64(),
        "successor": pa.int64(),  # null while it has records
        "version": pa.int32(),
        "gone": pa.bool_(),
    }
)
SIDES = ("left", "right")
SHOWN_FIELDS = ("source", "id", "name", "address", "city", "postcode", "phone", "website", "category")
DOUBTS = pa.schema(
    {
        "pair": pa.uint64(),
        **dict.fromkeys(SIDES, pa.int64()),
        **{f"{side}_{name}": pa.string() for side in SIDES for name in SHOWN_FIELDS},
        "distance_m": pa.float64(),
        "probability": pa.float32(),
        "same_place": pa.bool_(),
        "gone": pa.bool_(),
    }
)
TABLES = ("records", "normalized", "places", "doubts")
DELETIONS = "deletions"
"""Kept beside the tables: the `source` and `id` of deleted records, until a run has written its files."""


@cache
def normalized_schema() -> pa.Schema:
    normalized = normalize(RECORDS.empty_table().select(["record", "source"]))
    return normalized.select(COMPARED).schema.append(RECORDS.field("gone"))


@dataclass(frozen=True)
class Ledger:
    version: int = 0
    sources: Sequence[str] = ()
    """A record's `source` is a position here."""
    date_orders: Mapping[str, str] = field(default_factory=dict)
    """Whether the day or the month comes first, for each source whose dates have shown it."""
    fields: pa.Schema = field(default_factory=lambda: pa.schema({"name": pa.string()}))
    """Holds the columns of every record in the store."""
    records: pa.Table = field(default_factory=RECORDS.empty_table)
    normalized: pa.Table = field(default_factory=lambda: normalized_schema().empty_table())
    places: pa.Table = field(default_factory=PLACES.empty_table)
    doubts: pa.Table = field(default_factory=DOUBTS.empty_table)

    def amended(self, changes: Mapping[str, pa.Table]) -> "Ledger":
        return replace(self, **{name: amended(getattr(self, name), rows) for name, rows in changes.items()})

    def source_names(self, records: pa.Table) -> pa.ChunkedArray:
        return pc.take(pa.array(self.sources, pa.string()), records["source"])

    def ranked_doubts(self) -> pa.Table:
        return self.doubts.sort_by([("probability", "descending"), ("pair", "ascending")])

    def retired_places(self) -> pa.Table:
        return self.places.select(["place", "successor"]).drop_null()


def amended(table: pa.Table, changes: pa.Table) -> pa.Table:
    """Return the table with some changes made. They name a key at most once."""
    if not len(changes):
        return table
    kept = [rows_not_among(table, table.column_names[0], changes.column(0))] if len(table) else []
    added = changes.filter(pc.invert(changes["gone"])) if pc.any(changes["gone"]).as_py() else changes
    result = pa.concat_tables([*kept, added])
    return result.combine_chunks() if result.column(0).num_chunks > 100 + len(result) // 1000 else result


def entries(schema: pa.Schema, rows: pa.Table, **columns: Any) -> pa.Table:
    """Return rows for one of the tables, with nulls for the columns that are not given."""
    rows = with_columns(rows, **{"gone": np.zeros(len(rows), bool), **columns})
    given = [rows[name] if name in rows.column_names else pa.nulls(len(rows)) for name in schema.names]
    return pa.table(given, schema.names).cast(schema)


def removals(schema: pa.Schema, keys: Any) -> pa.Table:
    return entries(schema, pa.table({schema.names[0]: keys}), gone=np.ones(len(keys), bool))
