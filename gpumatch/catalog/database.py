"""Opening a catalog, in SQLite or PostgreSQL, and its two kinds of transaction."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from gpumatch.errors import InputError, OutputError

VERSION_TABLE = "gpumatch_version"
WAIT_SECONDS = 60
WRITER_LOCK = int.from_bytes(b"gpumatch")
_BEGIN_READING = {"sqlite": "BEGIN", "postgresql": "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"}
_BEGIN_WRITING = {"sqlite": "BEGIN IMMEDIATE", "postgresql": f"SELECT pg_advisory_xact_lock({WRITER_LOCK})"}


@dataclass(frozen=True)
class Catalog:
    """Threads can share one. Close it, or use it in a `with`."""

    engine: sa.Engine
    name: str
    """For messages: it holds no password."""

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """A transaction that sees one state of the catalog and waits for no writer."""
        with self._transaction(_BEGIN_READING, InputError) as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """A transaction that is durable once it ends. Writers take turns, so keep it short."""
        with self._transaction(_BEGIN_WRITING, OutputError) as connection:
            yield connection

    @contextmanager
    def _transaction(self, begin: dict[str, str], failure: type[Exception]) -> Iterator[sa.Connection]:
        try:
            with self.engine.begin() as connection:
                connection.exec_driver_sql(begin[self.engine.name])
                yield connection
        except sa.exc.DatabaseError as error:
            if type(error) not in (sa.exc.DatabaseError, sa.exc.OperationalError):
                raise
            raise failure(f"cannot use the catalog {self.name}: {str(error.orig).splitlines()[0]}") from None

    def close(self) -> None:
        self.engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_catalog(location: str | Path, if_missing: Literal["create", "refuse", "pretend"] = "create") -> Catalog:
    """A SQLite file by its path, or a PostgreSQL database by its URL, with its tables brought up to date.

    Where there is no catalog yet, "pretend" gives an empty one in memory, for a dry run.
    """
    is_url = "://" in str(location)
    catalog = _on_postgresql(str(location)) if is_url else _on_sqlite(Path(location))
    try:
        versions = _versions(catalog) if is_url or Path(location).exists() else set()
        if not versions and if_missing == "refuse":
            raise InputError(f"there is no catalog at {catalog.name}")
        if not versions and if_missing == "pretend":
            catalog.close()
            catalog = Catalog(_sqlite_engine(None, poolclass=sa.StaticPool), catalog.name)
        _upgrade(catalog, versions)
    except BaseException:
        catalog.close()
        raise
    return catalog


def _on_sqlite(path: Path) -> Catalog:
    return Catalog(_sqlite_engine(str(path.absolute()), max_overflow=-1), str(path))


def _sqlite_engine(path: str | None, **pooling: Any) -> sa.Engine:
    options = {"isolation_level": None, "timeout": WAIT_SECONDS, "check_same_thread": False}  # we say BEGIN ourselves
    return sa.create_engine(sa.URL.create("sqlite", database=path), connect_args=options, **pooling)


def _on_postgresql(location: str) -> Catalog:
    try:
        url = sa.make_url(location)
    except (sa.exc.ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgresql", "postgres"):
        raise InputError("a catalog is a file's path, or a URL such as postgresql://user@host/database")
    try:
        engine = sa.create_engine(url.set(drivername="postgresql+psycopg"), pool_pre_ping=True)
    except ImportError:
        raise InputError("a catalog in PostgreSQL needs: pip install 'gpumatch[postgres]'") from None
    return Catalog(engine, url.set(query={}).render_as_string())


def _versions(catalog: Catalog) -> set[str]:
    """The migrations that it was last brought to. None, if the database is empty."""
    with catalog.reading() as connection:
        versions = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE}).get_current_heads()
        if not versions and sa.inspect(connection).get_table_names():
            raise InputError(f"{catalog.name} is not a gpumatch catalog: it holds other tables")
    return set(versions)


def _upgrade(catalog: Catalog, versions: set[str]) -> None:
    config = Config()
    config.set_main_option("script_location", "gpumatch.catalog:migrations")
    scripts = ScriptDirectory.from_config(config)
    if not versions <= {script.revision for script in scripts.walk_revisions()}:
        raise InputError(f"the catalog {catalog.name} is from a newer version of gpumatch; upgrade to use it")
    if versions != set(scripts.get_heads()):
        with catalog.writing() as connection:
            config.attributes.update(connection=connection, version_table=VERSION_TABLE)
            command.upgrade(config, "heads")
    if catalog.engine.name == "sqlite":
        # With a write-ahead log, readers and the writer do not wait for each other.
        with catalog._transaction({"sqlite": "PRAGMA journal_mode = WAL"}, OutputError):
            pass
