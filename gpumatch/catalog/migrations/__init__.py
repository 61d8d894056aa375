"""Alembic's scripts. Each feature has its own branch, and a catalog is brought to the head of every branch."""
