"""DuckDB, with the report's SQL files at hand."""

from importlib.resources import files
from typing import Any

import duckdb
import pyarrow as pa

from gpumatch.errors import GpumatchError

MEMORY_LIMIT = "2500MB"
"""Beyond it DuckDB spills to disk."""


def resource(name: str) -> str:
    return files("gpumatch.report").joinpath("data", name).read_text("utf-8")


class Database:
    """A database in memory. The tables that a report shows go into its schema `result`."""

    def __init__(self, spill_folder: str | None = None) -> None:
        settings: dict[str, Any] = {"threads": pa.cpu_count(), "autoinstall_known_extensions": False}
        if spill_folder:
            settings |= {"memory_limit": MEMORY_LIMIT, "temp_directory": spill_folder}
        self.connection = duckdb.connect(config=settings)
        self.run("macros")

    def run(self, script: str, **tables: pa.Table) -> pa.Table:
        """Run a file of data/, which sees `tables` by their names, and return what its last statement does."""
        for name, table in tables.items():
            self.connection.register(name, table)
        result = self.query(resource(f"{script}.sql"))
        for name in tables:
            self.connection.unregister(name)
        return result

    def query(self, sql: str, *parameters: Any) -> pa.Table:
        """Run some statements, and return the result of the last one, which is empty if that is no query."""
        try:
            relation = self.connection.sql(sql, params=parameters or None)
            return pa.table({}) if relation is None else relation.to_arrow_table()
        except (duckdb.OutOfMemoryException, duckdb.IOException) as error:
            raise GpumatchError(f"no room in memory or under TMPDIR: {str(error).splitlines()[0]}") from error

    def value(self, sql: str, *parameters: Any) -> Any:
        """Return the first cell of a query's result, or None if it has no rows."""
        return next(iter(self.query(sql, *parameters)[0].to_pylist()), None)

    def define(self, **variables: Any) -> None:
        """Set variables, which SQL reads with `getvariable`."""
        for name, value in variables.items():
            self.connection.execute(f"SET VARIABLE {name} = ?", [value])

    def publish(self, name: str, table: pa.Table) -> None:
        """Add a table to the results."""
        self.connection.from_arrow(table).create(f"result.{name}")

    def results(self) -> dict[str, pa.Table]:
        """Return the results by name, in the order in which they were made."""
        names = self.query("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'result' ORDER BY table_oid")
        return {name: self.query(f"FROM result.{name}") for name in names[0].to_pylist()}
