"""Opening a catalog, in SQLite or PostgreSQL, and its two kinds of transaction."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any, Literal, TypeVar
from weakref import WeakKeyDictionary

import sqlalchemy as sa

from gpumatch.catalog import schema
from gpumatch.errors import InputError, OutputError, needing_extra

WAIT_SECONDS = 60
"""How long a writer waits for its turn."""
T = TypeVar("T")
WRITER_LOCK = int.from_bytes(b"gpumatch")
_BEGIN_READING = {"sqlite": "BEGIN", "postgresql": "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"}
_BEGIN_WRITING = {"sqlite": "BEGIN IMMEDIATE", "postgresql": f"SELECT pg_advisory_xact_lock({WRITER_LOCK})"}


@dataclass(frozen=True)
class Catalog(AbstractContextManager["Catalog"]):
    """An open catalog. Threads can share one. Close it, or use it in a `with`."""

    engine: sa.Engine
    name: str
    """Its path or URL for messages, without the password."""

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """Begin a transaction that sees one state of the catalog and waits for no writer."""
        with self._transaction(_BEGIN_READING, InputError) as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """Begin a transaction that is durable once it ends. Writers take turns, so keep it short."""
        with self._transaction(_BEGIN_WRITING, OutputError) as connection:
            yield connection

    @contextmanager
    def _transaction(self, begin: dict[str, str], failure: type[Exception]) -> Iterator[sa.Connection]:
        driver = self.engine.dialect.loaded_dbapi  # `bulk` reads and copies past SQLAlchemy, which then wraps no error
        try:
            with self.engine.begin() as connection:
                connection.exec_driver_sql(begin[self.engine.name])
                yield connection
        except (sa.exc.DatabaseError, driver.DatabaseError) as error:
            cause = getattr(error, "orig", error)
            if type(cause) is not driver.DatabaseError and not isinstance(cause, driver.OperationalError):
                raise  # a fault of the code, not of the database
            raise failure(f"cannot use the catalog {self.name}: {str(cause).splitlines()[0]}") from None

    def close(self) -> None:
        """Close the connections."""
        self.engine.dispose()

    def __exit__(self, *_: object) -> None:
        self.close()


def cached_until(
    state: Callable[[sa.Connection], object],
) -> Callable[[Callable[[sa.Connection], T]], Callable[[sa.Connection], T]]:
    """Return a decorator that keeps what a function read from each catalog until that catalog's `state` changes."""

    def decorate(read: Callable[[sa.Connection], T]) -> Callable[[sa.Connection], T]:
        kept = WeakKeyDictionary[sa.Engine, tuple[object, T]]()

        @wraps(read)
        def cached(connection: sa.Connection) -> T:
            now, held = state(connection), kept.get(connection.engine)
            if held is None or held[0] != now:
                held = kept[connection.engine] = now, read(connection)
            return held[1]

        return cached

    return decorate


def open_catalog(location: str | Path, if_missing: Literal["create", "refuse", "pretend"] = "create") -> Catalog:
    """Open a SQLite file by its path, or a PostgreSQL database by its URL, and bring its tables up to date.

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

    @sa.event.listens_for(engine, "connect")
    def limit_waiting(connection: Any, _: object) -> None:
        connection.execute(f"SET lock_timeout = {round(1000 * WAIT_SECONDS)}")
        connection.commit()

    return Catalog(engine, url.set(query={}).render_as_string())


def _version(catalog: Catalog) -> str | None:
    """Return the version of the catalog's tables, or None if there is no catalog yet."""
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
    """Let readers and the writer work side by side. SQLite refuses at once while another process is at it."""
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        try:
            with catalog._transaction({"sqlite": "PRAGMA journal_mode = WAL"}, OutputError):
                return
        except OutputError as error:
            if not str(error).endswith("database is locked") or time.monotonic() > deadline:
                raise
        time.sleep(0.01)
