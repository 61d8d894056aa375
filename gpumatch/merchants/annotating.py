"""The second pass over the rows: each takes its descriptor's answer."""

import pyarrow as pa

from gpumatch.engine.columns import as_names
from gpumatch.engine.lookup import StringIndex
from gpumatch.engine.text import as_strings

ANSWER_COLUMNS = ("merchant_id", "merchant_name", "facilitator", "confidence", "stage", "merchant_type", "product")
FEW_VALUES = ("facilitator", "stage", "merchant_type", "product")


def answer_columns(answers: pa.Table) -> pa.Table:
    return answers.select(["descriptor", *ANSWER_COLUMNS])


class Annotator:
    def __init__(self, answers: pa.Table) -> None:
        self._index = StringIndex(answers["descriptor"])
        self._columns = {column: answers[column].combine_chunks() for column in ANSWER_COLUMNS}
        for column in FEW_VALUES:
            self._columns[column] = as_strings(answers[column]).cast(pa.string()).dictionary_encode()

    def annotate(self, descriptors: pa.ChunkedArray) -> pa.Table:
        """All null for a null or blank descriptor. Columns of few values stay dictionary-encoded."""
        found = self._index.find(as_names(descriptors))
        found = pa.array(found, mask=found < 0)
        taken = {column: values.take(found) for column, values in self._columns.items()}
        return pa.table(
            taken | {column: taken[column].cast(pa.string()) for column in ("merchant_id", "merchant_name")}
        )
