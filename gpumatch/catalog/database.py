"""Opening a catalog, in SQLite or PostgreSQL, and its two kinds of transaction."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import sqlalchemy as sa

from gpumatch.catalog import schema
from gpumatch.errors import InputError, OutputError, needing_extra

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
    catalog = _connect(location)
    try:
        version = _version(catalog)
        if version is None and if_missing == "refuse":
            raise InputError(f"there is no catalog at {catalog.name}")
        if version is None and if_missing == "pretend":
            catalog.close()
            catalog = Catalog(_sqlite_engine(None, poolclass=sa.StaticPool), catalog.name)
        if version is None and catalog.engine.name == "sqlite":
            _use_write_ahead_log(catalog)
        if version != schema.VERSION:
            _bring_up_to_date(catalog)
    except BaseException:
        catalog.close()
        raise
    return catalog


def check_catalog(location: str | Path) -> None:
    """Refuse what is neither a catalog nor room for one, and create nothing."""
    with _connect(location) as catalog:
        _version(catalog)


def _connect(location: str | Path) -> Catalog:
    if not str(location):
        raise InputError("the catalog's path is empty")
    if "://" in str(location):
        return _on_postgresql(str(location))
    return Catalog(_sqlite_engine(str(Path(location).expanduser().absolute()), max_overflow=-1), str(location))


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
    with needing_extra("postgres", "a catalog in PostgreSQL"):
        engine = sa.create_engine(url.set(drivername="postgresql+psycopg"), pool_pre_ping=True)
    return Catalog(engine, url.set(query={}).render_as_string())


def _version(catalog: Catalog) -> str | None:
    """None if there is no catalog yet."""
    if catalog.engine.name == "sqlite" and not (path := Path(str(catalog.engine.url.database))).exists():
        if not path.parent.is_dir():
            raise InputError(f"cannot use the catalog {catalog.name}: the folder {path.parent} does not exist")
        return None
    with catalog.reading() as connection:
        if (version := schema.version_of(connection)) == "":
            raise InputError(f"{catalog.name} is not a gpumatch catalog: it holds other tables")
    return version


def _bring_up_to_date(catalog: Catalog) -> None:
    with catalog.writing() as connection:
        if (version := schema.version_of(connection)) is None:  # asked again, now that nobody else can be at it
            schema.create(connection)
        elif version != schema.VERSION and not schema.migrate(connection, version):
            raise InputError(f"the catalog {catalog.name} is from a newer version of gpumatch; upgrade to use it")


def _use_write_ahead_log(catalog: Catalog) -> None:
    """So that readers and the writer do not wait for each other. SQLite fails this at once if another is at it."""
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        try:
            with catalog._transaction({"sqlite": "PRAGMA journal_mode = WAL"}, OutputError):
                return
        except OutputError as error:
            if not str(error).endswith("database is locked") or time.monotonic() > deadline:
                raise
        time.sleep(0.01)
