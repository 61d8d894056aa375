"""What runs have stored, before any ruling: answers by descriptor, and merchants' names by id."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from gpumatch.catalog import bulk, tables
from gpumatch.compute.arrow import take_or_null
from gpumatch.compute.string_index import StringIndex, distinct_strings, hash_strings
from gpumatch.compute.text import STRING, Text, as_strings
from gpumatch.merchants.answers.ids import ids_of_named
from gpumatch.merchants.rows.counting import COUNTS
from gpumatch.merchants.rules.matching import tidied
from gpumatch_kernels.primitives import Array

ANSWERS = pa.schema(
    [
        *COUNTS,
        *((column, STRING) for column in ("name", "words", "merchant_id", "merchant_name", "facilitator")),
        *((column, STRING) for column in ("stage", "first_stage", "merchant_type", "product", "rule")),
        *((column, STRING) for column in ("rival_id", "rival_name", "town", "region", "domain")),
        ("confidence", pa.float64()),
        ("rival_probability", pa.float64()),
        ("match", pa.int8()),
    ]
)
"""`first_stage` is the stage that decided a descriptor when it was new."""
NO_ANSWERS = ANSWERS.empty_table()
MERCHANTS = pa.schema(dict.fromkeys(("merchant_id", "merchant_name", "former_name"), STRING))
NO_MERCHANTS = MERCHANTS.empty_table()
KEPT = tuple(column for column in tables.descriptors.c.keys() if column in ANSWERS.names)  # noqa: SIM118
LAST_BATCH = sa.select(sa.func.max(tables.runs.c.revision)).where(tables.runs.c.kind == tables.BATCH)
CATALOG = "catalog"
"""The stage of an answer that was recalled."""
_ANSWERS, _MERCHANTS = tables.finished(tables.descriptors, *KEPT), tables.finished(tables.merchants, *MERCHANTS.names)
_WITH_DIGESTS = bulk.Query(lambda among: _ANSWERS.where(among(tables.descriptors.c.digest)))
_merchant, _entry = tables.merchants.c, tables.rulings.c
_NAMED = _MERCHANTS.with_only_columns(_merchant.merchant_id, _merchant.merchant_name).order_by(tables.runs.c.revision)
_CREATED = sa.select(_entry.merchant_id, _entry.text).where(_entry.action == "create", _entry.undone_at.is_(None))
_NAMES_BY_RUNS = bulk.Query(lambda among: _NAMED.where(among(_merchant.merchant_id)))
_NAMES_BY_PEOPLE = bulk.Query(lambda among: _CREATED.where(among(_entry.merchant_id)).order_by(_entry.id.desc()))


def as_answers(table: pa.Table, **columns: Any) -> pa.Table:
    """Return a table as ANSWERS, with some columns replaced by an array or by one value. What is missing is null."""
    given = dict(zip(table.column_names, table.columns, strict=True))
    given = {"first_stage": given.get("stage")} | given | columns

    def column(field: pa.Field) -> Any:
        if (values := given.get(field.name)) is None:
            return pa.nulls(len(table), field.type)
        is_array = isinstance(values, pa.Array | pa.ChunkedArray | np.ndarray)
        return values if is_array else pa.repeat(pa.scalar(values, field.type), len(table))

    return pa.Table.from_arrays(list(map(column, ANSWERS)), schema=ANSWERS)


def descriptor_digests(descriptors: Any) -> Array:
    """Return the number that each descriptor is indexed by. Case and repeated spaces do not change it."""
    return hash_strings(tidied(as_strings(descriptors)))


def name_digests(merchant_names: Any) -> Array:
    """Return the number that each display name is found by. Only its letters and digits count."""
    return hash_strings(ids_of_named(merchant_names))


def earliest(rows: pa.Table, column: str) -> pa.Table:
    """Return the first row of `tables.finished` for each value of a column. Two runs can add the same thing."""
    return distinct(rows.sort_by("revision").drop_columns("revision"), column)


def distinct(rows: pa.Table, column: str) -> pa.Table:
    """Return the first row for each text in a column."""
    firsts, _ = distinct_strings(Text.of(rows[column]))
    return rows if len(firsts) == len(rows) else rows.take(firsts)


def look_up(rows: pa.Table, column: str, wanted: Any) -> pa.Table:
    """Return the first row that holds each wanted text, or nulls."""
    found = StringIndex(rows[column]).find(wanted)
    is_in_order = len(found) == len(rows) and (found == np.arange(len(rows))).all()
    return rows if is_in_order else take_or_null(rows, found)


def revision(connection: sa.Connection) -> int:
    """Return how many runs have finished."""
    return connection.scalar(sa.select(sa.func.max(tables.runs.c.revision))) or 0


def last_batch(connection: sa.Connection) -> int:
    """Return the revision of the last batch run that finished."""
    return connection.scalar(LAST_BATCH) or 0


def recall(connection: sa.Connection, counts: pa.Table) -> tuple[pa.Table, pa.Table]:
    """Return the answers for the descriptors that the catalog knows, and the counts of the rest."""
    rows = with_digests(connection, descriptor_digests(counts["descriptor"]))
    if not len(rows):
        return rows, counts
    found = StringIndex(rows["descriptor"]).find(bulk.storable(counts["descriptor"]))
    known = counts.filter(found >= 0)
    answers = as_answers(rows.take(found[found >= 0]), **{column: known[column] for column in COUNTS.names})
    return answers, counts.filter(found < 0)


def with_digests(connection: sa.Connection, digests: Array) -> pa.Table:
    """Return the answers of the descriptors that have some digests."""
    return _recalled(connection, _WITH_DIGESTS.read(connection, np.unique(digests)))


def owned_by(connection: sa.Connection, owners: Array) -> pa.Table:
    """Return the answers of some merchants or cleaned names, given the digests of their ids."""
    members = tables.members.c
    query = sa.select(members.digest).where(bulk.among(connection, members.owner, np.unique(owners)))
    return with_digests(connection, bulk.read(connection, query)["digest"].to_numpy())


def answers_where(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> pa.Table:
    """Return the answers whose rows meet some conditions, or else all of them."""
    return _recalled(connection, bulk.read(connection, _ANSWERS.where(*conditions)))


def _recalled(connection: sa.Connection, rows: pa.Table) -> pa.Table:
    if not len(rows):
        return NO_ANSWERS
    return with_names(connection, as_answers(earliest(rows, "descriptor"), rows=0, stage=CATALOG))


def merchants_where(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> pa.Table:
    """Return rows of MERCHANTS, the latest first. A merchant has one for each name that runs have given it."""
    rows = bulk.read(connection, _MERCHANTS.where(*conditions))
    return rows.sort_by([("revision", "descending")]).drop_columns("revision")


def merchant_names(connection: sa.Connection, ids: Any, pending: pa.Table = NO_MERCHANTS) -> pa.Array:
    """Return the name that runs gave each id, once the `pending` MERCHANTS are stored, or else null."""
    return _names_from(connection, ids, pending, _NAMES_BY_RUNS)


def any_names(connection: sa.Connection, ids: Any, pending: pa.Table = NO_MERCHANTS) -> pa.Array:
    """Return what `merchant_names` does, or else the name under which a person has created the merchant."""
    return _names_from(connection, ids, pending, _NAMES_BY_RUNS, _NAMES_BY_PEOPLE)


def _names_from(connection: sa.Connection, ids: Any, pending: pa.Table, *queries: bulk.Query) -> pa.Array:
    """Return each id's first pending name, or else its last row in the first query that has one."""
    encoded = as_strings(ids).dictionary_encode()
    wanted = encoded.dictionary.to_pylist()
    names = dict(zip(*(column.to_pylist()[::-1] for column in pending.columns[:2]), strict=True))
    for query in queries:
        if missing := sorted(id_ for id_ in wanted if id_ not in names):
            names.update(query.rows(connection, missing))
    return pa.array(map(names.get, wanted), STRING).take(encoded.indices)


def with_names(connection: sa.Connection, answers: pa.Table, pending: pa.Table = NO_MERCHANTS) -> pa.Table:
    """Add the merchants' and rivals' names to answers. A brand can be a rival without ever having been seen."""
    ids = pa.chunked_array([*answers["merchant_id"].chunks, *answers["rival_id"].chunks], STRING)
    names = any_names(connection, ids, pending)
    merchant, rival = names[: len(answers)], pc.coalesce(names[len(answers) :], answers["rival_name"])
    has_rival = rival.is_valid()
    return as_answers(
        answers,
        merchant_name=pc.coalesce(merchant, answers["merchant_name"]),
        rival_name=rival,
        rival_id=pc.if_else(has_rival, answers["rival_id"], None),
        rival_probability=pc.if_else(has_rival, answers["rival_probability"], 0.0),
    )
