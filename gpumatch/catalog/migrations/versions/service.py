"""The service's signatures, transactions and profiles."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "service"
down_revision = "merchants"


def upgrade() -> None:
    op.create_table(
        "service_signatures",
        sa.Column("signature", sa.Text, primary_key=True),
        *_texts("stem", "status", "descriptor", "words", nullable=False, index=True),
        *_texts("name", nullable=False),
        *_texts("city", "region", "postcode", "mcc", "matched_id", "entity_name"),
        *_texts("facilitator_id", "location_id", "rival_id", "scope"),
        *_texts("entity_id", index=True),
        *_texts("evidence", nullable=False, server_default=""),
        sa.Column("confidence", sa.Float, nullable=False),
        sa.Column("awaits_lookup", sa.Boolean, nullable=False, server_default=sa.false(), index=True),
        sa.Column("is_ruled", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("version", sa.Integer, nullable=False, server_default="1"),
    )
    op.create_table(
        "service_transactions",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        *_texts("id", unique=True),
        *_texts("signature", nullable=False, index=True),
        *_texts("descriptor", nullable=False),
        *_texts("account", index=True),
        *_texts("currency", "date", "mcc"),
        sa.Column("amount", sa.BigInteger),
        sa.Column("received_at", sa.Float, nullable=False),
    )
    op.create_table(
        "service_profiles",
        sa.Column("id", sa.Text, primary_key=True),
        *_texts("kind", "name", "source", nullable=False),
        *_texts("logo", "website", "category", "address", "city", "region", "merged_into"),
        *_texts("postcode", index=True),
        *(sa.Column(name, sa.Float) for name in ("lat", "lon")),
        sa.Column("is_temporary", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("version", sa.Integer, nullable=False, server_default="1"),
    )
    op.create_table(
        "service_connections",
        *_texts("profile_id", primary_key=True),
        *_texts("parent_id", primary_key=True, index=True),
    )
    marks = ("revision", "decision")
    progress = op.create_table("service_progress", *(sa.Column(mark, sa.BigInteger, nullable=False) for mark in marks))
    op.bulk_insert(progress, [dict.fromkeys(marks, 0)])


def _texts(*names: str, **options: Any) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, **options) for name in names]
