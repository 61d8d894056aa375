"""Version 4: runs can propose corrections to stored descriptors."""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"


def upgrade() -> None:
    op.create_table(
        "corrections",
        sa.Column("run_id", sa.BigInteger, nullable=False, index=True),
        *(sa.Column(column, sa.Text, nullable=False) for column in ("descriptor", "into_type")),
        *(sa.Column(column, sa.Text) for column in ("merchant_id", "into_id", "into_name")),
        sa.Column("probability", sa.Float, nullable=False),
    )
