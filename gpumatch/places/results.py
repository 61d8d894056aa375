"""places.parquet: writing it, and copying the places that did not change from the last run's."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.threads import in_threads
from gpumatch.files.columns import is_text
from gpumatch.files.writers import Write, parquet_file
from gpumatch.places.identity import spelled
from gpumatch.places.merger import ORIGIN
from gpumatch.places.tables import conformed
from gpumatch_kernels.primitives import Array

UNIQUE = ("place_id", "slug", "id", "name", "address", "phone", "website")
_WORDS = [f"provenance.list.element.{leaf}" for leaf in ("source", "rule", "fields.list.element")]


def plain(schema: pa.Schema) -> pa.Schema:
    """Return the schema that users get, in which provenance is text and not dictionaries."""
    if "provenance" not in schema.names:
        return schema
    origin = pa.struct({**dict.fromkeys(ORIGIN.names, pa.string()), "fields": pa.list_(pa.string())})
    return schema.set(schema.get_field_index("provenance"), pa.field("provenance", pa.list_(origin)))


def result_writer(sink: pa.NativeFile, schema: pa.Schema) -> AbstractContextManager[Write]:
    """Write Parquet that spends no time on statistics, or on dictionaries for values that seldom repeat."""
    repeating = [field.name for field in schema if is_text(field.type) and field.name not in UNIQUE]
    return parquet_file(sink, schema, plain(schema), use_dictionary=repeating + _WORDS, write_statistics=False)


def places_without(path: Path, schema: pa.Schema, places: Array) -> Iterator[pa.Table]:
    """Yield the rows of an earlier places.parquet, apart from those of some places."""
    unwanted = StringIndex(spelled(places))
    metadata = pq.read_metadata(path)

    def kept(group: int) -> pa.Table:
        with pq.ParquetFile(path, metadata=metadata, read_dictionary=_WORDS) as file:
            rows = file.read_row_group(group, use_threads=False)
        return conformed(rows.filter(unwanted.find(rows["place_id"]) < 0), schema)

    return in_threads(kept, range(metadata.num_row_groups))
