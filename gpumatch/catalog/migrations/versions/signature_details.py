"""Version 3: a signature has a category, a website, a town and a region. The service fills them in when it starts."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    for name in ("category", "website", "line_town", "line_region"):
        op.add_column("service_signatures", sa.Column(name, sa.Text))
    for table, name in (("service_signatures", "is_category_listed"), ("service_progress", "lacks_details")):
        op.add_column(table, sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false()))
    op.execute(sa.table("service_progress", sa.column("lacks_details", sa.Boolean)).update().values(lacks_details=True))
