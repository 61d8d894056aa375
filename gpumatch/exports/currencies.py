"""Each row's currency: from a column of them, from its amount's header, or from a symbol in the amount."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.exports.amount_columns import Amounts
from gpumatch.exports.currency_columns import currency_column
from gpumatch.exports.sample import Sample
from gpumatch.exports.vocabulary import currency_in
from gpumatch.files.amounts import currency_marks
from gpumatch.files.columns import is_text

WITH_THOUSANDTHS = ("BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND")


@dataclass(frozen=True)
class Currencies:
    column: str | None = None
    usual_mark: str | None = None
    """The one symbol that the first amounts have, which then goes for the amounts without one."""

    def read(self, rows: pa.Table, amounts: Amounts) -> pa.Array:
        """Return each row's currency, or null. The result is dictionary-encoded."""
        if self.column:
            return _tidied(rows[self.column].cast(pa.string()))
        codes, found = list(map(currency_in, amounts.names)), []
        for cells, code in zip(rows.select(amounts.names).columns, codes, strict=True):
            if code and len(codes) > 1:
                found.append(pc.if_else(pc.match_substring_regex(cells.cast(pa.string()), "[1-9]"), code, None))
            elif not code and is_text(cells.type):
                found.append(currency_marks(cells))
        default = pa.scalar(next(filter(None, codes), self.usual_mark), pa.string())
        if not found:
            return pa.repeat(default, 1).dictionary_encode().take(np.zeros(len(rows), np.int32))
        return _tidied(pa.chunked_array([pc.coalesce(*found, default)]))

    def only_one(self, sample: Sample, amounts: Amounts) -> str | None:
        """Return the sample's currency, if it has just one."""
        found = self.read(sample.rows, amounts).cast(pa.string()).unique().drop_null().to_pylist()
        return found[0] if len(found) == 1 else None


def _tidied(texts: pa.ChunkedArray) -> pa.Array:
    """Return the currencies in capitals, without spaces or full stops, and dictionary-encoded."""
    cells = texts.combine_chunks().dictionary_encode()
    typed = (unicodedata.normalize("NFKC", text).upper() for text in cells.dictionary.to_pylist())
    tidy = pa.array([re.sub(r"[\s.]", "", text) or None for text in typed], pa.string())
    return tidy.dictionary_encode().take(cells.indices)


def mark_by_currency(sample: Sample, amounts: Amounts, currencies: Currencies) -> str | None:
    """Return the decimal mark where no amount shows it. In most currencies, three digits can only be thousands."""
    names = list(filter(sample.has_text, amounts.names))
    marks = {mark for name in names for text in sample.texts(name) for mark in re.findall(r"\d([.,])\d{3}\b", text)}
    if len(marks) != 1:
        return None
    is_east_asian = any(re.search("[\u3040-\ud7af]", name) for name in names)
    has_no_thousandths = is_east_asian or currencies.only_one(sample, amounts) not in {None, *WITH_THOUSANDTHS}
    return {".": ",", ",": "."}[marks.pop()] if has_no_thousandths else None


def find_currencies(sample: Sample, amounts: Amounts, requested: str | None) -> Currencies:
    """Return where the currencies of the amounts are. `requested` is the column that a user named."""
    if column := sample.named(requested, "currency") if requested else currency_column(sample, amounts.names[0]):
        return Currencies(column)
    texts = [sample.rows[name] for name in amounts.names if sample.has_text(name)]
    marks = {mark for cells in texts for mark in pc.unique(currency_marks(cells)).drop_null().to_pylist()}
    return Currencies(usual_mark=marks.pop() if len(marks) == 1 else None)
