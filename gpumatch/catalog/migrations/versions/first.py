"""The first version, which nothing comes before."""

revision = "1"
down_revision = None
