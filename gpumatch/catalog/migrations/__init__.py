"""Alembic's scripts, which bring a catalog from an older version to `schema.VERSION`."""
