"""Each row's money: its amount with a direction, its currency, and whether it moved at all."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.errors import InputError
from gpumatch.exports.amount_columns import Amounts
from gpumatch.exports.balances import HALF_A_CENT, Balance, find_balance
from gpumatch.exports.currencies import Currencies
from gpumatch.exports.directions import (
    IN,
    OUT,
    MarkedAmounts,
    TypeColumn,
    holds_card_kinds,
    marked_amounts,
    type_columns,
)
from gpumatch.exports.flows import Votes, votes_of
from gpumatch.exports.sample import Sample
from gpumatch.exports.statuses import StatusColumn, status_columns
from gpumatch.exports.vocabulary import header_terms
from gpumatch.files.amounts import amounts_or_nulls, parse_amounts
from gpumatch.files.columns import is_text
from gpumatch_kernels.primitives import Array


@dataclass(frozen=True)
class Money:
    """How to read the money of an export's rows."""

    amounts: Amounts
    currencies: Currencies = field(default_factory=Currencies)
    decimal: str | None = None
    statuses: tuple[StatusColumn, ...] = ()
    direction: TypeColumn | MarkedAmounts | None = None
    """The column that gives the sign, where the amounts have none."""
    balance: Balance | None = None
    """The running balance, where nothing else gives the sign."""
    card_kind: str | None = None
    sign: int | None = None
    """The sign that `read` gives purchases, if a user or the columns say. Otherwise all the rows vote."""
    votes: Votes = field(default_factory=Counter)
    """What the first rows' type column and balance say about that sign."""

    @property
    def columns(self) -> list[str]:
        """The columns that the methods need."""
        named = [column.name for column in (*self.statuses, self.direction, self.balance) if column]
        names = *self.amounts.names, self.currencies.column, *named
        return list(dict.fromkeys(name for name in names if name is not None))

    def read(self, rows: pa.Table, is_transaction: pa.ChunkedArray) -> Array:
        """Return each row's amount, or NaN. Text that is no amount is refused in a transaction, but not in a footer."""
        amounts = self.amounts.combined([self._parsed(rows, name, is_transaction) for name in self.amounts.names])
        if self.direction:
            return np.where(self.direction.directions(rows) == IN, -np.abs(amounts), amounts)
        if self.balance:
            balances = to_numpy(amounts_or_nulls(rows[self.balance.name], self.decimal or ".").fill_null(np.nan))
            moves = self.balance.moves(balances, amounts)
            # The oldest row has no balance before it, and goes the way that most do.
            signed: Array = amounts * np.where(moves, moves, 1 if moves.sum() > 0 else -1)
            return signed
        return amounts

    def are_void(self, rows: pa.Table) -> Array:
        """Tell which rows moved no money."""
        are_void = np.zeros(len(rows), bool)
        for column in self.statuses:
            are_void |= column.are_void(rows)
        return are_void

    def _parsed(self, rows: pa.Table, column: str, is_transaction: pa.ChunkedArray) -> Array:
        cells = rows[column]
        if pa.types.is_float32(cells.type):  # its shortest spelling is what was meant
            cells = cells.cast(pa.string()).cast(pa.float64())
        if not is_text(cells.type) or pc.all(is_transaction).as_py():
            return to_numpy(parse_amounts(cells, self.decimal, column).fill_null(np.nan))
        strict = parse_amounts(pc.if_else(is_transaction, cells, None), self.decimal, column)
        lenient = amounts_or_nulls(pc.if_else(is_transaction, None, cells), self.decimal or ".")
        return to_numpy(pc.coalesce(strict, lenient).fill_null(np.nan))


def with_directions(money: Money, sample: Sample, descriptors: list[str], taken: list[str]) -> Money:
    """Return the money with what the other columns say: statuses, directions, card kinds and the balance.

    `descriptors` are those of the sample's few rows. `taken` are the columns that have a role, the descriptors' first.
    """
    amounts, taken = money.amounts.in_sample(sample), [*taken, *money.columns]
    columns = type_columns(sample, taken)
    kinds = [column for column in columns if holds_card_kinds(sample, column, amounts, descriptors)]
    money = replace(money, statuses=status_columns(sample, taken), card_kind=kinds[0].name if kinds else None)
    _refuse_double_entries(sample, taken[0], amounts)
    signs, votes = np.nan_to_num(np.sign(amounts)), Votes()
    balance = find_balance(sample, amounts, taken)
    moves = balance.moves(sample.numbers(balance.name), amounts) if balance else np.zeros(len(amounts))
    if money.amounts.are_spending:
        # In a business's own books, a debit is money into the bank. The balance then rises with it, as a card's does.
        may_be_books = header_terms("bookkeeping").occur_in(money.amounts.names[0]) and (signs * moves).sum() > 0
        if not may_be_books:
            return replace(money, sign=1)
        votes, balance = votes_of("headers", np.abs(signs)), None
    elif len(money.amounts.names) == 1 and (marks := marked_amounts(sample, money.amounts.names[0])):
        return replace(money, direction=marks, sign=OUT)
    for column in (column for column in columns if column not in kinds):
        directions = column.directions(sample.rows)
        out, back = (int(np.sign(signs[mask].sum())) for mask in (directions != IN, directions == IN))
        is_unsigned = out == back != 0 if out and back else bool(column.codes) and not (signs < 0).any()
        if is_unsigned and (column.codes or not (signs == -out).any()):
            turned = tuple(replace(part, factor=part.factor * (out or 1)) for part in money.amounts.columns)
            return replace(money, amounts=Amounts(turned), direction=column, sign=OUT)
        votes += votes_of("type column", signs * directions)
    if balance:
        if not (signs < 0).any() and {1, -1} <= set(moves):
            return replace(money, balance=balance, votes=Votes({("balance", -1): int(np.count_nonzero(moves))}))
        votes += votes_of("balance", -signs * moves)
    return replace(money, votes=votes)


def _refuse_double_entries(sample: Sample, descriptor: str, amounts: Array) -> None:
    """Refuse a journal, which has every transaction under two accounts and would add up to no spend at all."""
    # The entries of one transaction are neighbours with one descriptor, and the last brings the sum back to nothing.
    texts = sample.rows[descriptor].cast(pa.string())
    is_repeated = to_numpy(pc.equal(texts[1:], texts.slice(0, max(len(texts) - 1, 0))).fill_null(False))
    is_settled = (np.abs(np.nancumsum(amounts)) < HALF_A_CENT) & (np.nan_to_num(amounts) != 0)
    is_journal = np.count_nonzero(is_settled[1:] & is_repeated) > max(1, len(amounts) / 4)
    accounts = (column for column in sample.columns if "account" in column.lower())
    if is_journal and any(len(sample.distinct(column)) > 2 for column in accounts):
        raise InputError(
            f"{sample.name} lists both sides of each entry, so its amounts cancel out; "
            "export only the rows of the bank or card account"
        )
