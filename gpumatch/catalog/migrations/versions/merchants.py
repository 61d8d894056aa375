"""Merchants, their descriptors and names, weights, proposals and rulings."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "merchants"
down_revision = None

SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")
SORTED = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
TEXT, NUMBER, REAL, FLAG = sa.Text(), sa.BigInteger(), sa.Float(), sa.Boolean()


def upgrade() -> None:
    _create("runs", id=SERIAL, kind=TEXT, written_at=REAL, revision_=NUMBER, descriptors=NUMBER, merchants=NUMBER)
    _create("weights", run_id=NUMBER, descriptors=NUMBER, fingerprint=TEXT, customs=TEXT, word_use=sa.LargeBinary())
    _create("merchants", run_id=NUMBER, merchant_id=SORTED, merchant_name=TEXT, digest=NUMBER)
    _create(
        "descriptors",
        run_id=NUMBER,
        digest=NUMBER,
        descriptor=TEXT,
        name=TEXT,
        words=TEXT,
        merchant_type=TEXT,
        stage=TEXT,
        merchant_id_=TEXT,
        facilitator_=TEXT,
        product_=TEXT,
        rival_id_=TEXT,
        confidence=REAL,
        rival_probability=REAL,
        match=sa.Integer(),
    )
    _create("members", run_id=NUMBER, owner=NUMBER, digest=NUMBER)
    _create(
        "names",
        run_id=NUMBER,
        block=NUMBER,
        start=SORTED,
        key=TEXT,
        name=TEXT,
        words=TEXT,
        merchant_id=TEXT,
        descriptors=NUMBER,
        has_number=FLAG,
        has_facilitator=FLAG,
        is_domain=FLAG,
        is_cut=FLAG,
        mcc_low_=sa.Integer(),
        mcc_high_=sa.Integer(),
        is_brand=FLAG,
        confidence=REAL,
    )
    _create("proposals", run_id=NUMBER, merchant_id=TEXT, into_id=TEXT, probability=REAL, reason=TEXT, descriptor=TEXT)
    _create(
        "rulings",
        id=SERIAL,
        decision=NUMBER,
        action=TEXT,
        text=TEXT,
        digest=NUMBER,
        merchant_id=TEXT,
        other_id=TEXT,
        rule=TEXT,
        run_id_=NUMBER,
        who=TEXT,
        made_at=REAL,
        undone_by_=TEXT,
        undone_at_=REAL,
    )

    indexed = {
        "runs": ["revision"],
        "weights": ["run_id"],
        "merchants": ["run_id", "merchant_id"],
        "descriptors": ["run_id", "digest"],
        "members": ["run_id", "owner"],
        "names": ["run_id"],
        "proposals": ["run_id"],
        "rulings": ["decision", "action", "digest", "merchant_id", "other_id"],
    }
    for table, columns in indexed.items():
        for column in columns:
            op.create_index(f"ix_{table}_{column}", table, [column])
    op.create_index("ix_names_block", "names", ["block", "start"])


def _create(table: str, /, **types: sa.types.TypeEngine[Any]) -> None:
    """A column whose name ends in `_` here may be null."""
    columns = [
        sa.Column(name.rstrip("_"), type_, nullable=name.endswith("_"), primary_key=name == "id")
        for name, type_ in types.items()
    ]
    op.create_table(table, *columns, sqlite_autoincrement="id" in types)
