"""The second pass over the rows: each takes its descriptor's answer."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.columns import as_names
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.threads import in_threads
from gpumatch_kernels.primitives import Array

ANSWER_COLUMNS = (
    *("merchant_id", "merchant_name", "facilitator", "confidence", "stage", "merchant_type", "product"),
    *("merchant_category", "merchant_website", "merchant_town", "merchant_region"),
)
FEW_VALUES = ("facilitator", "stage", "merchant_type", "product", "merchant_category", "merchant_region")
MANY_VALUES = ("merchant_id", "merchant_name", "merchant_website", "merchant_town")
WORTH_THREADS = 20_000
NULL_CODE = np.int32(-1)
"""As an index it picks the last item, so an array of codes has one more of these at its end."""
_ENCODED = pa.dictionary(pa.int32(), pa.string())


def answer_columns(answers: pa.Table) -> pa.Table:
    """Return what the rows need of the answers, in little memory."""
    kept = {column: answers[column] for column in ("descriptor", *ANSWER_COLUMNS)}
    return pa.table(kept | {column: _encoded(kept[column]) for column in FEW_VALUES})


class Annotator:
    """Answers that are ready to be looked up by descriptor."""

    def __init__(self, answers: pa.Table) -> None:
        def prepared(column: str) -> Any:
            if column == "descriptor":
                return StringIndex(answers[column])
            return answers[column].combine_chunks() if column == "confidence" else _Coded.of(answers[column])

        each = in_threads if len(answers) > WORTH_THREADS else map
        self._index, *columns = each(prepared, ["descriptor", *ANSWER_COLUMNS])
        self._columns = dict(zip(ANSWER_COLUMNS, columns, strict=True))

    def annotate(self, descriptors: pa.ChunkedArray) -> pa.Table:
        """Return each row's answer, which is all null for a null or blank descriptor."""
        return self.answers_at(self.find(descriptors))

    def find(self, descriptors: Any) -> Array:
        """Return the position of each descriptor's answer, or -1."""
        found: Array = self._index.find(as_names(descriptors))
        return found

    def answers_at(self, found: Array) -> pa.Table:
        """Return the answers at some positions, and nulls for -1.

        Text is dictionary-encoded, with only the values that these rows have, so that a writer handles each once.
        """
        # All the answers do not fit in the cache, so those that these rows use are first fetched once, in order.
        used, positions = _only_used(found, len(self._index))
        columns, wide_positions = {}, positions.astype(np.intp)
        for name, column in self._columns.items():
            if not isinstance(column, _Coded):
                columns[name] = column.take(used).take(_with_nulls(positions))
                continue
            codes, values = column.codes[used], column.values
            if name in MANY_VALUES:
                kept, codes = _only_used(codes, len(values))
                values = values.take(kept)
            indices = _with_nulls(np.append(codes, NULL_CODE).take(wide_positions))
            columns[name] = pa.DictionaryArray.from_arrays(indices, values, safe=False)
        return pa.table(columns)


class _Coded(NamedTuple):
    """A column of text as positions among its distinct values."""

    codes: Array
    values: pa.Array

    @staticmethod
    def of(column: pa.ChunkedArray) -> "_Coded":
        encoded = _encoded(column)
        return _Coded(to_numpy(encoded.indices.fill_null(int(NULL_CODE))), encoded.dictionary)


def _encoded(column: pa.ChunkedArray) -> pa.DictionaryArray:
    return column.combine_chunks().dictionary_encode().cast(_ENCODED)


def _only_used(codes: Array, count: int) -> tuple[Array, Array]:
    """Return which of `count` codes occur, in order, and each code's position among those. NULL_CODE stays."""
    is_used, positions = np.zeros(count + 1, bool), np.empty(count + 1, np.int32)
    is_used[codes] = True
    used = np.flatnonzero(is_used[:count])
    positions[used], positions[NULL_CODE] = np.arange(len(used), dtype=np.int32), NULL_CODE
    return used, positions.take(codes)


def _with_nulls(codes: Array) -> pa.Array:
    is_valid = pa.py_buffer(np.packbits(codes != NULL_CODE, bitorder="little"))  # quicker than Arrow is with a mask
    return pa.Array.from_buffers(pa.int32(), len(codes), [is_valid, pa.py_buffer(codes)])
