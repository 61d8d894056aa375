"""The merchants' tables. Runs only add rows, and rulings lie over those, so neither can overwrite the other."""

from functools import cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Column, Float, Index, Integer, Table, Text

BATCH, LIVE = "batch", "live"
"""The kinds of run."""
metadata = sa.MetaData()
SERIAL = BigInteger().with_variant(Integer, "sqlite")
SORTED_TEXT = Text().with_variant(Text(collation="C"), "postgresql")
"""This text is compared by its bytes, as Arrow sorts it."""


def _of_a_run(name: str, *parts: Any) -> Table:
    return Table(name, metadata, Column("run_id", BigInteger, nullable=False, index=True), *parts)


runs = Table(
    "runs",
    metadata,
    Column("id", SERIAL, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("revision", BigInteger, index=True),  # its place among finished runs, and null while it is staged
    Column("descriptors", BigInteger, nullable=False),
    Index("ix_runs_kind", "kind", "revision"),
    sqlite_autoincrement=True,
)
weights = _of_a_run(
    "weights",
    Column("descriptors", BigInteger, nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("customs", Text, nullable=False),
    Column("word_use", sa.LargeBinary, nullable=False),
)
merchants = _of_a_run(
    "merchants",
    Column("merchant_id", SORTED_TEXT, nullable=False, index=True),
    Column("merchant_name", Text, nullable=False),
    Column("digest", BigInteger, nullable=False),  # of the name's letters and digits
    Column("former_name", Text),  # the cut one that it completes
)
"""A merchant's latest row names it."""
descriptors = _of_a_run(
    "descriptors",
    Column("digest", BigInteger, nullable=False, index=True),  # of the text as an `exact` rule compares it
    *(Column(column, Text, nullable=False) for column in ("descriptor", "name", "words", "merchant_type", "stage")),
    *(Column(column, Text) for column in ("merchant_id", "facilitator", "product", "rival_id")),
    *(Column(column, Float, nullable=False) for column in ("confidence", "rival_probability")),
    Column("match", Integer, nullable=False),
    Column("transactions", BigInteger),  # this and the next two are from the batch run that stored it
    Column("money", Float),
    Column("currency", Text),
    *(Column(column, Text) for column in ("town", "region", "domain")),  # the town is null only before version 5
)
members = _of_a_run(
    "members",
    Column("owner", BigInteger, nullable=False, index=True),  # the digest of a merchant's id, or a cleaned name's
    Column("digest", BigInteger, nullable=False),
)
"""It finds descriptors by merchant or name. A second index would be filled in random order, and far slower."""
names = _of_a_run(
    "names",
    Column("block", BigInteger, nullable=False),
    Column("start", SORTED_TEXT, nullable=False),  # of the key, since PostgreSQL cannot index a long one
    *(Column(column, Text, nullable=False) for column in ("key", "name", "words", "merchant_id")),
    Column("descriptors", BigInteger, nullable=False),
    *(Column(column, Boolean, nullable=False) for column in ("has_number", "has_facilitator", "is_domain", "is_cut")),
    Column("mcc_low", Integer),
    Column("mcc_high", Integer),
    Column("is_brand", Boolean, nullable=False),
    Column("confidence", Float, nullable=False),
    Index("ix_names_block", "block", "start"),
)
proposals = _of_a_run(
    "proposals",
    Column("merchant_id", Text, nullable=False),
    Column("into_id", Text, nullable=False),
    Column("probability", Float, nullable=False),
    Column("reason", Text, nullable=False),
    Column("descriptor", Text, nullable=False),
)
corrections = _of_a_run(
    "corrections",
    *(Column(column, Text, nullable=False) for column in ("descriptor", "into_type")),
    *(Column(column, Text) for column in ("merchant_id", "into_id", "into_name")),
    Column("probability", Float, nullable=False),
)
OF_A_RUN = (weights, merchants, descriptors, members, names, proposals, corrections)

rulings = Table(
    "rulings",
    metadata,
    Column("id", SERIAL, primary_key=True),
    Column("number", BigInteger, nullable=False, index=True),  # of the ruling, whose entries are undone together
    Column("action", Text, nullable=False, index=True),
    Column("text", Text, nullable=False),
    Column("digest", BigInteger, nullable=False, index=True),  # of what an `exact` or `name` ruling looks for
    Column("merchant_id", Text, nullable=False, index=True),
    Column("other_id", Text, nullable=False, index=True),
    Column("rule", Text, nullable=False),  # as JSON, if it came from a rules file
    Column("run_id", BigInteger),
    Column("who", Text, nullable=False),
    Column("made_at", Float, nullable=False),  # in seconds since 1970
    Column("undone_by", Text),
    Column("undone_at", Float),
    Column("summary", Text, nullable=False, server_default=""),  # the line in the history, on the first entry
    sqlite_autoincrement=True,
)
"""This is the log of rulings. Each row is a `log.Entry`."""


@cache
def finished(table: Table, *columns: str) -> sa.Select[Any]:
    """Return a query for the rows of finished runs, with their `revision`."""
    is_finished = runs.c.revision + 0 > 0  # the sum keeps a planner from starting at this index
    query = sa.select(*table.c[columns], runs.c.revision)
    return query.join_from(table, runs, runs.c.id == table.c.run_id).where(is_finished)
