"""The second pass over the rows: each takes its descriptor's answer."""

from typing import Any

import numpy as np
import pyarrow as pa

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.columns import as_names
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.threads import in_threads

ANSWER_COLUMNS = (
    *("merchant_id", "merchant_name", "facilitator", "confidence", "stage", "merchant_type", "product"),
    *("merchant_category", "merchant_website", "merchant_town", "merchant_region"),
)
FEW_VALUES = ("facilitator", "stage", "merchant_type", "product", "merchant_category", "merchant_region")
MANY_VALUES = ("merchant_id", "merchant_name", "merchant_website", "merchant_town")
WORTH_THREADS = 20_000
_ENCODED = pa.dictionary(pa.int32(), pa.string())


def answer_columns(answers: pa.Table) -> pa.Table:
    """What the rows need, in little memory."""
    kept = {column: answers[column] for column in ("descriptor", *ANSWER_COLUMNS)}
    return pa.table(kept | {column: _encoded(kept[column]) for column in FEW_VALUES})


class Annotator:
    def __init__(self, answers: pa.Table) -> None:
        def prepared(column: str) -> Any:
            if column == "descriptor":
                return StringIndex(answers[column])
            return answers[column].combine_chunks() if column == "confidence" else _encoded(answers[column])

        each = in_threads if len(answers) > WORTH_THREADS else map
        self._index, *columns = each(prepared, ["descriptor", *ANSWER_COLUMNS])
        self._columns = dict(zip(ANSWER_COLUMNS, columns, strict=True))

    def annotate(self, descriptors: pa.ChunkedArray) -> pa.Table:
        """All null for a null or blank descriptor. Text is dictionary-encoded, so a merchant's is copied once."""
        found = self._index.find(as_names(descriptors))
        found = pa.array(found, mask=found < 0)
        taken = {column: values.take(found) for column, values in self._columns.items()}
        return pa.table(taken | {column: _without_unused(taken[column]) for column in MANY_VALUES})


def _encoded(column: pa.ChunkedArray) -> pa.DictionaryArray:
    return column.combine_chunks().dictionary_encode().cast(_ENCODED)


def _without_unused(column: pa.DictionaryArray) -> pa.DictionaryArray:
    """Marking is far quicker than hashing the indices."""
    is_used = np.zeros(len(column.dictionary), bool)
    is_used[to_numpy(column.indices.drop_null())] = True
    indices = pa.array(np.cumsum(is_used, dtype=np.int32) - 1).take(column.indices)
    return pa.DictionaryArray.from_arrays(indices, column.dictionary.filter(is_used), safe=False)
