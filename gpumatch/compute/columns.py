"""Users' columns of names, checked and brought into Arrow."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.text import STRING, Text, as_strings
from gpumatch.errors import InputError
from gpumatch_kernels.primitives import LONGEST_NAME


def to_arrow(column: Any) -> pa.ChunkedArray:
    """Return a list, or an Arrow, NumPy, pandas, Polars or cuDF column, as an Arrow column."""
    if isinstance(column, str | bytes | dict | set) or hasattr(column, "columns"):
        raise InputError(f"Expected one column of names, not a {type(column).__name__}")
    try:
        if hasattr(column, "to_arrow"):
            column = column.to_arrow()
        if not isinstance(column, pa.Array | pa.ChunkedArray):
            column = pa.array(column, from_pandas=True)
    except (pa.ArrowException, TypeError, UnicodeError) as error:
        raise InputError(f"Expected one column of names: {error}") from None
    return column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])


def as_names(column: Any) -> pa.Array:
    """Return an Arrow column as one array of STRING."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(pa.dictionary(pa.int32(), STRING))
    try:
        return as_strings(column)
    except pa.ArrowException as error:
        raise InputError(f"Names must be text, not {column.type}: {error}") from None


def check_names(names: pa.Array) -> None:
    """Refuse names that are too long or not UTF-8. Kernels trust their input, so each distinct name passes here."""
    try:
        names.validate(full=True)
    except pa.ArrowInvalid:
        raise InputError("A name is not valid UTF-8") from None
    if Text.of(names).sizes().max(initial=0) <= LONGEST_NAME:
        return
    too_long = names.filter(pc.greater(pc.utf8_length(names), LONGEST_NAME))
    if len(too_long):
        name = too_long[0].as_py()
        raise InputError(f"The name {name[:30]!r}... has {len(name):,} characters; the limit is {LONGEST_NAME:,}")
