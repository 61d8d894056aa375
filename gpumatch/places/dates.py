"""The field `updated`, which says which of two values is newer."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.files.columns import is_text
from gpumatch_kernels.primitives import Array

LAYOUTS = ("%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%d")


def recency(updated: pa.Array) -> Array:
    """Numbers that sort as the dates do, with the least for a value that is none."""
    times = _seconds(updated) if is_text(updated.type) else updated
    if pa.types.is_nested(times.type) or times.null_count == len(times):
        return np.zeros(len(times))
    return to_numpy(pc.rank(times, [("", "ascending", "at_start")], tiebreaker="dense"))


def first_unreadable(updated: pa.Array) -> str | None:
    if not is_text(updated.type):
        return None
    unreadable = updated.filter(pc.and_(_seconds(updated).is_null(), pc.not_equal(updated, "")))
    return str(unreadable[0]) if len(unreadable) else None


def _seconds(texts: pa.Array) -> pa.Array:
    """Only from ISO 8601 and plain numbers, since 01/02/2026 has two meanings."""
    distinct = texts.dictionary_encode()
    iso = pc.replace_substring(pc.utf8_slice_codeunits(distinct.dictionary, 0, len("2026-01-31 23:59:59")), "T", " ")
    dates = [pc.strptime(iso, layout, "s", error_is_null=True).cast(pa.int64()) for layout in LAYOUTS]
    numbers = pc.if_else(pc.ascii_is_decimal(iso), iso, None).cast(pa.float64())
    return pc.coalesce(*dates, numbers).take(distinct.indices)
