"""Making an index of a register, and changing it. Each change writes the whole file anew, in one step."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.columns import as_names
from gpumatch.compute.partitions import Parts, Runner
from gpumatch.compute.text import STRING
from gpumatch.errors import InputError, OutputError
from gpumatch.files.columns import find_column
from gpumatch.files.locations import is_url
from gpumatch.files.output import replacing, writing
from gpumatch.jobs.names import RegisterRows, name_table
from gpumatch.names.numbered import ROWS_PER_PARTITION
from gpumatch.names.saved import SavedRegister, is_index, write_index


def check_index_path(path: str | os.PathLike[str]) -> Path:
    """Return the path to write an index to. It may replace an index, but no other file."""
    if is_url(os.fspath(path)) or os.fspath(path) in ("", "-"):
        raise OutputError(f"an index is mapped into memory, so it must be a file on a disk, not {os.fspath(path)!r}")
    target = Path(path).expanduser().resolve()
    if target.exists() and not is_index(target):
        raise OutputError(f"cannot write {path}: it exists, and is not an index")
    if not target.parent.is_dir():
        raise OutputError(f"cannot write {path}: the folder {target.parent} does not exist")
    return target


def save_index(
    runner: Runner, rows: RegisterRows, column: str, block: str | None, path: Path, source: SavedRegister | None = None
) -> int:
    """Write an index, and return how many rows it has. `source` is the index that the rows were read from."""
    with runner.stage("index"), replacing(str(path), str(path)) as sink:
        register, tables = rows.prepared(runner)
        with writing(str(path)):
            write_index(sink, register, tables, column, block)
        if source and source.path.resolve() == path and SavedRegister(path).fingerprint() != source.fingerprint():
            raise OutputError(f"{path} was changed by another process meanwhile, and is left as that wrote it")
    return tables.count


def change_index(
    runner: Runner, saved: SavedRegister, added: pa.Table | None, removed: pa.Table | None, path: Path
) -> int:
    """Write an index without the rows that agree with one of `removed`, and with `added` at the end."""
    starts = range(0, max(saved.row_count, 1), ROWS_PER_PARTITION)
    tables = runner.map(_stored_rows, saved, Parts(starts))
    if removed is not None:
        tables = runner.map(_without, tables, _with_stored_names(removed, saved))
        count = saved.row_count - runner.count_rows(tables)
        logging.getLogger("gpumatch").log(logging.INFO if count else logging.WARNING, f"Removed {count:,} rows")
    if added is not None:
        tables = Parts([*tables.handles, _conformed(added, saved)])
    rows = RegisterRows(tables, runner.map(_names_of, tables, saved.column, saved.block))
    return save_index(runner, rows, saved.column, saved.block, path, saved)


def _stored_rows(saved: SavedRegister, start: int) -> pa.Table:
    return saved.rows(np.arange(start, min(start + ROWS_PER_PARTITION, saved.row_count)))


def _names_of(rows: pa.Table, column: str, block: str | None) -> pa.Table:
    return name_table(rows[column], None if block is None else rows[block])


def _with_stored_names(table: pa.Table, saved: SavedRegister) -> pa.Table:
    """Return a table with its columns named as the index has them."""
    names = [find_column(saved.schema.names, [name]) for name in table.column_names]
    if None in names or not names:
        unknown = ", ".join(repr(given) for given, name in zip(table.column_names, names, strict=True) if name is None)
        raise InputError(
            f"{saved.path} has no column {unknown}; its columns are {', '.join(map(repr, saved.schema.names))}"
        )
    return table.rename_columns(names)


def _conformed(added: pa.Table, saved: SavedRegister) -> pa.Table:
    """Return new rows with the index's columns and types. A column that they lack is null."""
    added = _with_stored_names(added, saved)
    if lacking := [name for name in (saved.column, saved.block) if name and name not in added.column_names]:
        raise InputError(f"The rows to add have no column {lacking[0]!r}")
    columns = []
    for field in saved.schema:
        given = added[field.name] if field.name in added.column_names else pa.nulls(len(added))
        try:
            columns.append(given.cast(field.type))
        except pa.ArrowException as error:
            raise InputError(f"The index holds {field.type} in column {field.name!r}: {error}") from None
    return pa.table(columns, schema=saved.schema)


def _without(rows: pa.Table, removed: pa.Table) -> pa.Table:
    """Return the rows that agree with none of `removed`. An empty line there stands for no row."""
    keys, unwanted = (_row_keys(table, removed.column_names) for table in (rows, removed))
    unwanted = unwanted.filter(pc.greater_equal(pc.binary_length(unwanted), removed.num_columns))
    return rows.filter(pc.invert(pc.is_in(keys, unwanted)))


def _row_keys(rows: pa.Table, columns: Sequence[str]) -> pa.Array:
    """Return some columns as one string a row."""
    return pc.binary_join_element_wise(
        *(as_names(rows[name]).fill_null("") for name in columns), pa.scalar("\0", STRING)
    )
