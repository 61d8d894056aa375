"""One record that a provider sends on its own."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from gpumatch.errors import InputError
from gpumatch.files.columns import find_column
from gpumatch.places.config import Config
from gpumatch.places.feeds import feed_of_table
from gpumatch.places.sources import KNOWN_FIELDS, SourceReader
from gpumatch.places.tables import conformed


def posted_record(source: str, id_: str, fields: Mapping[str, Any], config: Config, known: pa.Schema) -> pa.Table:
    """Return the record as a `SourceReader` gives it. It cannot add a field or change the type of one."""
    if not source or not id_:
        raise InputError("a record needs a source and an id")
    headers = {**config.columns, **config.source(source).columns}
    cells = {headers.get(name, name): value for name, value in fields.items()}
    cells = dict.fromkeys(["name", *headers.values()]) | cells
    cells |= {headers.get("source", "source"): source, headers.get("id", "id"): id_}
    try:
        given = pa.Table.from_pylist([cells])
    except (pa.ArrowException, OverflowError, UnicodeError) as error:
        raise InputError(f"the record cannot be stored: {error}") from None
    record = next(filter(len, list(SourceReader(config).read([feed_of_table(source, given)]))), None)
    if record is None or record["name"].null_count:
        raise InputError("a record needs a name")
    typed = {"source": record["source"], "id": record["id"]}
    for header in (header for header in record.column_names if header not in typed and not record[header].null_count):
        name = find_column(known.names, [header])
        if name is None and header not in KNOWN_FIELDS:
            raise InputError(f"places have no field {header!r}")
        typed[name or header] = record[header] if name is None else _typed(record.select([header]), known.field(name))
    return pa.table(typed)


def _typed(cell: pa.Table, field: pa.Field) -> pa.ChunkedArray:
    try:
        return conformed(cell, pa.schema([field])).column(0)
    except InputError:
        raise InputError(f"{field.name} must be {field.type}, not {cell.column(0)[0].as_py()!r:.60}") from None
