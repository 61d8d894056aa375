"""The service's tables. They hold what matching and lookup found. No ruling changes them."""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Column, Float, Table, Text

from gpumatch.catalog.tables import SERIAL

metadata = sa.MetaData()

signatures = Table(
    "service_signatures",
    metadata,
    Column("signature", Text, primary_key=True),
    Column("stem", Text, nullable=False, index=True),  # the signature without a store number or place
    Column("descriptor", Text, nullable=False),  # this and the next four are as first seen
    *(Column(column, Text) for column in ("city", "region", "postcode", "mcc")),
    Column("name", Text, nullable=False),  # shown where there is no entity
    Column("words", Text, nullable=False),
    Column("name_id", Text, nullable=False, server_default="", index=True),  # of the cleaned name
    Column("matched_id", Text),  # its merchant in a batch run, even where that is too unsure to show
    Column("status", Text, nullable=False, index=True),
    Column("confidence", Float, nullable=False),
    Column("entity_id", Text, index=True),
    *(Column(column, Text) for column in ("entity_name", "facilitator_id", "location_id", "rival_id", "scope")),
    Column("evidence", Text, nullable=False, server_default=""),  # a sentence for the reviewer
    Column("location_of", Text),  # the entity that the location was proposed for
    Column("batch_stage", Text),  # the stage that decided it, if a batch run did
    Column("awaits_lookup", Boolean, nullable=False, server_default=sa.false(), index=True),
    *(Column(column, Text) for column in ("category", "website", "line_town", "line_region")),
    Column("is_category_listed", Boolean, nullable=False, server_default=sa.false()),  # then no MCC changes it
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
"""A transaction's status and profiles are its signature's, with the rulings laid over them."""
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
)
"""An entity is a merchant of the catalog, which holds its name. It has a row here if a lookup found details."""
connections = Table(
    "service_connections",
    metadata,
    Column("profile_id", Text, primary_key=True),
    Column("parent_id", Text, primary_key=True, index=True),  # a location's entity
)
progress = Table(
    "service_progress",
    metadata,
    Column("revision", BigInteger, nullable=False),
    Column("lacks_details", Boolean, nullable=False, server_default=sa.false()),
)
"""One row: the last batch run that the signatures reflect, and whether some were stored before they had details."""
