"""What was spent at each descriptor. Every currency has a column of its own, so none is ever added to another."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.columns import as_names, to_arrow
from gpumatch.compute.partitions import Parts, Runner, by_text
from gpumatch.compute.string_index import StringIndex
from gpumatch.compute.text import STRING, as_strings
from gpumatch.errors import InputError
from gpumatch.files import Inputs, Piece, parse_amounts
from gpumatch.files.columns import is_text, name_column
from gpumatch.merchants.rows.counting import DESCRIPTORS_PER_PARTITION, as_counts, count_descriptors

AMOUNT_COLUMNS = ("amount", "billing amount", "transaction amount", "transaction amt", "betrag", "montant", "importe")
CURRENCY_COLUMNS = (
    *("currency", "currency code", "billing currency", "transaction currency", "trx currency"),
    *("währung", "devise", "moneda"),
)
MOST_CURRENCIES = 200
_NOT_A_SYMBOL = r"(?i)\de[-+]?\d|[-+−–(),.'’\d\s\pZ]|[cd]r\s*$"
_SEPARATOR = "\t"

Rows = tuple[pa.ChunkedArray, pa.ChunkedArray, pa.ChunkedArray | None]
"""Descriptors, amounts as they were typed, and currencies."""


@dataclass(frozen=True)
class Spending:
    tables: Parts[pa.Table]
    """A row per descriptor: `descriptor`, and each of the columns in `counting.SPEND_UNITS`."""
    typical: dict[str, float]
    """Each column, the commonest first, and its average transaction, which stands in for an exchange rate."""

    def add_to(self, runner: Runner, answers: Parts[pa.Table]) -> Parts[pa.Table]:
        return runner.map(_with_spend, answers, runner.look_up(answers, self.tables, "descriptor"))


@dataclass(frozen=True)
class Money:
    """Which columns of the input hold it."""

    amount: str | None
    currency: str | None

    @staticmethod
    def find(inputs: Inputs, amount: str | None, currency: str | None) -> "Money":
        return Money(_column(inputs, amount, AMOUNT_COLUMNS), _column(inputs, currency, CURRENCY_COLUMNS))

    def spending(self, runner: Runner, inputs: Inputs, descriptor: str) -> Spending | None:
        log = logging.getLogger("gpumatch").info
        if self.amount is None:
            log("No column of amounts was found, so there is no spend; --amount-column names one")
            return None
        log(f"Amounts are in {self.amount!r}" + (f", currencies in {self.currency!r}" if self.currency else ""))
        with runner.stage("amounts"):
            shares, decimal_mark = runner.share_out(inputs.pieces), inputs.decimal_mark(self.amount)
            counts = runner.map(_count_pieces, shares, descriptor, self.amount, self.currency, decimal_mark)
            return _by_currency(runner, counts, is_stated=self.currency is not None)


def spending_in_columns(runner: Runner, names: Parts[Any], amounts: Any, currencies: Any, is_stated: bool) -> Spending:
    """The amounts and currencies are columns too, in the names' partitions."""
    return _by_currency(runner, runner.map(_count_columns, names, amounts, currencies), is_stated)


def _count_columns(names: Any, amounts: Any, currencies: Any) -> pa.Table:
    rows = to_arrow(names), to_arrow(amounts), None if currencies is None else to_arrow(currencies)
    if len({len(column) for column in rows if column is not None}) > 1:
        raise InputError("There must be as many amounts and currencies as names")
    return _count([rows], "amount", None)


def _column(inputs: Inputs, requested: str | None, usual: Sequence[str]) -> str | None:
    return inputs.find_column(usual) if requested is None else name_column(inputs.schema, requested, "the input")


def _count_pieces(
    pieces: Sequence[Piece], descriptor: str, amount: str, currency: str | None, decimal_mark: str | None
) -> pa.Table:
    wanted = [amount, currency] if currency else [amount]
    batches = (batch for piece in pieces for batch in piece.batches_with_names(descriptor, wanted))
    rows = ((names, batch[amount], batch[currency] if currency else None) for batch, names in batches)
    return _count(rows, amount, decimal_mark)


def _count(batches: Iterable[Rows], amount: str, decimal_mark: str | None) -> pa.Table:
    """A row for each descriptor in each of its currencies, keyed by both."""

    def keyed() -> Iterator[pa.Table]:
        for descriptors, typed, stated in batches:
            is_transaction = pc.not_equal(pc.utf8_trim_whitespace(as_names(descriptors)), "")
            amounts = parse_amounts(pc.if_else(is_transaction, typed, None), decimal_mark, amount)
            parts = _currencies(typed, stated), as_names(descriptors), pa.scalar(_SEPARATOR, STRING)
            yield as_counts(pc.binary_join_element_wise(*parts), amounts).filter(pc.is_finite(amounts))

    return count_descriptors(keyed()).select(["descriptor", "rows", "spend"])


def _currencies(amounts: pa.ChunkedArray, stated: pa.ChunkedArray | None) -> pa.Array:
    """Without a column of them, the symbol in an amount such as €5 says."""
    if stated is None and not is_text(amounts.type):
        return pa.repeat(pa.scalar("", STRING), len(amounts))
    encoded = as_names(amounts if stated is None else stated).fill_null("").dictionary_encode()
    codes = pc.replace_substring_regex(encoded.dictionary, _NOT_A_SYMBOL if stated is None else r"\s", "")
    return pc.utf8_upper(codes).take(encoded.indices)


def _by_currency(runner: Runner, counts: Parts[pa.Table], is_stated: bool) -> Spending:
    width = runner.width_for(runner.count_rows(counts), DESCRIPTORS_PER_PARTITION)
    merged = runner.map(_split_keys, runner.total(counts, "descriptor", width))
    merged = runner.shuffle(merged, by_text("descriptor"), width)
    totals = runner.gather(runner.total(runner.map(_sizes, merged), "currency", 1))
    totals = totals.sort_by([("rows", "descending"), ("currency", "ascending")])
    codes = totals["currency"].to_pylist()
    if len(codes) > MOST_CURRENCIES:
        raise InputError(
            f"{len(codes):,} different currencies were found; name the right column with --currency-column"
        )
    if len(codes) <= 1 or (not is_stated and len(codes) == 2 and "" in codes):  # $5 and 5 in one column
        return Spending(runner.map(_widened, merged, dict.fromkeys(codes or [""], "spend")), {"spend": 1})
    columns = {code: f"spend_{code or 'unstated'}" for code in codes}
    typical = np.maximum(to_numpy(totals["size"]), 1) / to_numpy(totals["rows"])
    return Spending(runner.map(_widened, merged, columns), dict(zip(columns.values(), typical.tolist(), strict=True)))


def _split_keys(counts: pa.Table) -> pa.Table:
    parts = pc.split_pattern(as_strings(counts["descriptor"]), _SEPARATOR, max_splits=1).flatten()
    return counts.set_column(0, "descriptor", parts[1::2]).append_column("currency", parts[0::2])


def _sizes(counts: pa.Table) -> pa.Table:
    return pa.table({"currency": counts["currency"], "rows": counts["rows"], "size": pc.abs(counts["spend"])})


def _widened(counts: pa.Table, columns: dict[str, str]) -> pa.Table:
    descriptors = as_strings(counts["descriptor"]).dictionary_encode()
    spend = {column: np.zeros(len(descriptors.dictionary), np.int64) for column in columns.values()}
    for code, column in columns.items():
        rows = to_numpy(pc.equal(counts["currency"], code))
        spend[column][to_numpy(descriptors.indices)[rows]] += to_numpy(counts["spend"])[rows]
    return pa.table({"descriptor": descriptors.dictionary} | spend)


def _with_spend(answers: pa.Table, spend: pa.Table) -> pa.Table:
    found = StringIndex(spend["descriptor"]).find(answers["descriptor"])
    spend = spend.drop_columns("descriptor").take(pa.array(found, mask=found < 0))
    for column in spend.column_names:
        answers = answers.append_column(column, spend[column].fill_null(0))
    return answers
