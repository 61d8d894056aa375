"""Version 5: a descriptor is stored with its town, region and domain. Older rows have nulls, and are read again."""

import sqlalchemy as sa
from alembic import op

revision = "5"
down_revision = "4"


def upgrade() -> None:
    for name in ("town", "region", "domain"):
        op.add_column("descriptors", sa.Column(name, sa.Text))
