"""What a record is known by: its source and id, or its content where the source gives no ids."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import extended, place_in_run, stable_order
from gpumatch.compute.arrow import matches
from gpumatch.compute.string_index import StringIndex, hash_strings
from gpumatch.places.digests import row_digests
from gpumatch.places.identity import spelled
from gpumatch.places.tables import as_text
from gpumatch_kernels.primitives import Array

IDENTIFYING_FIELDS = ("source", "name", "address", "city")
LOCATING_FIELDS = ("postcode", "phone", "lat", "lon")
"""They tell two branches apart when the address does not."""


def record_keys(sources: Any, ids: Any) -> Array:
    """Return a number for each record that is the same in every run.

    It is a 63-bit hash. Among 21 million records, two collide about once in 40,000 data sets.
    """
    return hash_strings(pc.binary_join_element_wise(sources.cast(pa.string()), ids.cast(pa.string()), "\x1f"))


def content_digests(rows: pa.Table) -> pa.Array:
    """Return a digest of what identifies each row. Row numbers would not do, since they shift between runs."""
    identifying, locating = (
        row_digests(rows, [name for name in fields if name in rows.column_names])
        for fields in (IDENTIFYING_FIELDS, LOCATING_FIELDS)
    )
    has_house = matches(as_text(rows, "address").fill_null(""), r"\pN")
    has_city = row_digests(rows, {"city"} & set(rows.column_names)) != 0
    return spelled(np.where(has_house & has_city, identifying, identifying + locating), "r")


def occurrences(numbers: Array) -> Array:
    """Return how many equal numbers come before each. The numbers are from 0 to 2^32."""
    order, before = stable_order(numbers), np.empty(len(numbers), np.int64)
    before[order] = place_in_run(numbers[order])
    return before


class OccurrenceCounter:
    """Numbers the occurrences of each string from 1, across calls."""

    def __init__(self) -> None:
        self._strings, self._counts = StringIndex(), np.zeros(0, np.int64)

    def count(self, strings: pa.Array) -> pa.Array:
        known, found = len(self._strings), self._strings.add(strings)
        self._counts = extended(self._counts, known, np.zeros(len(self._strings) - known, np.int64))
        numbers = self._counts[found] + occurrences(found) + 1
        np.add.at(self._counts, found, 1)
        return pa.array(numbers).cast(pa.string())
