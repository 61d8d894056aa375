"""Stored descriptors that are now read otherwise. The catalog keeps their answers until a person rules."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from gpumatch.catalog import bulk, stored, tables
from gpumatch.catalog.rulings import all_rulings
from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.arrow import equal, with_columns
from gpumatch.compute.string_index import shared_prefixes
from gpumatch.compute.text import STRING, Text
from gpumatch.compute.words import Words
from gpumatch.merchants.reading.record import MERCHANT
from gpumatch.merchants.rules.edits import RULE

CORRECTIONS = pa.schema(
    dict.fromkeys(["descriptor", "merchant_id", "into_type", "into_id", "into_name"], STRING)
    | {"probability": pa.float64()}
)
"""`merchant_id` is the stored one. It is null for what was no merchant, as `into_id` is for what now is none."""
COMPARED = ["descriptor", "words", "merchant_type", "merchant_id", "merchant_name", "confidence"]
LIKELY = 0.5
SAME_START = 4
"""Two names that start with so many of the same letters differ in where they were cut, which merges put right."""


def find_corrections(held: pa.Table, fresh: pa.Table) -> pa.Table:
    """Return the held descriptors that a fresh run gives another type, or a merchant with quite another name.

    Both tables have the columns COMPARED, and `fresh` has every descriptor of `held`.
    """
    fresh = stored.look_up(fresh, "descriptor", held["descriptor"])
    was, now = (equal(table["merchant_type"], MERCHANT) for table in (held, fresh))
    keys = Words.of(Text.concatenate([Text.of(held["words"]), Text.of(fresh["words"])])).joined
    rows, sizes = np.arange(len(held)), keys.sizes().reshape(2, -1)
    is_other_name = shared_prefixes(keys, rows, rows + len(held)) < sizes.min(axis=0).clip(max=SAME_START)
    has_other_id = to_numpy(pc.not_equal(held["merchant_id"], fresh["merchant_id"]).fill_null(False))
    is_wrong = ((was != now) | (is_other_name & has_other_id)) & (to_numpy(fresh["confidence"]) >= LIKELY)
    into = [fresh[column] for column in ("merchant_type", "merchant_id", "merchant_name", "confidence")]
    return pa.table([held["descriptor"], held["merchant_id"], *into], schema=CORRECTIONS).filter(is_wrong)


def proposed_by(connection: sa.Connection, run_id: int | sa.ScalarSelect[int]) -> pa.Table:
    """Return the corrections that one run proposed."""
    columns = tables.corrections.c
    return bulk.read(connection, sa.select(*columns[tuple(CORRECTIONS.names)]).where(columns.run_id == run_id))


def open_corrections(connection: sa.Connection) -> pa.Table:
    """Return the last refit's corrections that await a ruling, with each descriptor's present merchant."""
    rows = proposed_by(connection, sa.select(sa.func.max(tables.weights.c.run_id)).scalar_subquery())
    rulings = all_rulings(connection)
    held = stored.with_digests(connection, stored.descriptor_digests(rows["descriptor"]))
    held = stored.look_up(rulings.overlay(held), "descriptor", rows["descriptor"])
    into = pa.array([id_ and rulings.current(id_) for id_ in rows["into_id"].to_pylist()], STRING)
    found = pc.coalesce(stored.merchant_names(connection, into), rows["into_name"]).to_pylist()
    names = pa.array(map(rulings.names.get, into.to_pylist(), found), STRING)
    rows = with_columns(rows, into_id=into, into_name=names).add_column(2, "merchant_name", held["merchant_name"])
    return rows.filter(~equal(held["stage"], RULE) & ~equal(held["merchant_id"], into)).sort_by("descriptor")
