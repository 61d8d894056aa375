"""Places: blocks of records, the segments of their ledger, posted updates and rulings."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "places"
down_revision = "merchants"

SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    columns: dict[str, dict[str, sa.types.TypeEngine[Any]]] = {
        "place_head": {"summary": sa.Text(), "fields": sa.LargeBinary(), "model": sa.Text(), "claim": sa.Text()},
        "place_blocks": {"data": sa.LargeBinary()},
        "place_segments": {
            "block": sa.BigInteger(),
            "name": sa.Text(),
            "rows": sa.BigInteger(),
            "is_base": sa.Boolean(),
        },
        "place_posts": {"data": sa.LargeBinary()},
        "place_rulings": {"about": sa.Text(), "accepted": sa.Boolean(), "who": sa.Text(), "made_at": sa.Float()},
    }
    for table, types in columns.items():
        others = (sa.Column(name, kind) for name, kind in types.items())
        op.create_table(table, sa.Column("id", SERIAL, primary_key=True), *others, sqlite_autoincrement=True)
    op.execute("INSERT INTO place_head (id) VALUES (1)")
    if op.get_bind().dialect.name == "postgresql":  # blocks are compressed already
        op.execute("ALTER TABLE place_blocks ALTER COLUMN data SET STORAGE EXTERNAL")
