"""The version of a catalog's tables. A new one is made as the code declares it, and Alembic migrates an older one."""

from pathlib import Path

import sqlalchemy as sa

from gpumatch.catalog import service_tables, tables
from gpumatch.catalog.places import tables as places_tables

MIGRATIONS = Path(__file__).with_name("migrations")
VERSION = "5"
"""The revision of the last migration."""
versions = sa.Table("gpumatch_version", sa.MetaData(), sa.Column("version_num", sa.String(32), primary_key=True))


def version_of(connection: sa.Connection) -> str | None:
    """Return the catalog's version: None for an empty database, and "" for another program's."""
    names = sa.inspect(connection).get_table_names()
    if versions.name not in names:
        return "" if names else None
    return connection.scalar(versions.select()) or ""


def create(connection: sa.Connection) -> None:
    """Make the tables of a new catalog."""
    for metadata in (versions.metadata, tables.metadata, places_tables.metadata, service_tables.metadata):
        metadata.create_all(connection, checkfirst=False)
    connection.execute(versions.insert().values(version_num=VERSION))
    connection.execute(places_tables.head.insert().values(id=1))
    connection.execute(service_tables.progress.insert().values(revision=0))
    if connection.dialect.name == "postgresql":  # blocks are compressed already
        connection.exec_driver_sql(f"ALTER TABLE {places_tables.blocks.name} ALTER COLUMN data SET STORAGE EXTERNAL")


def migrate(connection: sa.Connection, version: str) -> bool:
    """Bring the tables up to date, or return False if the version is none that this code knows."""
    from alembic import command, config, script

    settings = config.Config(attributes={"connection": connection, "version_table": versions.name})
    settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    if version not in [step.revision for step in script.ScriptDirectory.from_config(settings).walk_revisions()]:
        return False
    command.upgrade(settings, VERSION)
    return True
