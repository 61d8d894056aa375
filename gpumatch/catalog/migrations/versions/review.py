"""Review: the journal of people's changes."""

import sqlalchemy as sa
from alembic import op

revision = "review"
down_revision = "merchants"


def upgrade() -> None:
    op.create_table(
        "review_journal",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        *(sa.Column(column, sa.Text, nullable=False) for column in ("who", "summary")),
        sa.Column("made_at", sa.Float, nullable=False),
        *(sa.Column(column, sa.JSON, nullable=False) for column in ("subjects", "rulings")),
        sa.Column("reversal", sa.JSON),
        sa.Column("undone_by", sa.Text),
        sqlite_autoincrement=True,
    )
