"""The names that new ones are matched against. Each run adds a row for each key that its new descriptors spell."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from gpumatch.catalog import bulk, stored, tables
from gpumatch.compute.arrays import take_or, to_numpy
from gpumatch.compute.string_index import hash_strings
from gpumatch.compute.text import STRING
from gpumatch.compute.words import Words
from gpumatch.merchants.answers.ids import ids_of_keys
from gpumatch.merchants.brands.aliases import Brands
from gpumatch.merchants.grouping.names import BLOCK, SPELLINGS, by_block
from gpumatch.merchants.reading.parse import match_words

START = 100
NEARBY = 200
"""How many names on each side of its own, in sorted order, one descriptor is matched against."""
_SPELLED = [column for column in SPELLINGS.names if column in tables.names.c]
_NAMES = tables.finished(tables.names, *_SPELLED, "merchant_id", "is_brand", "confidence")


def in_blocks(connection: sa.Connection, names: pa.Table) -> pa.Table:
    """Every stored row that the names could be compared with."""
    return bulk.read(connection, _NAMES.where(bulk.among(connection, tables.names.c.block, np.unique(by_block(names)))))


def nearby(connection: sa.Connection, names: pa.Table) -> pa.Table:
    """Like `in_blocks`, but if those are large only each name's neighbours, and the names that it starts with."""
    block = tables.names.c.block
    in_all = sa.select(block).where(bulk.among(connection, block, np.unique(by_block(names))))
    if connection.scalar(in_all.offset(2 * NEARBY * len(names)).limit(1)) is None:
        return in_blocks(connection, names)
    start, found = tables.names.c.start, []
    for key, own in zip(_starts(names["key"]).to_pylist(), by_block(names).tolist(), strict=True):
        rows = _NAMES.where(block == own)
        before = bulk.read(connection, rows.where(start < key).order_by(start.desc()).limit(NEARBY))
        found += [before, bulk.read(connection, rows.where(start >= key).order_by(start).limit(NEARBY))]
        if len(before) == NEARBY:
            found.append(bulk.read(connection, rows.where(start.in_([key[:end] for end in range(BLOCK, len(key))]))))
    rows = pa.concat_tables(found)
    once = pc.binary_join_element_wise(rows["revision"].cast(STRING), rows["key"], pa.scalar(" ", STRING))
    return stored.distinct(rows.append_column("once", once), "once").drop_columns("once")


def as_spellings(connection: sa.Connection, rows: pa.Table, brands: Brands) -> pa.Table:
    """Stored rows as SPELLINGS, with a `confidence`. A name that a ruling has moved draws new variants after it."""
    first = stored.look_up(stored.earliest(rows, "key"), "key", rows["key"])
    moved = pc.if_else(first["is_brand"], None, _moved_to(connection, rows["key"]))
    ids = pc.coalesce(moved, first["merchant_id"])
    brand = take_or(brands.column("brand"), brands.index.find(rows["key"]), -1)
    columns = {column: rows[column] for column in _SPELLED} | {
        "brand": np.where(to_numpy(rows["is_brand"]), brand, -1),
        "known_id": ids,
    }
    spellings = pa.table(columns).select(SPELLINGS.names).cast(SPELLINGS)
    return spellings.append_column("confidence", pc.if_else(moved.is_valid(), 1.0, first["confidence"]))


def _moved_to(connection: sa.Connection, keys: pa.ChunkedArray) -> pa.ChunkedArray:
    ruling, digests = tables.rulings.c, hash_strings(ids_of_keys(keys))
    query = sa.select(ruling.digest, ruling.merchant_id).where(ruling.action == "name", ruling.undone_at.is_(None))
    if len(digests) < bulk.ROWS_AT_ONCE:
        query = query.where(bulk.among(connection, ruling.digest, digests))
    moves = bulk.read(connection, query.order_by(ruling.id.desc()))
    return moves["merchant_id"].take(pc.index_in(digests, moves["digest"].combine_chunks()))


def as_rows(names: pa.Table, answers: pa.Table) -> pa.Table:
    """What to store of new descriptors' names. The answers have their `key`."""
    by_key = stored.look_up(answers.select(["key", "merchant_id", "confidence"]), "key", names["key"])
    columns = {column: names[column] for column in _SPELLED} | {
        "block": by_block(names),
        "start": _starts(names["key"]),
        "is_brand": pc.greater_equal(names["brand"], 0),
        "merchant_id": by_key["merchant_id"],
        "confidence": pc.if_else(pc.greater_equal(names["brand"], 0), 1.0, by_key["confidence"]),
    }
    return pa.table(columns).filter(by_key["merchant_id"].is_valid())


def of_merchants(merchants: pa.Table) -> pa.Table:
    """Rows by which descriptors find the merchants that people have made."""
    words = match_words(merchants["merchant_name"].combine_chunks())
    spelled = {
        "key": Words.of(words).joined.to_arrow(),
        "name": pc.utf8_upper(merchants["merchant_name"]),
        "words": words,
    }
    blank = {field.name: False for field in SPELLINGS if field.type == pa.bool_()} | {"descriptors": 0, "brand": -1}
    names = pa.Table.from_pylist([blank | row for row in pa.table(spelled).to_pylist()], SPELLINGS)
    answers = pa.table(
        {"key": names["key"], "merchant_id": merchants["merchant_id"], "confidence": np.ones(len(names))}
    )
    return as_rows(names.filter(pc.not_equal(names["key"], "")), answers)


def _starts(keys: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.utf8_slice_codeunits(keys, 0, START)
