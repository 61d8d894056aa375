"""The service's tables. A `version` grows with every change, so that an edit can say which one it saw."""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Column, Float, Integer, Table, Text

from gpumatch.catalog.tables import SERIAL

metadata = sa.MetaData()

signatures = Table(
    "service_signatures",
    metadata,
    Column("signature", Text, primary_key=True),
    Column("stem", Text, nullable=False, index=True),  # the signature without a store number or place
    Column("descriptor", Text, nullable=False, index=True),  # this and the next four are as first seen
    *(Column(column, Text) for column in ("city", "region", "postcode", "mcc")),
    Column("name", Text, nullable=False),  # shown where there is no entity
    Column("words", Text, nullable=False, index=True),
    Column("matched_id", Text),  # its merchant before any ruling, even where that is too unsure to show
    Column("status", Text, nullable=False, index=True),
    Column("confidence", Float, nullable=False),
    Column("entity_id", Text, index=True),
    *(Column(column, Text) for column in ("entity_name", "facilitator_id", "location_id", "rival_id", "scope")),
    Column("evidence", Text, nullable=False, server_default=""),  # a sentence for the reviewer
    Column("is_ruled", Boolean, nullable=False, server_default=sa.false()),  # a ruling assigns its descriptor
    Column("awaits_lookup", Boolean, nullable=False, server_default=sa.false(), index=True),
    Column("version", Integer, nullable=False, server_default="1"),
)
exceptions = Table("service_exceptions", metadata, Column("descriptor", Text, primary_key=True))
"""Those that a batch run gave another merchant than their signature has. Each gets a signature of its own."""
transactions = Table(
    "service_transactions",
    metadata,
    Column("number", SERIAL, primary_key=True),
    Column("id", Text, unique=True),  # the caller's
    Column("signature", Text, nullable=False, index=True),
    Column("descriptor", Text, nullable=False),
    Column("account", Text, index=True),
    Column("amount", BigInteger),  # in ten-thousandths
    Column("currency", Text),
    Column("date", Text),  # as 2026-01-31
    Column("mcc", Text),
    Column("received_at", Float, nullable=False),
)
"""A transaction's status and profiles are its signature's."""
AMOUNT_PLACES = 4

profiles = Table(
    "service_profiles",
    metadata,
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),  # entity, facilitator or location
    Column("name", Text, nullable=False),
    *(Column(column, Text) for column in ("logo", "website", "category", "address", "city", "region")),
    Column("postcode", Text, index=True),  # upper case, without spaces
    *(Column(column, Float) for column in ("lat", "lon")),
    Column("source", Text, nullable=False),
    Column("is_temporary", Boolean, nullable=False, server_default=sa.false()),  # until a person accepts it
    Column("merged_into", Text),
    Column("version", Integer, nullable=False, server_default="1"),
)
"""An entity is a merchant of the catalog, which holds its name and merges. It has a row here once it has details."""
connections = Table(
    "service_connections",
    metadata,
    Column("profile_id", Text, primary_key=True),
    Column("parent_id", Text, primary_key=True, index=True),  # a location's entity, or an entity's owner
)
progress = Table(
    "service_progress",
    metadata,
    Column("revision", BigInteger, nullable=False),
    Column("decision", BigInteger, nullable=False),
)
"""One row: the last batch run and decision that the signatures reflect."""
journal = Table(
    "review_journal",
    metadata,
    Column("number", SERIAL, primary_key=True),
    *(Column(column, Text, nullable=False) for column in ("who", "summary")),
    Column("made_at", Float, nullable=False),
    Column("subjects", sa.JSON, nullable=False),
    Column("rulings", sa.JSON, nullable=False),  # the numbers of the catalog's that it made
    Column("reversal", sa.JSON(none_as_null=True)),  # null if it cannot be undone
    Column("undone_by", Text),
    sqlite_autoincrement=True,
)
"""The changes that people made on the review page."""
