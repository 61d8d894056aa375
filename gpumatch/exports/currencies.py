"""Each row's currency: from a column of them, from its amount's header, or from a symbol in the amount."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.exports.amount_columns import Amounts
from gpumatch.exports.sample import MOST_COLUMNS, Sample, share
from gpumatch.exports.vocabulary import currency_in, header_terms, plain_words
from gpumatch.files.amounts import CURRENCY_CODES, currency_marks
from gpumatch.files.columns import is_text

WITH_THOUSANDTHS = ("BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND")


@dataclass(frozen=True)
class Currencies:
    column: str | None = None
    usual_mark: str | None = None
    """The one symbol that the first amounts have, which then goes for the amounts without one."""

    def read(self, rows: pa.Table, amounts: Amounts) -> pa.Array:
        """Return each row's currency in capitals, or null. The result is dictionary-encoded."""
        if self.column:
            cells = rows[self.column].cast(pa.string()).combine_chunks().dictionary_encode()
            codes = pc.utf8_upper(pc.replace_substring_regex(cells.dictionary, r"[\s\pZ]", ""))
            return _encoded(pc.if_else(pc.equal(codes, ""), None, codes), cells.indices)
        found = []
        for column in amounts.columns:
            cells, code = rows[column.name], currency_in(column.name)
            if code:
                is_filled = pc.match_substring_regex(cells.cast(pa.string()), "[1-9]") if amounts.columns[1:] else True
                found.append(pc.if_else(is_filled, pa.scalar(code), None))
            elif is_text(cells.type):
                found.append(currency_marks(cells))
        default = next(filter(None, (currency_in(column.name) for column in amounts.columns)), self.usual_mark)
        if all(isinstance(codes, pa.Scalar) for codes in found):
            return _encoded(pa.array([default], pa.string()), pa.array(np.zeros(len(rows), np.int32)))
        return (
            pa.chunked_array([pc.coalesce(*found, pa.scalar(default, pa.string()))])
            .combine_chunks()
            .dictionary_encode()
        )

    def only_one(self, sample: Sample, amounts: Amounts) -> str | None:
        """Return the sample's currency, if it has just one."""
        found = {
            currency for currency in self.read(sample.rows, amounts).cast(pa.string()).unique().to_pylist() if currency
        }
        return found.pop() if len(found) == 1 else None


def mark_by_currency(sample: Sample, amounts: Amounts, currencies: Currencies) -> str | None:
    """Return the decimal mark where no amount shows it. In most currencies, three digits can only be thousands."""
    names = [column.name for column in amounts.columns if sample.has_text(column.name)]
    marks = {mark for name in names for text in sample.texts(name) for mark in re.findall(r"\d([.,])\d{3}\b", text)}
    if len(marks) != 1:
        return None
    is_east_asian = any(re.search("[\u3040-\ud7af]", name) for name in names)
    has_no_thousandths = is_east_asian or currencies.only_one(sample, amounts) not in {None, *WITH_THOUSANDTHS}
    return {".": ",", ",": "."}[marks.pop()] if has_no_thousandths else None


def _encoded(values: pa.Array, positions: pa.Array) -> pa.Array:
    return values.dictionary_encode().take(positions)


def find_currencies(sample: Sample, amounts: Amounts, requested: str | None) -> Currencies:
    if requested:
        return Currencies(sample.named(requested, "currency"))
    amount = amounts.columns[0].name
    if currency_in(amount):
        return Currencies()
    if column := max(_candidates(sample, amount), key=lambda column: _shared_words(column, amount), default=None):
        return Currencies(column)
    texts = [sample.rows[column.name] for column in amounts.columns if sample.has_text(column.name)]
    marks = {mark for cells in texts for mark in pc.unique(currency_marks(cells)).drop_null().to_pylist()}
    return Currencies(usual_mark=marks.pop() if len(marks) == 1 else None)


def _candidates(sample: Sample, amount: str) -> list[str]:
    """Return the columns of currencies, but not those that belong to another amount, such as the original one."""
    others = [column for column in sample.columns if header_terms("amount_words").occur_in(column) and column != amount]
    others = list(filter(sample.has_numbers, others))

    def is_anothers(column: str) -> bool:
        if header_terms("other_amount").occur_in(column) and not header_terms("other_amount").occur_in(amount):
            return True
        return any(_shared_words(column, other) > _shared_words(column, amount) for other in others)

    def has_codes(column: str) -> bool:
        cells = [text for text in sample.texts(column) if text]
        if header_terms("currency_words").occur_in(column):
            return share(bool(re.fullmatch(r"[^\d\s]{1,4}", text)) for text in cells) > 0.5
        is_full = len(cells) > 0.9 * len(sample.few)
        return is_full and share(text.isupper() and text.lower() in CURRENCY_CODES for text in cells) > 0.9

    coded = [column for column in sample.columns[:MOST_COLUMNS] if sample.has_text(column) and has_codes(column)]
    return [column for column in [*sample.ranked(header_terms("currency")), *coded] if not is_anothers(column)]


def _shared_words(header: str, other: str) -> int:
    words = set(plain_words(header).split()) & set(plain_words(other).split())
    return sum(not header_terms("currency_words").has(word) for word in words)
