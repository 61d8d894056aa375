"""The names that new ones are matched against. Each run adds a row for each key that its new descriptors spell."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from gpumatch.catalog import bulk, stored, tables
from gpumatch.compute.arrays import take_or, to_numpy
from gpumatch.compute.string_index import hash_strings
from gpumatch.compute.text import STRING, Text
from gpumatch.compute.words import Words
from gpumatch.merchants.answers.ids import key_ids
from gpumatch.merchants.brands.known import KnownBrands
from gpumatch.merchants.grouping.names import Names, new_names, prefix_hashes
from gpumatch.merchants.rows.counting import NO_MCC
from gpumatch.merchants.words.compared import match_words
from gpumatch_kernels.grouping.candidates import REACH
from gpumatch_kernels.grouping.spellings import PREFIX

START = 100
"""How many characters of a key the catalog indexes."""
NEARBY = REACH
"""How many names on each side of its own, in sorted order, a new name is sure to be matched against."""
_TEXTS, _CODES = ("key", "name", "words"), ("mcc_low", "mcc_high")
_FIGURES = ("descriptors", "has_number", "has_facilitator", "is_domain", "is_cut")
_NAMES = tables.finished(tables.names, *_TEXTS, *_FIGURES, *_CODES, "merchant_id", "is_brand", "confidence")
_name, _ruling = tables.names.c, tables.rulings.c
_MOST, _KEY = sa.bindparam("most", 0, sa.Integer), sa.bindparam("key", "", sa.Text)
_IN_BLOCK = _NAMES.where(_name.block == sa.bindparam("block", 0, sa.BigInteger))
_IN_BLOCKS = bulk.Query(lambda among: _NAMES.where(among(_name.block)))
_ONE_PAST = bulk.Query(lambda among: sa.select(_name.block).where(among(_name.block)).limit(1).offset(_MOST))
_BEFORE = bulk.Query(lambda _: _IN_BLOCK.where(_name.start < _KEY).order_by(_name.start.desc()).limit(_MOST))
_AFTER = bulk.Query(lambda _: _IN_BLOCK.where(_name.start >= _KEY).order_by(_name.start).limit(_MOST))
_STARTING = bulk.Query(lambda among: _IN_BLOCK.where(among(_name.start)))
_MOVES = sa.select(_ruling.digest, _ruling.merchant_id).where(_ruling.action == "name", _ruling.undone_at.is_(None))
_MOVES_OF = bulk.Query(lambda among: _MOVES.where(among(_ruling.digest)).order_by(_ruling.id.desc()))


def nearby(connection: sa.Connection, keys: Text) -> pa.Table:
    """Return the stored rows of some keys' blocks or, if those are large, each key's neighbours and starts.

    So the work grows with the number of keys, and not with the catalog.
    """
    blocks = prefix_hashes(keys)
    distinct = sorted(set(blocks.tolist()))
    if not _ONE_PAST.rows(connection, distinct, most=2 * NEARBY * len(keys)):
        return _IN_BLOCKS.read(connection, distinct)
    found = []
    for key, block in zip(_starts(keys.to_arrow()).to_pylist(), blocks.tolist(), strict=True):
        before, after = (side.read(connection, block=block, key=key, most=NEARBY) for side in (_BEFORE, _AFTER))
        found += [before, after]
        if len(before) == NEARBY:
            found.append(_STARTING.read(connection, [key[:end] for end in range(PREFIX, len(key))], block=block))
    rows = pa.concat_tables(found)
    once = pc.binary_join_element_wise(rows["revision"].cast(STRING), rows["key"], pa.scalar(" ", STRING))
    return stored.distinct(rows.append_column("once", once), "once").drop_columns("once")


def as_names(connection: sa.Connection, rows: pa.Table, firsts: pa.Table, known: KnownBrands) -> Names:
    """Return stored rows as names on the host, each under the merchant of its key's first row, which is in `firsts`.

    A name that a ruling has moved draws new variants after it.
    """
    key, name, words = (Text.of(rows[column]) for column in _TEXTS)
    first = stored.look_up(firsts, "key", key)
    ids = first["merchant_id"]
    if (moved := _moved_to(connection, key)) is not None:
        ids = pc.if_else(first["is_brand"], ids, pc.coalesce(moved, ids))
    brand = np.where(to_numpy(rows["is_brand"]), take_or(known.aliases.brand, known.index.find(key), -1), -1)
    figures = {column: to_numpy(rows[column]) for column in _FIGURES}
    codes = {column: to_numpy(rows[column].fill_null(NO_MCC)).astype(np.int32) for column in _CODES}
    return new_names(key, name, words, **figures, **codes, brand=brand, known_id=Text.of(ids))


def as_rows(names: Names, answers: pa.Table) -> pa.Table:
    """Return what to store of some names on the host. The answers have a `key`, its merchant and `join_probability`."""
    by_key = stored.look_up(answers.select(["key", "merchant_id", "join_probability"]), "key", names.key)
    columns = {column: getattr(names, column).to_arrow() for column in _TEXTS}
    columns |= {column: getattr(names, column) for column in _FIGURES}
    columns |= {column: pa.array(codes := getattr(names, column), mask=codes == NO_MCC) for column in _CODES}
    columns |= {
        "block": prefix_hashes(names.key),
        "start": _starts(columns["key"]),
        "is_brand": names.brand >= 0,
        "merchant_id": by_key["merchant_id"],
        "confidence": by_key["join_probability"],
    }
    rows = pa.table(columns)
    return rows.filter(rows["merchant_id"].is_valid()) if rows["merchant_id"].null_count else rows


def of_merchants(merchants: pa.Table) -> pa.Table:
    """Return the rows by which descriptors find the merchants that people have made."""
    name, count = Text.of(pc.utf8_upper(merchants["merchant_name"])), len(merchants)
    words = match_words(name)
    names = new_names(Words.of(words).joined, name, words)
    answers = {"key": names.key.to_arrow(), "merchant_id": merchants["merchant_id"], "join_probability": np.ones(count)}
    return as_rows(names.take(np.flatnonzero(names.key.sizes())), pa.table(answers))


def _moved_to(connection: sa.Connection, keys: Text) -> pa.ChunkedArray | None:
    """Return the merchant that a ruling has moved each key to, or None if no key has been moved."""
    digests = hash_strings(key_ids(keys))
    if not len(moves := _MOVES_OF.read(connection, digests)):
        return None
    return moves["merchant_id"].take(pc.index_in(digests, moves["digest"].combine_chunks()))


def _starts(keys: pa.Array) -> pa.Array:
    return pc.utf8_slice_codeunits(keys, 0, START)
