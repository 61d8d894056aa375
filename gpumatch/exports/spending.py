"""What was spent at each descriptor, for the files of merchants and doubts. No currency is added to another."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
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
from gpumatch.exports.amount_columns import AmountColumn, Amounts
from gpumatch.exports.currencies import Currencies
from gpumatch.exports.descriptors import DescriptorColumns
from gpumatch.exports.export import Export
from gpumatch.exports.flows import SIGNS, Flows, Votes, sign_of_purchases
from gpumatch.exports.money import Money
from gpumatch.exports.shops import are_known_shops
from gpumatch.files import Inputs, Piece
from gpumatch.merchants.rows.counting import DESCRIPTORS_PER_PARTITION, as_counts, count_descriptors

MOST_CURRENCIES = 200
_SEPARATOR = "\t"


@dataclass(frozen=True)
class Spending:
    sums: Parts[pa.Table]
    """A row for each `descriptor`, `currency` and sign: its `rows`, and their `spend` in `counting.SPEND_UNITS`."""
    columns: dict[str, str]
    """The column of the result for each currency, the commonest first."""
    typical: dict[str, float]
    """Each of those columns' average transaction, which stands in for an exchange rate."""
    money: Money
    source: str

    def add_to(self, runner: Runner, answers: Parts[pa.Table]) -> Parts[pa.Table]:
        """Return the answers with their spend, partitioned by merchant. Money in that is no refund is left out."""
        width = len(answers)
        by_descriptor = [runner.shuffle(parts, by_text("descriptor"), width) for parts in (self.sums, answers)]
        sums = runner.map(_with_answers, *by_descriptor, self.columns)
        sums, answers = (runner.shuffle(parts, by_text("merchant_id"), width) for parts in (sums, answers))
        votes = sum(runner.fetch(runner.map(_votes, sums)), Votes(self.money.votes))
        sign = self.money.sign or sign_of_purchases(votes, self.source)
        return runner.map(_with_spend, answers, sums, sign, votes, list(self.typical))


def spending_in_files(runner: Runner, inputs: Inputs, export: Export) -> Spending | None:
    log, money = logging.getLogger("gpumatch").info, export.money
    if money is None:
        log("No column of amounts was found, so there is no spend; --amount-column names one")
        return None
    log(f"Money is in {', '.join(map(repr, money.columns))}")
    with runner.stage("amounts"):
        counts = runner.map(_count_pieces, runner.share_out(inputs.pieces), export.descriptors.main, money)
        return _by_currency(runner, counts, money, export.sample.name)


def spending_in_tables(runner: Runner, tables: Parts[pa.Table], export: Export, money: Money) -> Spending:
    """Return the spending in a frame's partitions, which need only the columns of its descriptors and money."""
    counts = runner.map(_count_table, tables, export.descriptors, money)
    return _by_currency(runner, counts, money, export.sample.name)


def spending_in_columns(
    runner: Runner, names: Parts[Any], amounts: Any, currencies: Any, is_stated: bool, purchases: str | None = None
) -> Spending:
    """Return the spending where the amounts and currencies are columns too, in the names' partitions."""
    money = Money(Amounts((AmountColumn("amount"),)), Currencies("currency" if is_stated else None))
    money = replace(money, sign=SIGNS.get(purchases or ""))
    return _by_currency(runner, runner.map(_count_columns, names, amounts, currencies, money), money, "amounts=")


def _count_columns(names: Any, amounts: Any, currencies: Any, money: Money) -> pa.Table:
    given = {"names": names, "amount": amounts, "currency": currencies}
    columns = {name: to_arrow(column) for name, column in given.items() if column is not None}
    if len(set(map(len, columns.values()))) > 1:
        raise InputError("There must be as many amounts and currencies as names")
    return _count([(pa.table(columns), columns["names"])], money)


def _count_table(rows: pa.Table, descriptors: DescriptorColumns, money: Money) -> pa.Table:
    return _count([(rows, descriptors.read(rows))], money)


def _count_pieces(pieces: Sequence[Piece], descriptor: str, money: Money) -> pa.Table:
    return _count((batch for piece in pieces for batch in piece.batches_with_names(descriptor, money.columns)), money)


def _count(batches: Iterable[tuple[pa.Table, pa.ChunkedArray]], money: Money) -> pa.Table:
    """Return the sums of rows and their descriptors, keyed by sign, currency and descriptor in one text."""

    def keyed() -> Iterator[pa.Table]:
        for rows, names in batches:
            names = as_names(names)
            is_named = pc.not_equal(pc.utf8_trim_whitespace(names), "").fill_null(False)
            amounts = money.read(rows, is_named)
            signs = pa.array(["+", "-"], STRING).take((amounts < 0).view(np.int8))
            currencies = money.currencies.read(rows, money.amounts).cast(STRING).fill_null("")
            keys = pc.binary_join_element_wise(signs, currencies, names, pa.scalar(_SEPARATOR, STRING))
            is_spend = to_numpy(is_named) & np.isfinite(amounts) & ~money.are_void(rows)
            yield as_counts(keys, pa.array(amounts)).filter(is_spend)

    return count_descriptors(keyed()).select(["descriptor", "rows", "spend"])


def _by_currency(runner: Runner, counts: Parts[pa.Table], money: Money, source: str) -> Spending:
    width = runner.width_for(runner.count_rows(counts), DESCRIPTORS_PER_PARTITION)
    sums = runner.map(_split_keys, runner.total(counts, "descriptor", width))
    totals = runner.gather(runner.total(runner.map(_sizes, sums), "currency", 1))
    totals = totals.sort_by([("rows", "descending"), ("currency", "ascending")])
    codes = totals["currency"].to_pylist()
    if len(codes) > MOST_CURRENCIES:
        raise InputError(
            f"{len(codes):,} different currencies were found; name the right column with --currency-column"
        )
    if len(codes) <= 1 or (money.currencies.column is None and len(codes) == 2 and "" in codes):  # $5 and 5
        return Spending(sums, dict.fromkeys(codes, "spend"), {"spend": 1}, money, source)
    columns = {code: f"spend_{code or 'unstated'}" for code in codes}
    typical = np.maximum(to_numpy(totals["size"]), 1) / to_numpy(totals["rows"])
    return Spending(sums, columns, dict(zip(columns.values(), typical.tolist(), strict=True)), money, source)


def _split_keys(counts: pa.Table) -> pa.Table:
    parts = pc.split_pattern(as_strings(counts["descriptor"]), _SEPARATOR, max_splits=2).flatten()
    return counts.set_column(0, "descriptor", parts[2::3]).append_column("currency", parts[1::3])


def _sizes(sums: pa.Table) -> pa.Table:
    return pa.table({"currency": sums["currency"], "rows": sums["rows"], "size": pc.abs(sums["spend"])})


def _with_answers(sums: pa.Table, answers: pa.Table, columns: dict[str, str]) -> pa.Table:
    """Return the sums with their merchants, and in place of each currency the position of its column."""
    found = answers.take(StringIndex(answers["descriptor"]).find(sums["descriptor"]))
    distinct = list(dict.fromkeys(columns.values()))
    positions = np.array([distinct.index(column) for column in columns.values()], np.int64)
    return pa.table(
        {name: sums[name] for name in ("descriptor", "rows", "spend")}
        | {name: found[name] for name in ("merchant_id", "merchant_type")}
        | {"column": positions[to_numpy(pc.index_in(sums["currency"], pa.array(list(columns), STRING)))]}
        | {"is_known_shop": are_known_shops(found["merchant_name"], found["stage"])}
    )


def _flows(sums: pa.Table) -> Flows:
    merchant = to_numpy(as_strings(sums["merchant_id"]).dictionary_encode().indices.cast(pa.int64()).fill_null(-1))
    is_known_shop, rows, total = (to_numpy(sums[name]) for name in ("is_known_shop", "rows", "spend"))
    return Flows.of(merchant, to_numpy(sums["column"]), sums["merchant_type"], is_known_shop, rows, total)


def _votes(sums: pa.Table) -> Votes:
    return _flows(sums).votes()


def _with_spend(answers: pa.Table, sums: pa.Table, sign: int, votes: Votes, columns: list[str]) -> pa.Table:
    sums = sums.filter(~_flows(sums).are_money_in(sign, votes))
    spend = np.zeros((len(columns), len(answers)), np.int64)
    cells = to_numpy(sums["column"]), StringIndex(answers["descriptor"]).find(sums["descriptor"])
    np.add.at(spend, cells, sign * to_numpy(sums["spend"]))
    for column, units in zip(columns, spend, strict=True):
        answers = answers.append_column(column, [units])
    return answers
