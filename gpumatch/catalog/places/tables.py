"""The places' tables. Records are kept in blocks of Arrow data: an SQL row each would be slower than matching."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Column, Float, LargeBinary, Text

from gpumatch.catalog.tables import SERIAL

metadata = sa.MetaData()


def _numbered(name: str, *columns: Any) -> sa.Table:
    return sa.Table(name, metadata, Column("id", SERIAL, primary_key=True), *columns, sqlite_autoincrement=True)


head = _numbered(
    "place_head",
    Column("summary", Text),  # a LedgerSummary as JSON
    Column("fields", LargeBinary),
    Column("model", Text),
    Column("claim", Text),  # of the batch run that may finish
)
"""This table has one row."""
blocks = _numbered("place_blocks", Column("data", LargeBinary))
"""Blocks never change. One that no segment or record points to is not part of the catalog."""
segments = _numbered(
    "place_segments",
    Column("block", BigInteger),
    Column("name", Text),
    Column("rows", BigInteger),
    Column("is_base", Boolean),
)
"""The blocks that make up the ledger's tables: a base, and changes in the order of their ids."""
posts = _numbered("place_posts", Column("data", LargeBinary))
"""These are the updates since the last batch run."""
rulings = _numbered(
    "place_rulings", Column("about", Text), Column("accepted", Boolean), Column("who", Text), Column("made_at", Float)
)
"""Rulings are only ever added. The last about a pair or value stands."""
